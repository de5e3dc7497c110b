"""What several views read, from one moment of a race's store."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import islice
from typing import Any, get_args

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.race.forecast import ForecastSettings
from pollwatch.race.polls import Method
from pollwatch.store.alerts import Alert, Origin, read_alerts
from pollwatch.store.db import Db, Store
from pollwatch.store.forecasts import Forecast, latest_forecasts
from pollwatch.store.models import ModelSummary, read_bundle
from pollwatch.store.polls import read_last_date, read_method
from pollwatch.store.reports import Backtest, read_backtest
from pollwatch.store.timeline import read_span, read_step
from pollwatch.times import DAY, midnight
from pollwatch.web import reads
from pollwatch.web.charts.looks import OTHER, Look, pick_looks
from pollwatch.web.kept import Kept, fit_revision
from pollwatch.web.places import Period
from pollwatch.web.series import Gaps, find_gaps


@dataclass
class Snapshot:
    """Each part is read when it is first used, and the large ones are `kept` for later requests."""

    race: Race
    store: Store
    db: Db
    now: int
    kept: Kept = field(default_factory=Kept)

    def average(self, name: str, days: range, method: Method | None = None) -> pl.DataFrame:
        return self._curves(method or self.method).rows(name, days.start, days.stop)

    def used_polls(self, name: str, period: Period) -> pl.DataFrame:
        polls = self.kept.read(self.db, self._fit, reads.read_used_polls)
        return polls.rows(name, period.start, period.end + 1)

    def windows(self, name: str, steps: range) -> pl.DataFrame:
        period = Period(steps.start, steps.stop)
        return self.kept.windows(self.db, period, reads.read_own_windows, steps.step, name)

    def chances(self, name: str, origin: Origin, period: Period) -> pl.DataFrame:
        return reads.read_chances(self.db, origin, *period, name)

    def post_sums(self, period: Period, step: int) -> pl.DataFrame:
        return self.kept.windows(self.db, period, reads.read_post_sums, step)

    def gaps(self, steps: range, names: Sequence[str]) -> Gaps:
        return find_gaps(self._lapses(Period(steps.start, steps.stop)), steps, names)

    def _lapses(self, period: Period) -> pl.DataFrame:
        return self.kept.windows(self.db, period, reads.read_lapses)

    def _curves(self, method: Method) -> reads.ByCandidate:
        return self.kept.read(self.db, self._fit, reads.read_curves, method)

    @cached_property
    def _fit(self) -> Hashable:
        return fit_revision(self.db)

    @cached_property
    def step(self) -> int:
        return read_step(self.db)

    @cached_property
    def span(self) -> tuple[int, int] | None:
        return read_span(self.db)

    @cached_property
    def polls(self) -> pl.DataFrame:
        return self.kept.read(self.db, self._fit, reads.read_timed_polls)

    @cached_property
    def method(self) -> Method:
        return read_method(self.db)

    @cached_property
    def average_end(self) -> int | None:
        last = read_last_date(self.db)
        return midnight(last) + DAY if last else None

    @cached_property
    def backtest(self) -> Backtest | None:
        return read_backtest(self.db)

    @cached_property
    def forecasts(self) -> dict[str, Forecast]:
        return {forecast.candidate: forecast for forecast in latest_forecasts(self.db)}

    @cached_property
    def horizon(self) -> tuple[int, float]:
        """The days and points that the latest forecasts are about, whatever race.toml now says."""
        terms: ModelSummary | ForecastSettings = self.race.forecast
        for forecast in islice(self.forecasts.values(), 1):
            with suppress(PollwatchError):
                terms = read_bundle(self.store.folder, forecast.model).summary
        return terms.horizon_days, terms.threshold

    @cached_property
    def alerts(self) -> list[Alert]:
        """Live and backtest alerts, newest first."""
        alerts = (alert for origin in get_args(Origin) for alert in read_alerts(self.db, origin))
        return sorted((a for a in alerts if a.kind != "test"), key=lambda alert: -alert.time)

    @cached_property
    def posts_end(self) -> int | None:
        """The end of the last window that is not a gap."""
        query = "SELECT time FROM windows WHERE coverage != 'missing' ORDER BY time DESC"
        last = self.db.execute(query).fetchone()
        return last[0] + self.step if last else None

    @property
    def ends(self) -> list[int]:
        return [end for end in (self.average_end, self.posts_end) if end]

    @cached_property
    def extent(self) -> Period:
        """The time over which there is anything to show."""
        times = [
            *(self.span or ()),
            *(alert.time + edge for alert in self.alerts for edge in (0, 1)),
        ]
        if self.average_end:
            query = "SELECT min(date) FROM average WHERE method = ?"
            (first,) = self.db.execute(query, (self.method,)).fetchone()
            times += [midnight(date.fromisoformat(first)), self.average_end]
        return Period(min(times, default=0), max(times, default=0))

    @cached_property
    def standings(self) -> dict[str, dict[str, Any] | None]:
        """Each candidate's latest average, highest first. Those with none come last."""
        week = reads.read_last_week(self.db, self.average_end or self.now)
        week = week.filter(pl.col("candidate").is_in(self.race.names))
        rows = week.sort("estimate", descending=True, maintain_order=True).iter_rows(named=True)
        ranked = {row["candidate"]: row for row in rows}
        return {name: ranked.get(name) for name in (*ranked, *self.race.names)}

    @cached_property
    def looks(self) -> dict[str, Look]:
        return pick_looks(self.race, list(self.standings))

    def look(self, name: str) -> Look:
        """Also for an outage, and for a candidate who has left race.toml."""
        return self.looks.get(name, OTHER)

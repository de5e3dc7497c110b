"""What several views read, from one moment of a race's store."""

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
from pollwatch.store.polls import read_average, read_last_date, read_method, read_polls
from pollwatch.store.reports import Backtest, read_backtest
from pollwatch.store.timeline import read_span, read_step
from pollwatch.times import DAY, date_of, midnight
from pollwatch.web.charts.looks import OTHER, Look, pick_looks
from pollwatch.web.places import Period
from pollwatch.web.series import last_week, read_used_polls, timed


@dataclass
class Snapshot:
    """Each part is read once, when it is first used, which the report's many views rely on."""

    race: Race
    store: Store
    db: Db
    now: int
    _averages: dict[tuple[range, Method], pl.DataFrame] = field(default_factory=dict)
    _used_polls: dict[range, pl.DataFrame] = field(default_factory=dict)

    def average(self, days: range, method: Method | None = None) -> pl.DataFrame:
        if (key := (days, method or self.method)) not in self._averages:
            first, last = date_of(days.start), date_of(days.stop - 1)
            self._averages[key] = timed(read_average(self.db, method, first, last))
        return self._averages[key]

    def used_polls(self, days: range) -> pl.DataFrame:
        if days not in self._used_polls:
            self._used_polls[days] = read_used_polls(self.db, days)
        return self._used_polls[days]

    @cached_property
    def step(self) -> int:
        return read_step(self.db)

    @cached_property
    def span(self) -> tuple[int, int] | None:
        return read_span(self.db)

    @cached_property
    def polls(self) -> pl.DataFrame:
        return timed(read_polls(self.db))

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
        end = self.average_end or self.now
        week = last_week(self.average(range(end - 8 * DAY, end, DAY))).filter(
            pl.col("candidate").is_in(self.race.names)
        )
        rows = week.sort("estimate", descending=True, maintain_order=True).iter_rows(named=True)
        ranked = {row["candidate"]: row for row in rows}
        return {name: ranked.get(name) for name in (*ranked, *self.race.names)}

    @cached_property
    def looks(self) -> dict[str, Look]:
        return pick_looks(self.race, list(self.standings))

    def look(self, name: str) -> Look:
        """Also for an outage, and for a candidate who has left race.toml."""
        return self.looks.get(name, OTHER)

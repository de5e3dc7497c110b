"""What every view starts from: one snapshot of a race, and the place that is being shown."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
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
from pollwatch.store.polls import read_average, read_method, read_polls
from pollwatch.store.reports import Backtest, read_backtest
from pollwatch.store.timeline import read_span, read_step
from pollwatch.times import DAY
from pollwatch.web.charts.looks import OTHER, Look, pick_looks
from pollwatch.web.places import TIMED_VIEWS, Period, Place, Range, pick_period, pick_range
from pollwatch.web.series import last_week, timed


class NotFound(LookupError):
    """The address names something that the race does not have."""


@dataclass
class Snapshot:
    """What several views read. Each part is read once, when it is first used."""

    race: Race
    store: Store
    db: Db
    now: int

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
    def average(self) -> pl.DataFrame:
        return timed(read_average(self.db))

    @cached_property
    def other_averages(self) -> dict[Method, pl.DataFrame]:
        """By the methods that are not the race's own."""
        others = (method for method in get_args(Method) if method != self.method)
        return {method: timed(read_average(self.db, method)) for method in others}

    @cached_property
    def average_end(self) -> int | None:
        return self.average["time"][-1] + DAY if self.average.height else None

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
            times += [self.average["time"][0], self.average_end]
        return Period(min(times, default=0), max(times, default=0))

    @cached_property
    def standings(self) -> dict[str, dict[str, Any] | None]:
        """Each candidate's latest average, highest first. Those with none come last."""
        week = last_week(self.average).filter(pl.col("candidate").is_in(self.race.names))
        rows = week.sort("estimate", descending=True, maintain_order=True).iter_rows(named=True)
        ranked = {row["candidate"]: row for row in rows}
        return {name: ranked.get(name) for name in (*ranked, *self.race.names)}

    @cached_property
    def looks(self) -> dict[str, Look]:
        return pick_looks(self.race, list(self.standings))

    def look(self, name: str) -> Look:
        """Also for an outage, and for a candidate who has left race.toml."""
        return self.looks.get(name, OTHER)


@dataclass
class Page:
    """A place in a snapshot. In the report, links lead to other parts of the same file."""

    data: Snapshot
    place: Place
    offline: bool = False
    linked: list[Place] = field(default_factory=list)

    @cached_property
    def period(self) -> Period:
        return pick_period(self.place, self.range, self.data.extent)

    @cached_property
    def range(self) -> Range | None:
        return pick_range(self.place, self.data.extent, self.data.ends)

    @property
    def alerts(self) -> list[Alert]:
        start, end = self.period
        return [alert for alert in self.data.alerts if start <= alert.time < end]

    def link(self, view: str, **choices: Any) -> str:
        """The address of a view. One that has a time range keeps the present one."""
        place = Place(view, **choices)
        if view in TIMED_VIEWS and self.has_ranges(place):
            place = replace(place, **{key: getattr(self.place, key) for key in _WHEN})
        return self._address(place)

    def varied(self, **changes: Any) -> str:
        """The address of this view with other choices, from its first page."""
        return self._address(replace(replace(self.place, page=None), **changes))

    def range_link(self, chosen: Range) -> str:
        """The usual range has the plain address, so that the report holds it only once."""
        usual = pick_range(Place(self.place.view), self.data.extent, self.data.ends)
        when = {"range": None if chosen == usual else chosen, "start": None, "end": None}
        return self.varied(**when)

    def alert_link(self, alert: Alert) -> str:
        return self.link(
            "alert", id=alert.id, origin=None if alert.origin == "live" else "backtest"
        )

    def has_ranges(self, place: Place) -> bool:
        """The report holds each range drawn ahead, which is too much for a large field's tail."""
        return not (self.offline and place.name and self.data.look(place.name) == OTHER)

    def _address(self, place: Place) -> str:
        self.linked.append(place)
        return ("#" if self.offline else "") + place.address


_WHEN = ("range", "start", "end")

"""What every view starts from: a snapshot, the place that is shown, and links to others."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pollwatch.store.alerts import Alert
from pollwatch.web.charts.looks import OTHER
from pollwatch.web.places import TIMED_VIEWS, Period, Place, Range, pick_period, pick_range
from pollwatch.web.snapshot import Snapshot

_WHEN = ("range", "start", "end")


class NotFound(LookupError):
    """The address names something that the race does not have."""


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

    @cached_property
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

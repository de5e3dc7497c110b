"""Addresses within the page, and the span of time that one asks for."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple
from urllib.parse import quote, urlencode

from pollwatch.race.subscribers import Kind
from pollwatch.times import DAY, END_OF_TIME, HOUR, ceil, floor, midnight

Range = Literal["7d", "30d", "90d", "1y", "all"]
RANGES: dict[Range, tuple[str, int]] = {
    "7d": ("7 days", 7 * DAY),
    "30d": ("30 days", 30 * DAY),
    "90d": ("90 days", 90 * DAY),
    "1y": ("Year", 365 * DAY),
    "all": ("All", END_OF_TIME),
}
PATHS = {
    "overview": "/",
    "candidate": "/candidate",
    "alerts": "/alerts",
    "alert": "/alerts/{id}",
    "record": "/record",
    "polls": "/polls",
    "health": "/health",
}
TIMED_VIEWS = ("overview", "candidate", "alerts", "polls")
_MOST_STEPS = 750  # About one for each pixel of a wide chart.


@dataclass(frozen=True)
class Place:
    """A view, and what it is asked to show."""

    view: str
    id: str | None = None
    origin: Literal["backtest"] | None = None
    name: str | None = None
    kind: Kind | None = None
    range: Range | None = None
    start: date | None = None
    end: date | None = None  # The last day shown.
    page: int | None = None

    @property
    def address(self) -> str:
        query = {key: value for key, value in vars(self).items() if value is not None}
        path = PATHS[query.pop("view")].format(id=quote(query.pop("id", ""), safe=""))
        return f"{path}?{urlencode(query)}" if query else path


class Period(NamedTuple):
    start: int
    end: int

    def __bool__(self) -> bool:
        return self.start < self.end

    def within(self, other: tuple[int, int] | None) -> "Period":
        start, end = other or (0, 0)
        return Period(max(self.start, start), min(self.end, end))

    def steps(self, step: int) -> range:
        return range(floor(self.start, step), ceil(self.end, step), step)

    def grid(self, finest: int, most: int = _MOST_STEPS) -> range:
        """Hours, days or weeks: the finest of which there are at `most` so many."""
        for step in HOUR, DAY:
            if step >= finest and len(self.steps(step)) <= most:
                return self.steps(step)
        end = ceil(self.end, DAY)  # Weeks count back, so that the latest is whole.
        return range(end - ceil(end - self.start, 7 * DAY), end, 7 * DAY)


def pick_range(place: Place, extent: Period, ends: Iterable[int]) -> Range | None:
    """None for chosen dates. A long race opens on its last year, if posts and polls reach it."""
    if place.range or place.start or place.end:
        return place.range
    year_ago = extent.end - RANGES["1y"][1]
    return "1y" if extent.start < year_ago - 30 * DAY and min(ends, default=0) > year_ago else "all"


def pick_period(place: Place, chosen: Range | None, extent: Period) -> Period:
    """A range counts back from the end of the data, so that an old race opens on something."""
    end = midnight(place.end) + DAY if place.end else extent.end
    if chosen:
        return Period(end - RANGES[chosen][1], end).within(extent)
    return Period(midnight(place.start) if place.start else extent.start, end).within(extent)

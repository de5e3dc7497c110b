"""Times are whole seconds since 1970 in UTC; this is how they are rounded and written."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any

MINUTE = 60
HOUR = 3_600
DAY = 86_400
END_OF_TIME = 2**62
TWITTER_EPOCH_MS = 1_288_834_974_657  # A tweet's id counts milliseconds from here.
ISO_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_TIME_KEY = re.compile(r"(.*_)?(time|start|end|since|from|until)|reached|progressed|heard|last_.*")

Span = tuple[int, int]  # From a start up to an end.


def floor(time: int, step: int) -> int:
    return time - time % step


def ceil(time: int, step: int) -> int:
    return time + -time % step


def hull(*spans: Span | None) -> Span | None:
    """The shortest span that holds all of these."""
    known = [span for span in spans if span]
    return (min(span[0] for span in known), max(span[1] for span in known)) if known else None


def without(whole: Span, holes: Iterable[Span]) -> list[Span]:
    """The parts of a span that lie in no hole."""
    start, end = whole
    parts = []
    for first, last in sorted(holes):
        parts.append((start, min(first, end)))
        start = max(start, last)
    return [(first, last) for first, last in [*parts, (start, end)] if first < last]


def iso(time: int) -> str:
    """Write a time as `2019-07-01T13:00:00Z`."""
    return datetime.fromtimestamp(time, UTC).strftime(ISO_FORMAT)


def with_iso_times(value: Any, key: str = "") -> Any:
    """Plain data with its times written out. The keys under "posts" are candidates' names."""
    if isinstance(value, dict) and key != "posts":
        return {name: with_iso_times(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [with_iso_times(item) for item in value]
    if isinstance(value, int) and _TIME_KEY.fullmatch(key):
        return iso(value) if value else None
    return value


def date_of(time: int) -> date:
    return datetime.fromtimestamp(time, UTC).date()


def midnight(day: date) -> int:
    """The time at which a date begins."""
    return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp())

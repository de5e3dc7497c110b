"""Numbers and times as a reader sees them. Nothing known is written as a dash, never as zero."""

import math
from datetime import UTC, date, datetime

from pollwatch.times import DAY, HOUR, MINUTE, date_of

FILTERS = ("number", "signed", "percent", "counted", "points", "day", "days", "moment", "duration")
UNKNOWN = "–"
_UNITS = ((365 * DAY, "year"), (30 * DAY, "month"), (DAY, "day"), (HOUR, "hour"))


def number(value: float | None, digits: int = 0, unit: str = "") -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:z,.{digits}f}{unit}".replace("-", "−")


def signed(value: float | None, digits: int = 1) -> str:
    plus = "+" if value is not None and round(value, digits) > 0 else ""
    return plus + number(value, digits)


def percent(fraction: float | None) -> str:
    """A fraction as a whole percentage that does not round to certainty."""
    if fraction is not None and 0 < fraction < 0.005:
        return "<1%"
    if fraction is not None and 0.995 <= fraction < 1:
        return ">99%"
    return number(None if fraction is None else 100 * fraction, unit="%")


def compact(value: float) -> str:
    """A round number for an axis: 0.5, 200, 1.5k."""
    size, suffix = next((s for s in ((1e6, "M"), (1e3, "k")) if abs(value) >= s[0]), (1, ""))
    return f"{value / size:zg}{suffix}".replace("-", "−")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def points(size: float) -> str:
    return f"{size:g} point{'' if size == 1 else 's'}"


def day(when: int | date | None) -> str:
    if when is None:
        return UNKNOWN
    when = when if isinstance(when, date) else date_of(when)
    return f"{when.day} {when:%b %Y}"


def days(first: date, last: date) -> str:
    """A span of dates that repeats no month or year: 3–5 Jul 2019."""
    if first.year != last.year:
        return f"{day(first)} – {day(last)}"
    if first.month != last.month:
        return f"{first.day} {first:%b} – {day(last)}"
    return day(last) if first == last else f"{first.day}–{day(last)}"


def moment(time: int | None) -> str:
    if time is None:
        return UNKNOWN
    return f"{day(time)}, {datetime.fromtimestamp(time, UTC):%H:%M} UTC"


def duration(seconds: float) -> str:
    """A length of time in the largest unit that it holds twice."""
    size, unit = next((pair for pair in _UNITS if seconds >= 2 * pair[0]), (MINUTE, "minute"))
    return counted(int(seconds // size), unit) if seconds >= MINUTE else "under a minute"

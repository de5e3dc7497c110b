"""Times are whole seconds since 1970 in UTC; this is how they are rounded and written."""

from datetime import UTC, date, datetime

MINUTE = 60
HOUR = 3_600
DAY = 86_400
END_OF_TIME = 2**62
ISO_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def floor(time: int, step: int) -> int:
    return time - time % step


def ceil(time: int, step: int) -> int:
    return time + -time % step


def iso(time: int) -> str:
    """Write a time as `2019-07-01T13:00:00Z`."""
    return datetime.fromtimestamp(time, UTC).strftime(ISO_FORMAT)


def date_of(time: int) -> date:
    return datetime.fromtimestamp(time, UTC).date()


def midnight(day: date) -> int:
    """The time at which a date begins."""
    return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp())

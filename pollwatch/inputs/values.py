"""Columns of text as numbers, dates and times. A cell that cannot be read becomes null."""

from typing import Literal

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.spellings import readings
from pollwatch.times import DAY, HOUR

DateOrder = Literal["day_first", "month_first"]

_BLANKS = [
    "", "-", "--", "–", "—", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null",
    "not available",
]  # fmt: skip


def is_blank(column: pl.Series) -> pl.Series:
    """Where a cell says that it has no value, as opposed to holding a wrong one."""
    return column.str.strip_chars().str.to_lowercase().is_in(_BLANKS).fill_null(True)


def to_numbers(column: pl.Series, *, whole: bool = False) -> pl.Series:
    """Read 1,234.5 or 1.234,5 or 1 234,5 or 45% (as 45) or 1.2e3.

    The rest of the column settles what 1,234 and 1.234 mean. Where it does not, a comma marks
    thousands, and so does a point if the numbers must be `whole`.
    """
    text = column.str.normalize("NFKC").str.replace("−", "-").str.strip_chars().str.strip_chars("%")
    text = text.str.strip_chars().str.replace_all(r"\b[ '’](\d{3})\b", "$1")
    point, comma = _with_decimal_mark(text, ".", ","), _with_decimal_mark(text, ",", ".")
    points, commas = (
        (a.is_not_null() & b.is_null()).sum() for a, b in [(point, comma), (comma, point)]
    )
    if whole and points == commas:
        return point.zip_with((point >= comma).fill_null(comma.is_null()), comma)
    return comma.fill_null(point) if commas > points else point.fill_null(comma)


def _with_decimal_mark(text: pl.Series, mark: str, thousands: str) -> pl.Series:
    digits = rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}})+)"
    fits = text.str.contains(rf"^[+-]?{digits}(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$")
    plain = text.str.replace_all(thousands, "", literal=True).str.replace(mark, ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    return pl.select(pl.when(fits & numbers.is_finite()).then(numbers).alias(text.name)).to_series()


def date_order(column: pl.Series, place: str) -> DateOrder:
    """Whether 01/02/2024 is in February or January, going by the column's other dates.

    To decide for several columns at once, join them end to end.
    """
    found = readings(column)
    if order := proven_order(column, found, place):
        return order
    if doubt := ambiguous_cell(column, found):
        raise PollwatchError(
            f'{place}: "{doubt}" could be day first or month first, and no other date settles '
            "it. Write the dates as 2024-01-31."
        )
    return "day_first"


def proven_order(column: pl.Series, found: pl.DataFrame, place: str) -> DateOrder | None:
    """The order that some cell, such as 31/01/2024, can only be in."""
    day, month = found["day_first"], found["month_first"]
    days = column.filter(day.is_not_null() & month.is_null())
    months = column.filter(month.is_not_null() & day.is_null())
    if len(days) and len(months):
        raise mixed_orders(place, days[0], months[0])
    return "day_first" if len(days) else "month_first" if len(months) else None


def mixed_orders(place: str, one: str, other: str) -> PollwatchError:
    return PollwatchError(
        f'{place}: "{one}" and "{other}" put the day and the month in different orders. '
        "Write the dates as 2024-01-31."
    )


def ambiguous_cell(column: pl.Series, found: pl.DataFrame) -> str | None:
    """A cell that reads both ways. Everyone who writes 01.02.2024 puts the day first."""
    cells = column.filter(found["day_first"] != found["month_first"])
    return next(iter(cells.filter(~cells.str.contains(r"\d\. ?\d+\. ?\d"))), None)


def to_dates(column: pl.Series, place: str, order: DateOrder | None = None) -> pl.Series:
    """Each cell's date as written, whatever its time and zone. `place` begins any error."""
    local = readings(column)[order or date_order(column, place)]
    return (local // DAY).cast(pl.Int32).cast(pl.Date).alias(column.name)


def in_utc(local: pl.Series, offset: pl.Series, zone: str) -> pl.Series:
    """Times on the writer's clock in UTC: by their own offsets, or else by `zone`."""
    if zone == "UTC" or not offset.has_nulls():
        return local - offset.fill_null(0)

    def converted(seconds: pl.Series) -> pl.Series:
        clock = (seconds * 1000).cast(pl.Datetime("ms"))
        zoned = clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return zoned.dt.epoch("s")

    # A time in the hour that summer time skips came from a clock not yet put forward.
    return (local - offset).fill_null(converted(local)).fill_null(converted(local - HOUR) + HOUR)

"""When each post of a file was written."""

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts.fields import Roles, first, nulls, without
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.spellings import readings, zone_offset
from pollwatch.inputs.values import DateOrder, ambiguous_cell, in_utc, mixed_orders, proven_order
from pollwatch.race.posts import PostSettings
from pollwatch.times import DAY, HOUR, MINUTE, TWITTER_EPOCH_MS

_FIRST_TIMED_ID = 3e13  # Until November 2010 ids only counted up, and reached 3e10.
_ZONE_STEP = 15 * MINUTE
_WIDEST_ZONE_GAP = 26 * HOUR
_ROUNDED = r"^\d[.,]\d{1,5}E\+\d\d$"  # What a spreadsheet leaves of a time in milliseconds.
_SLACK = 2  # Seconds between a tweet's id and its stated time.


class AmbiguousDatesError(PollwatchError):
    """Nothing read so far tells whether the day or the month comes first."""


def time_cells(roles: Roles, height: int) -> pl.Series:
    """Each row's time as written, joining a date and a clock that stand in two columns."""
    whole, date, clock = (first(roles, role) for role in ("time", "date", "clock"))
    if whole is not None:
        whole = without(whole, whole.str.contains(_ROUNDED))
        if date is None and clock is None:
            return whole
    cells = next((c for c in (whole, date, clock) if c is not None), nulls(height))
    for other in (date, clock):
        if other is not None and cells.has_nulls():
            cells = cells.fill_null(other)
    if date is not None and _is_clock(cells).any():  # Early twint: datestamp and timestamp.
        return cells.zip_with(~_is_clock(cells), date + " " + cells)
    if clock is None or cells is clock:
        return cells
    dated = cells.str.contains(r"^[^:]*[^:\d.][^:]*$|^\d\d?\.\d\d?\.\d+$|[ T]00:00:00$")
    if not dated.any():
        return cells
    # A workbook gives a date as its midnight, and a clock as a time on the eve of 1900.
    clock = clock.str.replace(r"^1899-12-3[01] ", "")
    joined = cells.str.replace(r"[ T]00:00:00$", "") + " " + clock
    better = joined.zip_with(_is_clock(clock), without(clock, clock.str.len_bytes() < 10))
    return without(better, ~dated).fill_null(cells)


def _is_clock(cells: pl.Series) -> pl.Series:
    return cells.str.contains(r"^\d\d?:\d\d[^/]{0,14}$").fill_null(False)


class Clock:
    """Reads one file's times, and remembers the order of its days and months."""

    def __init__(self, settings: PostSettings, report: FileReport) -> None:
        self._zone, self._report = settings.timezone, report
        self._order: DateOrder | None = settings.date_order
        self._is_set = settings.date_order is not None
        self._example = ""

    def times(self, cells: pl.Series, zones: pl.Series | None, ids: pl.Series) -> pl.Series:
        """Seconds since 1970, or null. A tweet's id holds its time, and overrules the zone."""
        found = readings(cells)
        offset, milliseconds = _with_zones(found["offset"], zones), _milliseconds_of(ids)
        local = found[self._decide_order(cells, found, milliseconds // 1000)]
        stated = in_utc(local, offset, self._zone)
        times = _checked_by_ids(stated, found["has_clock"], milliseconds, ids)
        moved = times != stated
        self._report.note(int(moved.sum()), "the tweet id proves another time or zone, and is used")
        self._report.note(
            int((~found["has_clock"] & ~moved).sum()), "a date with no time is taken as midnight"
        )
        if offset.has_nulls():
            self._note_unknown_zones(cells.filter(offset.is_null() & milliseconds.is_null()))
        return times

    def _note_unknown_zones(self, cells: pl.Series) -> None:
        named = cells.str.contains(r":\d\d +(?:[A-Z]{3,5}|\p{L}{4}\D*)$")
        remark = f"the zone's name is ambiguous, so [posts] timezone ({self._zone}) is used"
        self._report.note(int(named.sum()), remark)

    def _decide_order(self, cells: pl.Series, found: pl.DataFrame, by_id: pl.Series) -> DateOrder:
        day, month = found["day_first"], found["month_first"]
        if self._is_set or day.equals(month):
            return self._order or "day_first"
        if order := proven_order(cells, found, self._report.name):
            example = cells.filter(day.is_null() != month.is_null())[0]
            if self._example and order != self._order:
                raise mixed_orders(self._report.name, self._example, example)
            self._order, self._example = order, example
        if self._order is None:
            days, months = (((t - by_id).abs() < _WIDEST_ZONE_GAP).sum() for t in (day, month))
            if days != months:
                self._order = "day_first" if days > months else "month_first"
            elif doubt := ambiguous_cell(cells, found):
                raise AmbiguousDatesError(
                    f'{self._report.name}: "{doubt}" could be day first or month first, and no '
                    'other date settles it. Set date_order = "day_first" or "month_first" under '
                    "[posts] in race.toml."
                )
            elif len(dotted := cells.filter(day != month)):
                self._order, self._example = "day_first", dotted[0]
        return self._order or "day_first"


def _with_zones(offset: pl.Series, zones: pl.Series | None) -> pl.Series:
    if zones is None or not offset.has_nulls():
        return offset
    offsets = {zone: zone_offset(zone) for zone in zones.unique().drop_nulls()}
    return offset.fill_null(zones.replace_strict(offsets, default=None, return_dtype=pl.Int64))


def _milliseconds_of(ids: pl.Series) -> pl.Series:
    """The time in each tweet id. It is in the first digits, so an id read as a float keeps it."""
    numbers = ids.cast(pl.Float64, strict=False)
    timed = without(numbers, ~numbers.is_between(_FIRST_TIMED_ID, 2.0**63))
    return (timed / 2**22).cast(pl.Int64) + TWITTER_EPOCH_MS


def _checked_by_ids(
    stated: pl.Series, has_clock: pl.Series, milliseconds: pl.Series, ids: pl.Series
) -> pl.Series:
    """Correct the times that differ from their ids' by just what a wrong zone would explain."""
    by_id = milliseconds // 1000
    gap = by_id - stated
    near = gap.abs() < _WIDEST_ZONE_GAP + DAY * (~has_clock).cast(pl.Int64)
    if not (near & (gap.abs() >= MINUTE + _SLACK)).any():
        return stated
    shift = (gap + _ZONE_STEP // 2) // _ZONE_STEP * _ZONE_STEP
    slack = _SLACK + MINUTE * (stated % MINUTE == 0).cast(pl.Int64)  # Excel drops the seconds.
    proven = near & ((gap - shift).is_between(-_SLACK, slack) | ~has_clock)
    # Another network's ids, or made-up ones, agree now and then by chance. Tweets' nearly all do.
    if 2 * milliseconds.filter(proven).n_unique() <= ids.filter(near).n_unique():
        return stated
    return (stated + shift).zip_with(has_clock, by_id).zip_with(proven.fill_null(False), stated)

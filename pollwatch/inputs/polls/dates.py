"""Each row's fieldwork and publication dates."""

from collections.abc import Mapping
from datetime import date, timedelta

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.polls.columns import Columns
from pollwatch.inputs.polls.faults import Faults
from pollwatch.inputs.polls.ranges import lacks_year, split_range
from pollwatch.inputs.spellings import readings
from pollwatch.inputs.values import DateOrder, ambiguous_cell, mixed_orders, to_dates
from pollwatch.race.polls import Column

MAX_FIELD_DAYS = 185
MAX_PUBLICATION_YEARS = 10
EARLIEST = date(1930, 1, 1)  # Before the first sample surveys.
_TYPOS = 0.1  # Up to this part of a column, dates in the other order are slips.


def read_dates(
    columns: Columns, order: DateOrder | None, today: date, faults: Faults
) -> pl.DataFrame:
    """`start`, `end` and `published`, which is null where the file does not tell."""
    start_column, end_column = _fieldwork_columns(columns)
    for column in (end_column, start_column):
        cells = columns.text(column)
        yearless = [cell for cell in cells.drop_nulls().unique() if lacks_year(cell)]
        faults.add(cells.is_in(yearless), "{} has no year", columns.keys[column])
    start, _, shared_year = _split(columns.text(start_column))
    _, end, _ = _split(columns.text(end_column))
    # Some publishers write the entry time twice in one cell.
    published = columns.text("published").str.replace(r"^(\d{4}-\d\d-\d\d) .*", "$1")
    texts = {"start": start.fill_null(end), "end": end.fill_null(start), "published": published}
    dates = pl.DataFrame(_read_all(texts, order, columns.table.name))
    first, last = pl.col("start"), pl.col("end")
    new_year = shared_year & (first.dt.month() > 9) & (last.dt.month() < 4) & (first > last)
    dates = dates.with_columns(
        start=pl.when(new_year).then(first.dt.offset_by("-1y")).otherwise(first)
    )

    keys = {"start": columns.keys[start_column], "end": columns.keys[end_column]}
    for side in ("end", "start"):
        faults.add(dates[side].is_null(), "{} is not a date", keys[side])
        swapped = _swapped(
            texts[side], dates[side], pl.concat([start, end]), pl.concat(dates[:, :2])
        )
        faults.add(swapped, "{} has had its year and month swapped by a spreadsheet", keys[side])
    _check_fieldwork(dates, keys, today, faults)
    # A publication date from before the fieldwork tells nothing, and one is assumed in its place.
    return dates.with_columns(
        pl.when(pl.col("published").is_between(first, _latest(dates, today))).then("published")
    )


def _fieldwork_columns(columns: Columns) -> tuple[Column, Column]:
    firsts: tuple[Column, ...] = ("start_date", "dates", "end_date", "published")
    lasts: tuple[Column, ...] = ("end_date", "dates", "start_date", "published")
    first, last = (next(c for c in wanted if c in columns.keys) for wanted in (firsts, lasts))
    if first == "dates" and last == "end_date":
        # Beside an end date, a lone "date" may be anything, such as the day of publication.
        starts, ends, _ = _split(columns.text(first))
        return (first if (starts != ends).any() else last), last
    return first, last


def _split(cells: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    distinct = cells.drop_nulls().unique()
    schema = {"first": pl.String, "last": pl.String, "shared_year": pl.Boolean}
    parts = pl.DataFrame([split_range(cell) for cell in distinct], schema, orient="row")
    rows = cells.to_frame("cell").join(
        parts.with_columns(cell=distinct), on="cell", how="left", maintain_order="left"
    )
    return rows["first"], rows["last"], rows["shared_year"].fill_null(False)


def _read_all(
    texts: Mapping[str, pl.Series], order: DateOrder | None, place: str
) -> dict[str, pl.Series]:
    """A column whose own dates do not show their order takes that of the others."""
    distinct = {name: text.drop_nulls().unique(maintain_order=True) for name, text in texts.items()}
    found = {name: readings(cells) for name, cells in distinct.items()}
    proven = {name: _proven(distinct[name], found[name], place, order) for name in texts}
    usual = order or next(filter(None, proven.values()), None)
    dates = {}
    for name, cells in distinct.items():
        if not usual and (doubt := ambiguous_cell(cells, found[name])):
            raise PollwatchError(
                f'{place}: "{doubt}" could be day first or month first, and no other date settles '
                'it. Set [polls] date_order = "day_first" or "month_first" in race.toml.'
            )
        read = to_dates(cells, place, proven[name] or usual or "day_first")
        dates[name] = texts[name].replace_strict(cells, read, default=None, return_dtype=pl.Date)
    return dates


def _proven(
    cells: pl.Series, found: pl.DataFrame, place: str, stated: DateOrder | None
) -> DateOrder | None:
    days = cells.filter(found["day_first"].is_not_null() & found["month_first"].is_null())
    months = cells.filter(found["month_first"].is_not_null() & found["day_first"].is_null())
    fewer, more = sorted((len(days), len(months)))
    if fewer > _TYPOS * more:
        if stated:
            return stated
        raise mixed_orders(place, days[0], months[0])
    return None if not more else "day_first" if len(days) == more else "month_first"


def _swapped(
    text: pl.Series, dates: pl.Series, texts: pl.Series, all_dates: pl.Series
) -> pl.Series:
    """Where 10/8/21 was taken for year, month and day, and saved again as 2010-08-21."""
    years = all_dates.filter(texts.str.contains(r"^\d\d?/\d\d?/\d\d$")).dt.year().drop_nulls()
    if years.is_empty():
        return pl.repeat(False, len(text), eager=True)
    nearby = sorted({year + step for year in years.unique() for step in (-1, 0, 1)})
    suspect = text.str.contains(r"^20(0[1-9]|1[0-2])-") & ~dates.dt.year().is_in(nearby)
    return suspect & (dates.dt.day().cast(pl.Int32) + 2000).is_in(nearby)


def _check_fieldwork(
    dates: pl.DataFrame, keys: Mapping[str, str], today: date, faults: Faults
) -> None:
    start, end, published = dates["start"], dates["end"], dates["published"]
    named = list(dict.fromkeys(keys.values()))
    fieldwork = "fieldwork from {} to {}" if len(named) == 2 else "{}"
    days = (end - start).dt.total_days()
    faults.add(days < 0, f"{fieldwork} ends before it starts", *named)
    faults.add(days > MAX_FIELD_DAYS, f"{fieldwork} lasts over {MAX_FIELD_DAYS} days", *named)
    faults.add(end < EARLIEST, "{} is before any poll", keys["end"])
    faults.add(end > _latest(dates, today), "{} is in the future", keys["end"])
    stale = (published - end).dt.total_days() > MAX_PUBLICATION_YEARS * 365
    cause = f"{{}} is over {MAX_PUBLICATION_YEARS} years before the poll's publication"
    if stale.sum() < len(stale) / 2:  # An archive is entered long after all of its polls.
        faults.add(stale, cause, keys["end"])


def _latest(dates: pl.DataFrame, today: date) -> date:
    """The last date that can be right. Only a made-up race lies mostly in the future."""
    usual: date | None = dates.select(pl.col("end").quantile(0.5).cast(pl.Date)).item()
    return date.max if usual and usual > today else today + timedelta(1)

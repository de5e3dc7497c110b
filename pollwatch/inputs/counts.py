"""Ready-made series: `time,candidate,posts` and any other features, by the hour or the day."""

import logging
from pathlib import Path

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.header import key, listed
from pollwatch.inputs.spellings import readings
from pollwatch.inputs.table import Table, read_table
from pollwatch.inputs.values import date_order, in_utc, is_blank, to_numbers
from pollwatch.race import Race
from pollwatch.tables import COUNT_FEATURES, COUNTS, FEATURES
from pollwatch.times import DAY, HOUR

log = logging.getLogger(__name__)

_NEEDED = {
    "time": ("time", "datetime", "timestamp", "start", "date", "day", "hour"),
    "candidate": ("candidate", "candidatename", "name"),
    "posts": ("posts", "postcount", "tweets", "tweetcount", "count", "mentions"),
}
_RANGES = dict.fromkeys(COUNT_FEATURES, (0, 10**12)) | {"stance": (-1, 1), "share": (0, 100)}
_FIRST, _LAST = 0, 4_102_444_800  # 1970 and 2100.


def read_counts(path: Path, race: Race) -> tuple[pl.DataFrame, int]:
    """A `tables.COUNTS` frame in order of time and candidate, and its step in seconds."""
    table = read_table(path, lambda row: all(set(row) & set(ns) for ns in _NEEDED.values()))
    found = {}
    for role, names in _NEEDED.items():
        if (column := table.column(*names)) is None:
            raise table.lacks(role, "Name the columns time, candidate and posts.")
        found[role] = column.name
    table, candidates = _in_race(table, found["candidate"], race)
    times, step = _times(table, found["time"], race)
    columns = {f: key(f) for f in FEATURES if key(f) in table.headings} | {"posts": found["posts"]}
    counts = pl.DataFrame(
        {"time": times, "candidate": candidates}
        | {feature: _feature(table, columns.get(feature), feature) for feature in FEATURES},
        schema=COUNTS,
    )
    if "coverage" in table.headings:  # As in pollwatch's own export of windows.
        covered = ~table.cells["coverage"].is_in(["missing", "partial"]).fill_null(False)
        counts = counts.with_columns(pl.when(covered).then(pl.col(FEATURES)))
    first = counts.select(
        row=pl.struct(pl.all()).is_first_distinct(),
        window=pl.struct("time", "candidate").is_first_distinct(),
    )
    table.refuse(
        first["row"] & ~first["window"],
        found["time"],
        "comes twice for this candidate, with different values. Keep one of the rows.",
    )
    return counts.filter(first["row"]).sort("time", "candidate"), step


def _in_race(table: Table, column: str, race: Race) -> tuple[Table, pl.Series]:
    """The rows about the race's candidates, and each row's candidate."""
    known = {key(n): c.name for c in race.candidates for n in (*c.aliases, *c.poll_names)}
    known |= {key(name): name for name in race.names}
    written = table.cells[column].fill_null("")
    spellings = written.unique(maintain_order=True).to_list()
    names = written.replace_strict(
        {s: known.get(key(s)) for s in spellings}, return_dtype=pl.String
    )
    others = [spelling or "(blank)" for spelling in spellings if key(spelling) not in known]
    if names.is_null().all():
        raise PollwatchError(
            f"{table.name}: none of its candidates ({listed(others)}) is in the race. "
            f"Use the names in race.toml: {listed(race.names)}."
        )
    if others:
        log.warning("%s: left out the rows of %s: not in the race.", table.name, listed(others))
    return table.filter(names.is_not_null()), names.drop_nulls()


def _times(table: Table, column: str, race: Race) -> tuple[pl.Series, int]:
    cells = table.cells[column]
    found = readings(cells)
    local = found[race.posts.date_order or date_order(cells, table.name)]
    unreadable = ~local.is_between(_FIRST, _LAST).fill_null(False)
    table.refuse(unreadable, column, "is not a date or a time. Fix or remove the row.")
    # A day keeps its date, wherever its midnight was.
    if race.step != "hour" and (local % DAY == 0).all():
        return local, DAY
    times = in_utc(local, found["offset"], race.posts.timezone)
    if race.step != "hour" and (times % DAY == 0).all():
        return times, DAY
    table.refuse(times % HOUR != 0, column, "does not start an hour in UTC. Sum the rows by hour.")
    gaps = times.unique().sort().diff().drop_nulls()
    if len(gaps) > 1 and (gaps >= DAY - HOUR).all():
        raise PollwatchError(
            f"{table.name}: the rows are days apart, but are not days of a race whose step is a "
            'day. Write dates with no time, and remove any step = "hour" from race.toml.'
        )
    return times, HOUR


def _feature(table: Table, column: str | None, feature: str) -> pl.Series:
    if column is None:
        return pl.repeat(None, table.cells.height, dtype=pl.Float64, eager=True)
    cells, (low, high) = table.cells[column], _RANGES[feature]
    is_count = feature in COUNT_FEATURES
    numbers = to_numbers(cells, whole=is_count)
    fix = "Fix it, or leave it blank for a gap."
    table.refuse(numbers.is_null() & ~is_blank(cells), column, f"is not a number. {fix}")
    table.refuse(~numbers.is_between(low, high), column, f"is not from {low} to {high:,}. {fix}")
    if is_count:
        table.refuse(numbers % 1 != 0, column, f"is not a whole number. {fix}")
    return numbers

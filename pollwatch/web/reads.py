"""What charts read from the store."""

import polars as pl

from pollwatch.race.polls import Method
from pollwatch.store.alerts import Origin
from pollwatch.store.db import Db
from pollwatch.store.frames import select
from pollwatch.store.polls import read_average, read_polls
from pollwatch.tables import WINDOWS
from pollwatch.times import DAY, date_of

_CHANCES = {"time": pl.Int64, "p_up": pl.Float64, "p_down": pl.Float64}


class ByCandidate:
    """A table in order of `time`, split once, so that each chart only takes a slice."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._none = table.clear()
        parts = table.partition_by("candidate", as_dict=True)
        self._parts = {name: part for (name,), part in parts.items()}

    def rows(self, name: str, start: int, end: int) -> pl.DataFrame:
        part = self._parts.get(name, self._none)
        first, last = part["time"].to_numpy().searchsorted([start, end]).tolist()
        return part.slice(first, max(last - first, 0))


def read_curves(db: Db, method: Method) -> ByCandidate:
    return ByCandidate(_timed(read_average(db, method)))


def read_last_week(db: Db, end: int) -> pl.DataFrame:
    """Each candidate's average on the last date before `end`, with the `change` in 7 days.

    The change is in the average as known, since the hindsight curve always flattens at its end.
    """
    dates = date_of(end - DAY), date_of(end - 8 * DAY)
    latest, earlier = (read_average(db, None, day, day) for day in dates)
    before = earlier.select("candidate", before="as_known")
    week = latest.join(before, on="candidate", how="left", maintain_order="left")
    return week.with_columns(change=pl.col("as_known") - pl.col("before"))


def read_timed_polls(db: Db) -> pl.DataFrame:
    return _timed(read_polls(db))


def read_used_polls(db: Db) -> ByCandidate:
    """The polls that count in the average, each timed at the middle of its fieldwork."""
    text, number = pl.String, pl.Float64
    schema = {"date": text, "pollster": text, "candidate": text, "share": number, "weight": number}
    polls = select(db, schema, "FROM polls WHERE left_out IS NULL")
    polls = _timed(polls.with_columns(pl.col("date").str.to_date("%F")))
    note = pl.format("{}, {}", "pollster", pl.col("date").dt.strftime("%-d %b"))
    polls = polls.with_columns(pl.col("time") + DAY // 2, note=note)
    return ByCandidate(polls.sort("time", maintain_order=True))


def read_own_windows(db: Db, start: int, end: int, step: int, name: str) -> pl.DataFrame:
    """One candidate's windows, looked up step by step. A scan would pass over every rival's."""
    rest = "FROM windows WHERE time IN (SELECT value FROM json_each(?)) AND candidate = ?"
    return select(db, WINDOWS, f"{rest} ORDER BY 1", (str(list(range(start, end, step))), name))


def read_chances(db: Db, origin: Origin, start: int, end: int, name: str) -> pl.DataFrame:
    rest = "FROM forecasts WHERE origin = ? AND time >= ? AND time < ? AND candidate = ? ORDER BY 1"
    return select(db, _CHANCES, rest, (origin, start, end, name))


def read_every_chance(db: Db, origin: Origin) -> pl.DataFrame:
    rest = "FROM forecasts WHERE origin = ? ORDER BY 1"
    return select(db, _CHANCES | {"candidate": pl.String}, rest, (origin,))


def read_post_sums(db: Db, start: int, end: int, step: int) -> pl.DataFrame:
    """Each candidate's posts by hour or day, over the windows that have a share."""
    schema = {"time": pl.Int64, "candidate": pl.String, "posts": pl.Int64}
    # Summed in SQLite: fetching a year of hourly rows would take most of a view's time.
    rest = (
        "FROM (SELECT time - time % ?3 AS time, candidate, sum(posts) AS posts FROM windows "
        "WHERE time >= ?1 AND time < ?2 AND share IS NOT NULL GROUP BY 1, 2)"
    )
    return select(db, schema, rest, (start, end, step))


def read_lapses(db: Db, start: int, end: int) -> pl.DataFrame:
    """The windows that are not complete."""
    schema = {"time": pl.Int64, "candidate": pl.String, "coverage": pl.String}
    rest = "FROM windows WHERE time >= ? AND time < ? AND coverage != 'complete'"
    return select(db, schema, rest, (start, end))


def _timed(table: pl.DataFrame) -> pl.DataFrame:
    """Add the `time` at which each row's `date` begins."""
    return table.with_columns(time=pl.col("date").cast(pl.Int64) * DAY)

"""The store's tables as the evenly spaced series that charts draw."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.store.db import Db
from pollwatch.store.frames import select
from pollwatch.times import DAY, date_of
from pollwatch.web.charts.axes import Values
from pollwatch.web.charts.chart import Shade
from pollwatch.web.charts.paths import runs
from pollwatch.web.places import Period


def timed(table: pl.DataFrame) -> pl.DataFrame:
    """Add the `time` at which each row's `date` begins."""
    return table.with_columns(time=pl.col("date").cast(pl.Int64) * DAY)


def on_grid(table: pl.DataFrame, column: str, grid: range) -> Values:
    """A column's mean in each step. A step with no value is a gap."""
    values = table[column].cast(pl.Float64).to_numpy()
    steps = (table["time"].to_numpy() - grid.start) // grid.step
    known = np.isfinite(values) & (steps >= 0) & (steps < len(grid))
    sums, counts = (np.bincount(steps[known], w, len(grid)) for w in (values[known], None))
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def read_used_polls(db: Db, days: range) -> pl.DataFrame:
    """The polls that count in the average, each timed at the middle of its fieldwork."""
    text, number = pl.String, pl.Float64
    schema = {"date": text, "pollster": text, "candidate": text, "share": number, "weight": number}
    rest = "FROM polls WHERE left_out IS NULL AND date >= ? AND date < ?"
    polls = select(db, schema, rest, (str(date_of(days.start)), str(date_of(days.stop))))
    polls = timed(polls.with_columns(pl.col("date").str.to_date("%F")))
    return polls.with_columns(pl.col("time") + DAY // 2)


def last_week(average: pl.DataFrame) -> pl.DataFrame:
    """Each candidate's average on its last date, with the `change` in 7 days.

    The change is in the average as known, since the hindsight curve always flattens at its end.
    """
    last = pl.col("time").max()
    before = average.filter(time=last - 7 * DAY).select("candidate", before="as_known")
    latest = average.filter(time=last).join(before, on="candidate", how="left")
    return latest.with_columns(change=pl.col("as_known") - pl.col("before"))


def read_shares(db: Db, period: Period, grid: range, names: Sequence[str]) -> Values:
    """Percent of all candidates' posts, by candidate and step, over the windows that have one."""
    schema = {"time": pl.Int64, "candidate": pl.String, "posts": pl.Int64}
    # Summed in SQLite: fetching a year of hourly rows would take most of a view's time.
    rest = (
        "FROM (SELECT time - (time - ?3) % ?4 AS time, candidate, sum(posts) AS posts FROM windows "
        "WHERE time >= ?1 AND time < ?2 AND share IS NOT NULL GROUP BY 1, 2)"
    )
    sums = select(db, schema, rest, (*period, grid.start, grid.step))
    posts = np.array([on_grid(sums.filter(candidate=name), "posts", grid) for name in names])
    with np.errstate(invalid="ignore"):
        return np.asarray(100 * posts / np.nansum(posts, axis=0))


def read_gaps(db: Db, steps: range, names: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    """Which steps are "missing" for all these candidates, and which are otherwise "partial"."""
    rows = db.execute(
        "SELECT time, sum(coverage = 'missing') FROM windows WHERE time >= ? AND time < ? "
        f"AND coverage != 'complete' AND candidate IN ({', '.join('?' * len(names))}) GROUP BY 1",
        (steps.start, steps.stop, *names),
    )
    missing, partial = np.zeros((2, len(steps)), np.bool_)
    for time, count in rows:
        (missing if count == len(names) else partial)[steps.index(time)] = True
    return {"missing": missing, "partial": partial}


def gap_shades(db: Db, steps: range, names: Sequence[str]) -> list[Shade]:
    return [
        Shade(kind, [(steps[run].start, steps[run].stop) for run in runs(chosen)])
        for kind, chosen in read_gaps(db, steps, names).items()
    ]

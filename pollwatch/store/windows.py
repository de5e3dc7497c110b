"""Windows: computing the dirty ones again, and reading them."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features.coverage import over_steps
from pollwatch.features.mentions import Facts
from pollwatch.features.windows import MAX_CELLS, make_windows, to_values
from pollwatch.store.coverage import read_coverage, update_inferred
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.frames import select, upsert
from pollwatch.store.posts import distinct_facts
from pollwatch.store.timeline import mark_dirty, read_span, read_step
from pollwatch.tables import COUNTS, WINDOWS
from pollwatch.times import END_OF_TIME, HOUR

_MENTIONS_AT_ONCE = 250_000


def read_windows(
    db: Db, start: int = 0, end: int = END_OF_TIME, candidate: str | None = None
) -> pl.DataFrame:
    """The windows that start from `start` up to `end`, by time and then candidate."""
    rest = "FROM windows WHERE time >= ? AND time < ? AND coalesce(candidate = ?, 1) ORDER BY 1, 2"
    return select(db, WINDOWS, rest, (start, end, candidate))


def read_revised(db: Db, after: int) -> tuple[pl.DataFrame, int]:
    """The windows written since a revision, and the latest revision."""
    rest = "FROM windows WHERE time IN (SELECT time FROM revisions WHERE revision > ?)"
    return select(db, WINDOWS, rest, (after,)), get_state(db, "revision", 0)


def add_counts(db: Db, counts: pl.DataFrame) -> None:
    """Store ready-made counts in place of earlier ones. A blank row erases nothing."""
    upsert(db, "counts", counts.drop_nulls("posts"))
    mark_dirty(db, counts["time"].unique())


def refresh_windows(db: Db, names: Sequence[str]) -> None:
    """Compute each dirty step whole. Hours past the end of the span stay dirty until it closes."""
    update_inferred(db)
    start, end = read_span(db) or (0, 0)
    step = read_step(db)
    dirty = db.execute(
        "DELETE FROM dirty WHERE hour >= ? AND hour < ? RETURNING hour", (start, end)
    )
    steps = sorted({hour - hour % step for (hour,) in dirty})
    if not steps:
        return
    # Numba is slow to import, and most commands only read windows.
    from pollwatch.features.counting import count_mentions

    for times, mentions in _load_in_groups(db, steps, step, MAX_CELLS // len(names)):
        hours = (times[:, None] + np.arange(0, step, HOUR)).ravel()
        coverage = over_steps(read_coverage(db, hours, names), step // HOUR)
        bounds = int(times[0]), int(times[-1])
        given = to_values(
            select(db, COUNTS, "FROM counts WHERE time BETWEEN ? AND ?", bounds), times, names
        )
        upsert(
            db,
            "windows",
            make_windows(times, names, count_mentions(mentions, names), given, coverage),
        )
    _note_revised(db, steps)


def replace_windows(db: Db, windows: pl.DataFrame) -> None:
    """Take windows that were computed elsewhere."""
    db.execute("DELETE FROM windows")
    db.execute("DELETE FROM revisions")
    upsert(db, "windows", windows)
    _note_revised(db, windows["time"].unique().to_list())


def _note_revised(db: Db, steps: list[int]) -> None:
    revision = get_state(db, "revision", 0) + 1
    db.executemany("INSERT OR REPLACE INTO revisions VALUES (?, ?)", ((t, revision) for t in steps))
    set_state(db, "revision", revision)


def _load_in_groups(
    db: Db, steps: list[int], step: int, most_steps: int
) -> Iterator[tuple[NDArray[np.int64], list[Facts]]]:
    """Each step's mentions, a bounded number at a time."""
    times, mentions, size = [], [], 0
    for time in steps:
        hours = [distinct_facts(db, hour) for hour in range(time, time + step, HOUR)]
        times.append(time)
        mentions.append(np.concatenate(hours) if step > HOUR else hours[0])
        size += len(mentions[-1])
        if size >= _MENTIONS_AT_ONCE or len(times) == most_steps or time == steps[-1]:
            yield np.array(times), mentions
            times, mentions, size = [], [], 0

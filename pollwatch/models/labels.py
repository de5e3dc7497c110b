"""Labels: whether the hindsight average went up, stayed steady or went down over the horizon."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pollwatch.models.panel import Floats, Integers

DIRECTIONS = ("up", "steady", "down")
UP, STEADY, DOWN = range(3)
UNKNOWN = -1
SETTLE_DAYS = 4  # The end of a fitted curve still bends to the next polls.
# Where polls hardly move, every Brier score is near zero and the ratio of two means nothing.
_LEAST_BRIER = 0.1


def by_day(table: pl.DataFrame, column: str, days: Integers, names: Sequence[str]) -> Floats:
    """A column by day and candidate, NaN where absent. `days` and `date` count from 1970."""
    grid = np.full((len(days), len(names)), np.nan)
    if table.height and len(days):
        row = table["date"].cast(pl.Int64).to_numpy() - days[0]
        place = table["candidate"].replace_strict(names, range(len(names)), default=-1).to_numpy()
        wanted = (row >= 0) & (row < len(days)) & (place >= 0)
        grid[row[wanted], place[wanted]] = table[column].to_numpy()[wanted]
    return grid


def later_changes(
    average: pl.DataFrame, days: Integers, names: Sequence[str], horizon_days: int
) -> Floats:
    """Each day's change over the horizon, by day and candidate; NaN until its polls are in."""
    reach = np.arange(days[0], days[-1] + horizon_days + SETTLE_DAYS + 1)
    estimate = by_day(average, "estimate", reach, names)
    changes = (estimate[horizon_days:] - estimate[:-horizon_days])[: len(days)]
    changes[np.isnan(estimate[horizon_days + SETTLE_DAYS :])] = np.nan
    return changes


def to_labels(changes: Floats, threshold: float) -> Integers:
    conditions = [np.isnan(changes), changes >= threshold, changes <= -threshold]
    return np.select(conditions, [UNKNOWN, UP, DOWN], STEADY)


def brier(chances: Floats, labels: Integers) -> Floats:
    """The squared error of each forecast, from 0 to 2."""
    return np.asarray(((chances - (labels[..., None] == np.arange(3))) ** 2).sum(axis=-1))


def brier_skill(error: Floats | float, baseline: Floats | float) -> Floats:
    """The share of a baseline's mean Brier score that a forecast takes away."""
    return np.asarray((baseline - error) / np.maximum(baseline, _LEAST_BRIER))


def find_moves(labels: Integers) -> list[tuple[int, int, int, int]]:
    """Each run of up or of down, as its candidate, direction, first day and end."""
    moves = []
    for candidate, column in enumerate(labels.T):
        for direction in UP, DOWN:
            edges = np.flatnonzero(np.diff(np.r_[0, column == direction, 0])).reshape(-1, 2)
            moves += [(candidate, direction, first, end) for first, end in edges.tolist()]
    return moves

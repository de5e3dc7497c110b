"""The store's tables as the evenly spaced series that charts draw."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.web.charts.axes import Values
from pollwatch.web.charts.chart import Shade
from pollwatch.web.charts.paths import runs

Gaps = dict[str, NDArray[np.bool_]]


def on_grid(table: pl.DataFrame, column: str, grid: range) -> Values:
    """A column's mean in each step. A step with no value is a gap."""
    values = table[column].to_numpy()
    steps = (table["time"].to_numpy() - grid.start) // grid.step
    known = np.isfinite(values) & (steps >= 0) & (steps < len(grid))
    sums, counts = (np.bincount(steps[known], w, len(grid)) for w in (values[known], None))
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def shares(sums: pl.DataFrame, grid: range, names: Sequence[str]) -> Values:
    """Percent of all these candidates' posts, by candidate and step."""
    row = pl.col("candidate").replace_strict(names, range(len(names)), default=None)
    cell = row * len(grid) + (pl.col("time") - grid.start) // grid.step
    cells, counts = (c.to_numpy() for c in sums.select(cell.cast(pl.Int64), "posts").drop_nulls())
    posts, known = (np.bincount(cells, w, len(names) * len(grid)) for w in (counts, None))
    by_name = np.where(known, posts, np.nan).reshape(len(names), len(grid))
    with np.errstate(invalid="ignore"):
        return np.asarray(100 * by_name / np.nansum(by_name, axis=0))


def find_gaps(lapses: pl.DataFrame, steps: range, names: Sequence[str]) -> Gaps:
    """Which steps are "missing" for all these candidates, and which are otherwise "partial"."""
    lapses = lapses.filter(pl.col("candidate").is_in(names))
    at = (lapses["time"].to_numpy() - steps.start) // steps.step
    absent = (lapses["coverage"] == "missing").to_numpy()
    missing = np.bincount(at[absent], minlength=len(steps)) == len(names)
    return {"missing": missing, "partial": (np.bincount(at, minlength=len(steps)) > 0) & ~missing}


def gap_shades(gaps: Gaps, steps: range) -> list[Shade]:
    return [
        Shade(kind, [(steps[run].start, steps[run].stop) for run in runs(chosen)])
        for kind, chosen in gaps.items()
    ]

"""A window: the features of one candidate in one hour or day, as a pure function of its posts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features.coverage import COMPLETE, COVERAGE_NAMES, MISSING, PARTIAL, Coverage
from pollwatch.tables import FEATURES, WINDOWS

Values = NDArray[np.float64]  # By step, candidate and feature; NaN where there is no value.

MAX_CELLS = 2**16  # Steps times candidates that are worth computing at once.
_POSTS, _SHARE = FEATURES.index("posts"), FEATURES.index("share")


def make_windows(
    times: NDArray[np.int64],
    names: Sequence[str],
    counted: Values,
    given: Values,
    coverage: Coverage,
) -> pl.DataFrame:
    """Windows from counted mentions, with ready-made counts in their place where `given`."""
    ready = ~np.isnan(given[..., _POSTS])
    coverage = np.where(counted[..., _POSTS] > 0, np.maximum(coverage, PARTIAL), coverage)
    coverage = np.where(ready, COMPLETE, coverage)
    values = np.where(ready[..., None], given, counted)
    values[coverage == MISSING] = np.nan

    # One candidate's gap would inflate the share of all the others.
    posts, share = values[..., _POSTS], values[..., _SHARE]
    alike = (coverage == coverage[:, :1]).all(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        derived = np.where(alike, 100 * posts / posts.sum(axis=1, keepdims=True), np.nan)
    values[..., _SHARE] = np.where(np.isnan(share), derived, share)

    columns = {
        "time": np.repeat(times, len(names)),
        "candidate": pl.Series(names).gather(np.tile(np.arange(len(names)), len(times))),
        "coverage": pl.Series(COVERAGE_NAMES).gather(coverage.ravel().astype(np.uint32)),
    } | {
        name: pl.Series(values[..., at].round(6).ravel(), nan_to_null=True)
        for at, name in enumerate(FEATURES)
    }
    return pl.DataFrame(columns).cast(WINDOWS)


def to_values(table: pl.DataFrame, times: NDArray[np.int64], names: Sequence[str]) -> Values:
    """Lay a table's feature columns out by step and candidate. Other rows are left out."""
    values = np.full((len(times), len(names), len(FEATURES)), np.nan)
    if table.height and len(times):
        column = table["candidate"].replace_strict(names, range(len(names)), default=-1).to_numpy()
        time = table["time"].to_numpy()
        step = np.searchsorted(times, time) % len(times)
        wanted = (column >= 0) & (times[step] == time)
        values[step[wanted], column[wanted]] = table.select(FEATURES).to_numpy()[wanted]
    return values

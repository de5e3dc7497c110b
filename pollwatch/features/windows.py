"""A window: the features of one candidate in one hour or day, as a pure function of its posts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features.coverage import COMPLETE, COVERAGE_NAMES, MISSING, PARTIAL, Coverage
from pollwatch.features.mentions import (
    REPLY,
    REPOST,
    STANCE_STEPS,
    UNSCORED,
    Facts,
    candidate_code,
)
from pollwatch.features.stance import STANCE_THRESHOLD
from pollwatch.tables import FEATURES, WINDOWS

Values = NDArray[np.float64]  # By step, candidate and feature; NaN where there is no value.

MAX_CELLS = 2**16 - 1  # Steps times candidates in one call of count_mentions.
_POSTS, _SHARE = FEATURES.index("posts"), FEATURES.index("share")


def count_mentions(steps: Sequence[Facts], names: Sequence[str]) -> Values:
    """Every feature but the share, from each step's distinct mentions."""
    codes = np.array([candidate_code(name) for name in names], np.uint32)
    values = np.full((len(steps) * len(names), len(FEATURES)), np.nan)
    facts = np.concatenate([step.view(f"V{step.itemsize}") for step in steps]).view(steps[0].dtype)
    by_code = np.argsort(codes)
    column = by_code[np.searchsorted(codes, facts["candidate"], sorter=by_code) % len(codes)]
    cell = np.repeat(np.arange(len(steps)) * len(names), [len(step) for step in steps]) + column
    cell[codes[column] != facts["candidate"]] = len(values)  # A candidate who has left race.toml.

    def total(cells: NDArray[np.int64], weights: NDArray[np.generic] | None = None) -> Values:
        return np.bincount(cells, weights, len(values) + 1)[:-1].astype(np.float64)  # type: ignore[arg-type]

    author, stance, flags = (np.ascontiguousarray(facts[f]) for f in ("author", "stance", "flags"))
    scored = stance != UNSCORED
    limit = round(STANCE_THRESHOLD * STANCE_STEPS)
    groups = {"": np.ones_like(scored), "supportive": stance > limit}
    groups["opposing"] = scored & (stance < -limit)
    features = {
        "reposts": total(cell, flags & REPOST > 0),
        "replies": total(cell, flags & REPLY > 0),
    }
    for name, chosen in groups.items():
        known = chosen & (author != 0)
        posts, authors = total(cell[chosen]), total(_once_each(cell[known], author[known]))
        authors[(authors == 0) & (posts > 0)] = np.nan
        features |= {name or "posts": posts, f"{name}_authors".lstrip("_"): authors}
    with np.errstate(invalid="ignore"):
        features["stance"] = total(cell, stance * scored) / total(cell, scored) / STANCE_STEPS
    for name, feature in features.items():
        values[:, FEATURES.index(name)] = feature
    return values.reshape(len(steps), len(names), -1)


def _once_each(cell: NDArray[np.int64], author: NDArray[np.uint64]) -> NDArray[np.int64]:
    """The cell of each distinct pair of cell and author."""
    # The cell takes the top bits of the author's hash, so that one plain sort finds the pairs.
    pairs = np.sort(cell.astype(np.uint64) << np.uint64(48) | author >> np.uint64(16))
    first = np.ones(len(pairs), np.bool_)
    first[1:] = pairs[1:] != pairs[:-1]
    return (pairs[first] >> np.uint64(48)).astype(np.int64)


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
    } | {name: values[..., at].round(6).ravel() for at, name in enumerate(FEATURES)}
    return pl.DataFrame(columns, nan_to_null=True).cast(WINDOWS)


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

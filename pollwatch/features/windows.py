"""A window: the features of one candidate in one hour or day, as a pure function of its posts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features.coverage import COMPLETE, COVERAGE_NAMES, MISSING, PARTIAL, Coverage
from pollwatch.features.matching import Ints, Keys
from pollwatch.features.mentions import (
    FACTS,
    REPLY,
    REPOST,
    STANCE_STEPS,
    UNSCORED,
    Facts,
    candidate_code,
)
from pollwatch.features.stance import STANCE_THRESHOLD
from pollwatch.features.words import BASE
from pollwatch.jit import kernel
from pollwatch.tables import FEATURES, WINDOWS

Values = NDArray[np.float64]  # By step, candidate and feature; NaN where there is no value.

MAX_CELLS = 2**16  # Steps times candidates that are worth computing at once.
_POSTS, _SHARE = FEATURES.index("posts"), FEATURES.index("share")
_GROUPS = "posts", "supportive", "opposing"
_AUTHORS = "authors", "supportive_authors", "opposing_authors"
_TOTALS = *_GROUPS, *_AUTHORS, "reposts", "replies", "scored", "steps"
_GROUP_BITS = np.uint64(len(_GROUPS))
_LEANING = round(STANCE_THRESHOLD * STANCE_STEPS)


def count_mentions(steps: Sequence[Facts], names: Sequence[str]) -> Values:
    """Every feature but the share, from each step's distinct mentions."""
    codes = np.array([candidate_code(name) for name in names], np.uint32)
    totals = np.zeros((len(steps), len(names), len(_TOTALS)), np.int64)
    by_code = np.argsort(codes)
    for facts, of_step in zip(steps, totals, strict=True):
        seen = np.zeros(1 << (2 * len(facts)).bit_length(), np.uint64)
        _add_up(np.frombuffer(facts.tobytes(), FACTS), codes[by_code], by_code, seen, of_step)
    features = dict(zip(_TOTALS, np.moveaxis(totals.astype(np.float64), 2, 0), strict=True))
    for posts, authors in zip(_GROUPS, _AUTHORS, strict=True):
        features[authors][(features[authors] == 0) & (features[posts] > 0)] = np.nan
    with np.errstate(invalid="ignore"):
        features["stance"] = features["steps"] / features["scored"] / STANCE_STEPS
    features["share"] = np.full(totals.shape[:2], np.nan)
    return np.stack([features[name] for name in FEATURES], axis=2)


@kernel(_nrt=False)
def _add_up(
    facts: Facts, codes: NDArray[np.uint32], columns: Ints, seen: Keys, totals: Ints
) -> None:
    """Count one step's mentions into `_TOTALS`, given the candidates' sorted codes.

    `seen` is a hash table of authors by candidate, whose last three bits are the author's groups.
    """
    mask = np.uint64(len(seen) - 1)
    for fact in facts:
        at = 0
        for code in codes[:-1]:
            at += code < fact["candidate"]
        if codes[at] != fact["candidate"]:  # A candidate who has left race.toml.
            continue
        row, stance, flags = totals[columns[at]], fact["stance"], fact["flags"]
        scored = stance != UNSCORED
        groups = 1 | (stance > _LEANING) << 1 | (scored & (stance < -_LEANING)) << 2
        new = 0
        if fact["author"]:
            key = (fact["author"] ^ np.uint64(at) * BASE) >> _GROUP_BITS << _GROUP_BITS
            place = key * BASE >> np.uint64(32) & mask
            while seen[place] and (seen[place] ^ key) >> _GROUP_BITS:
                place = place + np.uint64(1) & mask
            new = groups & ~np.int64(seen[place])
            seen[place] |= key | np.uint64(groups)
        for group in range(3):
            row[group] += groups >> group & 1
            row[3 + group] += new >> group & 1
        row[6] += flags & REPOST > 0
        row[7] += flags & REPLY > 0
        row[8] += scored
        row[9] += stance * scored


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

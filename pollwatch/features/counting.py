"""Counting mentions into the features of windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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
from pollwatch.features.windows import Values
from pollwatch.features.words import BASE
from pollwatch.jit import kernel
from pollwatch.tables import FEATURES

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

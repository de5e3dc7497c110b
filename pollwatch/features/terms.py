"""What a stance model sees of a post, and the tables that hold what it has learned.

For one post and one candidate, words become *terms*, in which names are masked. Each term gets a
*slot* that says where it stands in relation to the candidate, and is *negated* or not. A term has
a weight for each of those, and so has each known pair of neighbouring terms.

Kernels freeze these constants and those of `letters`: after changing one, delete `__pycache__`.
"""

import itertools
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pollwatch.features.matching import Keys

# Raise this with any change, here or in how words are cut, that would change a score.
FEATURE_VERSION = 2

# Terms that are not words. A STRANGER is an unknown word with a capital, a TAG stands between two
# hashtags, and the EDGE is what the first term of a clause is paired with.
UNKNOWN, STRANGER, TARGET, RIVAL, HANDLE, TAG, SHOUT, ASK, EDGE, FIRST_WORD = range(10)
# A pair's code has 32 bits. The first give its place in a table, and the rest confirm it.
PAIR_BITS = 17
PAIR_CHECK = (1 << 32 - PAIR_BITS) - 1
STEP = 1 / 64  # Weights are whole multiples of this.

Codes = NDArray[np.uint32]
Small = NDArray[np.int32]


class Role(IntEnum):
    """What a word does to the words around it."""

    PLAIN = 0
    NEGATOR = 1
    CONTRAST = 2  # Starts a clause.
    CONJUNCTION = 3
    SINGULAR_VERB = 4  # Shows that the name before it is a new subject and not the end of a list.
    TITLE = 5  # Its period does not end a sentence.


class Slot(IntEnum):
    """Where a term stands. Up to BETWEEN it is about the target."""

    BEFORE = 0
    AFTER = 1
    CLAUSE = 2
    SENTENCE = 3
    LATER = 4
    EARLIER = 5
    BETWEEN = 6  # "TARGET beats RIVAL"
    VERSUS = 7  # "RIVAL beats TARGET"
    RIVALS_CLAUSE = 8
    RIVALS = 9  # In a clause with no name, nearer to a rival.
    STRANGERS = 10  # In a clause that a stranger starts.


class Closeness(IntEnum):
    """How close the nearest name on one side of a term is."""

    NONE = 0
    POST = 1
    SENTENCE = 2
    CLAUSE = 3
    NEAR = 4


def _slot(back: int, target_behind: int, on: int, target_ahead: int, by_stranger: int) -> Slot:
    """A term belongs to the name before it, unless the one after it is in a closer unit."""
    if back >= Closeness.CLAUSE:
        if on == Closeness.NEAR and target_behind != target_ahead:
            return Slot.BETWEEN if target_behind else Slot.VERSUS
        own = Slot.AFTER if back == Closeness.NEAR else Slot.CLAUSE
        return own if target_behind else Slot.RIVALS_CLAUSE
    if on >= Closeness.CLAUSE:
        own = Slot.BEFORE if on == Closeness.NEAR else Slot.CLAUSE
        return own if target_ahead else Slot.RIVALS_CLAUSE
    if by_stranger:
        return Slot.STRANGERS
    if not (target_ahead if on > back else target_behind):
        return Slot.RIVALS
    if max(on, back) == Closeness.SENTENCE:
        return Slot.SENTENCE
    return Slot.EARLIER if on > back else Slot.LATER


SLOT_BY_SCENE = np.array(
    list(itertools.starmap(_slot, itertools.product(Closeness, (0, 1), Closeness, (0, 1), (0, 1)))),
    np.uint8,
)


class Vocabulary(NamedTuple):
    keys: Keys  # An open-addressed table whose size is a power of two, with 0 for empty.
    terms: Small  # The term of each key.
    roles: NDArray[np.uint8]  # The role of each term.


class Weights(NamedTuple):
    """The last axis is the two questions: for or against, and whether there is a stance at all."""

    terms: NDArray[np.int16]  # By (slot * 2 + negated) * number of terms + term.
    pairs: NDArray[np.int16]  # By place, with a third column for the check.


class Readings(NamedTuple):
    """A row for each post and candidate in it."""

    rows: NDArray[np.uint32]
    candidates: NDArray[np.uint16]
    lengths: Small  # In terms.
    sums: NDArray[np.float32]
    codes: Codes  # For training, every reading's terms in turn: the term's code and its pair's.

"""What is around a term, as two small machines that kernels run by looking up tables.

A machine reads one *cue* for each term: the term's kind and the break beside it. A look-up costs
the same whatever the text says, and a processor cannot predict branches on text.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from pollwatch.features.scanning import Bytes
from pollwatch.features.terms import SLOT_BY_SCENE, Closeness

NEAR = 4  # How many terms BEFORE, AFTER, BETWEEN and VERSUS reach. A negation reaches one more.

# A cue is a break plus a kind.
GOES_ON, NEW_CLAUSE, NEW_SENTENCE = range(3)
PLAIN, BY_STRANGER, THE_TARGET, A_RIVAL, NEGATES = range(0, 20, 4)
CUES = 20

# A trail is twice the closeness of the last name passed, plus 1 if that was the target. Closeness
# starts above NEAR and drops with each term, which counts the distance.
_AT_NAME = Closeness.NEAR + NEAR
TRAILS = 2 * (_AT_NAME + 1)
# A mood is these two bits, plus `_LEFT` for each term that a negation has yet to reach.
NEGATED, _STRANGERS_CLAUSE, _LEFT = 1, 2, 4
_MOODS = _LEFT * (NEAR + 2)


def _trail_after(trail: int, before: int, kind: int) -> int:
    if kind in (THE_TARGET, A_RIVAL):
        return 2 * _AT_NAME + (kind == THE_TARGET)
    closeness, is_target = divmod(trail, 2)
    most = (_AT_NAME, Closeness.SENTENCE, Closeness.POST, Closeness.NONE)[before]
    return 2 * min(closeness - (closeness > Closeness.CLAUSE), most) + is_target


def _mood_after(mood: int, before: int, kind: int) -> int:
    if before != GOES_ON:
        mood = _STRANGERS_CLAUSE * (kind == BY_STRANGER)
    left = mood // _LEFT
    # A second negator ends the negation.
    left_after = (0 if left else NEAR + 1) if kind == NEGATES else max(left - 1, 0)
    return _LEFT * left_after + (mood & _STRANGERS_CLAUSE) + NEGATED * (left > 0)


def _table(step: Callable[[int, int, int], int], states: int) -> Bytes:
    """The next state, by cue and state."""
    cases = product(range(CUES), range(states))
    steps = [step(state, cue % 4, cue - cue % 4) for cue, state in cases]
    return np.array(steps, np.uint8).reshape(CUES, states)


def _slots() -> Bytes:
    behind, ahead, mood = np.ogrid[:TRAILS, :TRAILS, :_LEFT]
    back = np.minimum(behind // 2, Closeness.NEAR)
    # A name is never near the next one, or it would stand between itself and that.
    on = np.minimum(ahead // 2, Closeness.NEAR - (behind // 2 == _AT_NAME))
    scenes = SLOT_BY_SCENE.reshape(len(Closeness), 2, len(Closeness), 2, 2)
    slots = scenes[back, behind % 2, on, ahead % 2, mood // _STRANGERS_CLAUSE]
    return np.asarray(2 * slots + mood % 2, np.uint8)


NEXT_TRAIL, NEXT_MOOD = _table(_trail_after, TRAILS), _table(_mood_after, _MOODS)
MOOD_BITS = _LEFT - 1
# Twice the slot, plus 1 if negated: by the trail behind, the trail ahead and the mood's bits.
PLACINGS = _slots()

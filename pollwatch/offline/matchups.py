"""Whether a question asks about this race's field, judged only by the polls before it."""

import math
from collections import deque
from collections.abc import Mapping, Set

RECENT_POLLS = 8
LATEST_POLLS = 4  # Few enough that the field narrows soon after a wave of withdrawals.
MAJOR = 5  # Points that make a candidate more than a minor one.
MAX_OMITTED = 20  # Points of support that a question may leave off its ballot.
MAX_NOVEL = 10
DUEL = 0.75  # The part of all support that two answers hold when they are the matchup.
DUELLIST = 25  # Points.

Field = Mapping[str, float]  # Shares by contender, with the race's candidates under its names.


class RecentFields:
    """Who was on the ballot of the latest polls. The field narrows as pollsters drop a name."""

    def __init__(self, candidates: Set[str]) -> None:
        self._candidates = candidates
        self._fields: deque[Field] = deque(maxlen=RECENT_POLLS)

    def add(self, field: Field) -> None:
        if field:
            self._fields.append(field)

    def objection(self, field: Field, running: Set[str]) -> str | None:
        """Why a ballot is not the race as recent polls knew it, if it is not."""
        others = [recent for recent in self._fields if not recent.keys() <= field.keys()]
        if not field or not others:
            return None
        if len(field) == 2 and any(_has_major_third(recent, field, running) for recent in others):
            return "a head-to-head"
        omitted: dict[str, float] = {}
        excused = field.keys() | (self._candidates - running)
        latest = list(self._fields)[-LATEST_POLLS:]
        for recent in latest:
            for name in recent.keys() - excused:
                omitted[name] = omitted.get(name, 0) + recent[name] / len(latest)
        if math.fsum(omitted.values()) <= MAX_OMITTED:
            return None
        if len(field) == 2 and len(omitted) > 1:
            return "a head-to-head"
        return f"its field leaves out {max(sorted(omitted), key=omitted.__getitem__)}"

    def is_hypothetical(self, field: Field, running: Set[str]) -> bool:
        """Whether it gives much support to someone whom no recent poll offered."""
        novel = (field.keys() - running).difference(*self._fields)
        return bool(self._fields) and math.fsum(field[name] for name in novel) > MAX_NOVEL


def rival(field: Field, running: Set[str]) -> str | None:
    """The outsider who takes a candidate's place in a two-horse question, if one does."""
    if running <= field.keys():
        return None
    leaders = sorted(field, key=field.__getitem__)[-2:]
    if sum(field[name] for name in leaders) < DUEL * sum(field.values()):
        return None
    outsiders = [name for name in leaders if name not in running]
    return next((name for name in outsiders if len(field) == 2 or field[name] >= DUELLIST), None)


def _has_major_third(recent: Field, pair: Field, running: Set[str]) -> bool:
    thirds = running - pair.keys()
    return pair.keys() <= recent.keys() and any(recent.get(name, 0) >= MAJOR for name in thirds)

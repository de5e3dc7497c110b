"""Keeping a poll from counting twice: through two questions, two files, or overlapping days."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from datetime import date

from pollwatch.features.questions import Question, plain

SAME_POLL = "another question of this poll is used"

Shares = Mapping[str, float]


class UsedPolls:
    """The polls chosen so far."""

    def __init__(self) -> None:
        self._polls: set[Hashable] = set()
        self._by_end: defaultdict[date, dict[str, list[tuple[Question, Shares]]]] = defaultdict(
            dict
        )
        self._covered: defaultdict[Hashable, set[int]] = defaultdict(set)

    def objection(self, question: Question, shares: Shares) -> str | None:
        if question.poll in self._polls:
            return SAME_POLL
        for source, polls in self._by_end[question.end].items():
            if source != question.source and any(_same(question, shares, *poll) for poll in polls):
                return "the same poll is used from another file"
        return None

    def add(self, question: Question, shares: Shares) -> float:
        """Returns the part of its fieldwork that no earlier poll of its series covers."""
        self._polls.add(question.poll)
        self._by_end[question.end].setdefault(question.source, []).append((question, shares))
        days = set(range(question.start.toordinal(), question.end.toordinal() + 1))
        covered = self._covered[question.series]
        # A poll that adds no day still adds a little, since it is weighted anew.
        fresh = max(len(days - covered), 0.5) / len(days)
        covered |= days
        return fresh


def _same(a: Question, a_shares: Shares, b: Question, b_shares: Shares) -> bool:
    """Files spell pollsters and sponsors in their own ways, and some give no first day."""
    common = a_shares.keys() & b_shares.keys()
    if not common or not (a.start == b.start or a.start == a.end or b.start == b.end):
        return False
    shorter, longer = sorted((set(plain(q.pollster).split()) for q in (a, b)), key=len)
    if shorter and shorter == longer:
        return True
    if any(abs(a_shares[name] - b_shares[name]) > 0.5 for name in common):
        return False
    return bool(shorter and shorter <= longer) or a.sample_size == b.sample_size is not None

"""Finding the race's candidates among a question's answers."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from pollwatch.errors import PollwatchError
from pollwatch.features.questions import NO, YES, Answer, plain
from pollwatch.race import Candidate

_SUFFIXES = frozenset({"sr", "ii", "iii", "iv"})  # Not "jr", who is often someone else.

Label = tuple[str, str]  # An answer's name and full name.


class Ballot:
    """An answer is a candidate by one of their `poll_names`, or else by a surname."""

    def __init__(self, candidates: Sequence[Candidate], offered: Iterable[Label] = ()) -> None:
        """`offered` is every answer in the race's polls, among which namesakes are told apart."""
        self._names = [[plain(name) for name in c.poll_names] for c in candidates]
        self._claimed = {name for names in self._names for name in names}
        self._found: dict[tuple[Label, ...], dict[int, int]] = {}
        labels = sorted(set(offered))
        self._namesakes = [
            self._find_namesakes(candidate.name, names, labels)
            for candidate, names in zip(candidates, self._names, strict=True)
        ]

    def positions(self, answers: Sequence[Answer]) -> dict[int, int]:
        """For each candidate who is offered, by number, the position of their answer."""
        labels = tuple([answer.label for answer in answers])
        if labels not in self._found:
            found = ((number, self._best(number, labels)) for number in range(len(self._names)))
            self._found[labels] = {number: at for number, at in found if at is not None}
        return self._found[labels]

    def _best(self, number: int, labels: Sequence[Label]) -> int | None:
        for name in self._names[number]:
            for at, label in enumerate(labels):
                if name in _spellings(label):
                    return at
        alike = set(self._alike(self._names[number], labels)) - self._namesakes[number]
        return labels.index(alike.pop()) if len(alike) == 1 else None

    def _alike(self, names: list[str], labels: Sequence[Label]) -> list[Label]:
        unclaimed = (label for label in labels if self._claimed.isdisjoint(_spellings(label)))
        return [label for label in unclaimed if any(_resembles(name, label) for name in names)]

    def _find_namesakes(self, candidate: str, names: list[str], labels: list[Label]) -> set[Label]:
        own = {_initial(label) for label in labels if not _spellings(label).isdisjoint(names)}
        alike = [label for label in self._alike(names, labels) if _initial(label)]
        if own - {""}:
            return {label for label in alike if _initial(label) not in own}
        people = {_initial(label): label[1] or label[0] for label in alike}
        if len(people) > 1:
            raise PollwatchError(
                f"race.toml: in the polls, {candidate} could be {' or '.join(people.values())}. "
                "Put the right name in their poll_names."
            )
        return set()


def _words(name: str) -> list[str]:
    return [word for word in plain(name).split() if word not in _SUFFIXES]


@lru_cache(maxsize=1 << 14)
def _spellings(label: Label) -> frozenset[str]:
    return frozenset((*map(plain, label), " ".join(_words(label[0])))) - {""}


def _initial(label: Label) -> str:
    """The first letter of a first name; empty for a bare surname."""
    words = _words(label[1] or label[0])
    return words[0][0] if len(words) > 1 else ""


@lru_cache(maxsize=1 << 16)
def _resembles(wanted: str, label: Label) -> bool:
    if any(wanted in side and plain(label[0]) in side for side in (YES, NO)):
        return True
    if not (ours := wanted.split()):
        return False
    if _words(label[1] or label[0])[-len(ours) :] == ours:
        return True
    # "Joe Biden" is the answer "Biden", unless its full name has another initial.
    return ours[-1] == plain(label[0]) and _initial(label) in ("", wanted[0])

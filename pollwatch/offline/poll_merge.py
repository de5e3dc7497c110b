"""Merging a file's questions into those already stored: a correction replaces, nothing doubles."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from pollwatch.features.questions import Question, is_contender, plain
from pollwatch.features.regions import plain_region


@dataclass(frozen=True)
class Merged:
    questions: list[Question]
    added: int
    corrected: int
    unchanged: int


def merge(stored: Sequence[Question], incoming: Sequence[Question]) -> Merged:
    """Pair each incoming question with a stored one by the surest rule that finds a partner."""
    waiting, unpaired = _distinct(incoming), dict(enumerate(stored))
    questions, counts = list(stored), Counter[bool]()
    for identity in _IDENTITIES:
        if not waiting or not unpaired:
            break
        partners = defaultdict(list)
        for at, question in unpaired.items():
            partners[identity(question)].append(at)
        partners.pop(None, None)
        waiting, trying = [], waiting
        for question in trying:
            if found := partners.get(identity(question)):
                old = unpaired.pop(at := found.pop(0))
                questions[at] = _updated(old, question)
                counts[_content(old) == _content(questions[at])] += 1
            else:
                waiting.append(question)
    return Merged(questions + waiting, len(waiting), counts[False], counts[True])


def _distinct(questions: Sequence[Question]) -> list[Question]:
    """Some files repeat each question, once for each of the publisher's models."""
    distinct: dict[Hashable, Question] = {}
    for question in questions:
        first = distinct.setdefault(content := (question.id, _content(question)), question)
        if first.details != question.details:
            details = {
                column: "\n".join(sorted({*values.split("\n"), question.details[column]}))
                for column, values in first.details.items()
            }
            distinct[content] = replace(first, details=details)
    return list(distinct.values())


def _updated(old: Question, new: Question) -> Question:
    new = replace(new, imported=old.imported)
    if old.source == new.source:
        return new
    # Another file may know less about the poll, and its listing it later hides nothing.
    return replace(
        new,
        published=min(filter(None, (old.published, new.published)), default=None),
        sample_size=new.sample_size or old.sample_size,
        population=new.population or old.population,
        grade=new.grade or old.grade,
        partisan=new.partisan or old.partisan,
        sponsor=new.sponsor or old.sponsor,
        details=old.details | new.details,
    )


def _content(q: Question) -> Hashable:
    return (
        _poll(q),
        q.answers,
        q.published,
        q.sample_size,
        q.population,
        q.grade,
        q.partisan,
        q.sponsor,
    )


def _poll(q: Question) -> Hashable:
    return plain(q.pollster), q.start, q.end, _about(q)


def _about(q: Question) -> Hashable:
    return plain_region(q.region), plain(q.subject)


def _field(q: Question) -> Hashable:
    return frozenset(plain(answer.name) for answer in q.answers if is_contender(answer.name))


def _figures(q: Question) -> Hashable:
    return q.source, _about(q), q.answers, q.sample_size, q.population


def _numbered(q: Question, *rest: Hashable) -> Hashable:
    """Files number their polls as they like, so an id alone proves nothing."""
    return (q.id, *rest) if q.id else None


# From the surest to the loosest. A rule that gives None does not apply.
_IDENTITIES: tuple[Callable[[Question], Hashable], ...] = (
    lambda q: (_poll(q), q.answers, q.sample_size, q.population, q.sponsor),
    # Corrected figures, or the same poll in another file.
    lambda q: _numbered(q, _poll(q), q.population, _field(q)),
    lambda q: (_poll(q), q.population, _field(q), q.sponsor) if q.pollster else None,
    lambda q: (_poll(q), q.sample_size, _field(q)) if q.pollster else None,
    # A corrected list of answers. A poll's id, which ends in "/", is shared by its questions.
    lambda q: None if q.id.endswith("/") else _numbered(q, _poll(q)),
    lambda q: (_poll(q), q.source, q.population, q.sponsor),
    # A corrected date, or a corrected pollster.
    lambda q: _numbered(q, plain(q.pollster), q.answers, q.sample_size),
    lambda q: _numbered(q, plain(q.pollster), _field(q), q.start),
    lambda q: _numbered(q, plain(q.pollster), _field(q), q.end),
    lambda q: _numbered(q, q.answers, q.start, q.end),
    lambda q: (_figures(q), plain(q.pollster), q.start),
    lambda q: (_figures(q), plain(q.pollster), q.end),
    lambda q: (_figures(q), q.start, q.end),
)

"""Approval questions, whose answers are "yes" and "no" and whose candidate is their subject."""

from collections.abc import Iterable

from msgspec.structs import replace

from pollwatch.features.ballot import Ballot, Label
from pollwatch.features.questions import YES, Answer, Question, plain
from pollwatch.inputs.polls.columns import Columns
from pollwatch.race import Race


def is_approval(label: Label) -> bool:
    return not YES.isdisjoint(map(plain, label))


def subjects_of(columns: Columns, race: Race | None) -> list[str]:
    """Whom a file's approval questions are about. If it does not say, a race's only candidate."""
    named: list[str] = columns.text("subject").drop_nulls().unique(maintain_order=True).to_list()
    if named or not race or len(race.candidates) > 1:
        return named
    return list(race.candidates[0].poll_names[:1])


def names_a_candidate(race: Race, labels: Iterable[Label]) -> bool:
    ballot = Ballot(race.candidates)
    return any(ballot.positions([Answer(*label, 0)]) for label in labels)


def under_subject(question: Question, assumed: str, race: Race | None) -> Question:
    """Give the share who approve under the subject's name too, and put the answers in order."""
    answers, subject = question.answers, question.subject
    approval = next((answer for answer in answers if is_approval(answer.label)), None)
    if approval and race and not subject:
        subject = "" if names_a_candidate(race, (a.label for a in answers)) else assumed
    if approval and subject:
        answers += (Answer(subject, "", approval.share),)
    return replace(question, answers=tuple(sorted(answers)), subject=subject)

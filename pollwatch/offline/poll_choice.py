"""Choosing one question per poll. Each choice rests only on what was published by then."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby

from pollwatch.errors import PollwatchError
from pollwatch.features.ballot import Ballot
from pollwatch.features.questions import Question, is_contender, plain
from pollwatch.offline.matchups import RecentFields, rival
from pollwatch.offline.poll_repeats import SAME_POLL, UsedPolls
from pollwatch.offline.poll_scope import Scope
from pollwatch.race import Race

POPULATIONS = {"lv": 0, "rv": 1, "v": 1, "": 2, "a": 3}  # The lowest is preferred.


@dataclass(slots=True)
class Choice:
    """A question, and what the race makes of it."""

    question: Question
    published: date
    shares: dict[str, float]  # Of the race's candidates.
    left_out: str | None
    fresh: float = 1  # The part of its fieldwork that no earlier poll of its series covers.
    running: frozenset[str] = frozenset()
    contenders: dict[str, float] = field(default_factory=dict)


def choose(race: Race, questions: Sequence[Question]) -> list[Choice]:
    """Judge every question. The result is in order of publication."""
    scope = Scope(race)
    scope.check_columns(questions)
    choices = [Choice(q, _published(race, q), {}, scope.objection(q)) for q in questions]
    choices.sort(key=_order)
    offered = (a.label for c in choices if not c.left_out for a in c.question.answers)
    ballot = Ballot(race.candidates, offered)
    for choice in choices:
        _read(race, ballot, choice)
    _check_subjects(choices)
    _leave_out_runoffs(choices)
    recent, used = RecentFields(set(race.names)), UsedPolls()
    open_choices = (choice for choice in choices if not choice.left_out)
    for _, poll in groupby(open_choices, key=lambda c: (c.published, c.question.poll)):
        _choose_one(list(poll), recent, used)
    return choices


def _read(race: Race, ballot: Ballot, choice: Choice) -> None:
    """Fill in who is on the ballot, and leave out what is plainly another race."""
    question = choice.question
    answers, middle, settings = question.answers, question.middle, race.polls
    named = {at: race.candidates[number].name for number, at in ballot.positions(answers).items()}
    choice.shares = shares = {name: answers[at].share for at, name in named.items()}
    if choice.left_out:
        return
    choice.running = frozenset(
        name
        for name in race.names
        if settings.joined.get(name, middle) <= middle <= settings.left.get(name, middle)
    )
    choice.shares = {name: share for name, share in shares.items() if name in choice.running}
    if not question.subject:
        choice.contenders = {
            named.get(at, answer.name): answer.share
            for at, answer in enumerate(answers)
            if is_contender(answer.name)
        }
    if not choice.shares:
        choice.left_out = "it names none of the candidates"
    elif question.head_to_head and len(choice.running) > 2:
        choice.left_out = "a head-to-head"
    elif outsider := rival(choice.contenders, choice.running):
        choice.left_out = f"another matchup, with {outsider}"


def _check_subjects(choices: Sequence[Choice]) -> None:
    """Refuse to average the "yes" answers about different people as one candidate."""
    subjects: dict[str, str] = {}
    for choice in choices:
        if (subject := choice.question.subject) and not choice.left_out:
            for name in choice.shares:
                if plain(other := subjects.setdefault(name, subject)) != plain(subject):
                    raise PollwatchError(
                        f"race.toml: the polls for {name} are about both {other} and {subject}. "
                        f'Pick one, as in [polls] where = {{ politician = "{subject}" }}.'
                    )


def _leave_out_runoffs(choices: Sequence[Choice]) -> None:
    """Shares of two rounds do not mix, and the race is the first unless `[polls]` drops that."""
    first = next((c for c in choices if not c.left_out and not c.question.is_runoff), None)
    for choice in choices:
        if first and choice.question.is_runoff and choice.published >= first.published:
            choice.left_out = choice.left_out or "a second round"


def _published(race: Race, question: Question) -> date:
    assumed = question.end + timedelta(race.polls.publication_lag_days)
    return max(question.published or min(assumed, question.imported or assumed), question.end)


def _order(choice: Choice) -> tuple[object, ...]:
    """A total order, so that neither the order of rows nor that of imports matters."""
    q = choice.question
    return choice.published, q.poll, q.region, q.population, q.sample_size or 0, q.answers, q.id


def _choose_one(poll: list[Choice], recent: RecentFields, used: UsedPolls) -> None:
    for choice in poll:
        choice.left_out = recent.objection(choice.contenders, choice.running)
    best = min(poll, key=lambda choice: _rank(choice, recent)) if len(poll) > 1 else poll[0]
    for choice in poll:
        if choice is not best:
            choice.left_out = choice.left_out or SAME_POLL
    if repeat := used.objection(best.question, best.shares):
        best.left_out = best.left_out or repeat
        return
    recent.add(best.contenders)
    if not best.left_out:
        best.fresh = used.add(best.question, best.shares)


def _rank(choice: Choice, recent: RecentFields) -> tuple[float, ...]:
    return (
        bool(choice.left_out),
        -len(choice.shares),
        choice.question.head_to_head,
        recent.is_hypothetical(choice.contenders, choice.running),
        POPULATIONS[choice.question.population],
        -len(choice.contenders),
        -(choice.question.sample_size or 0),
    )

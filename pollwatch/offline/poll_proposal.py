"""Proposing a race's candidates from a poll file."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from pollwatch.errors import PollwatchError
from pollwatch.features.questions import NO, YES, Question, is_contender, plain
from pollwatch.features.regions import plain_region
from pollwatch.inputs.polls.reader import read_poll_file
from pollwatch.offline.poll_import import today

THRESHOLD = 5
STREAK = 15  # Polls in a row whose median must reach the threshold, so that one fluke does not.
OFFERED = 0.25  # The part of the polls, from their first to their last, that must offer them.


@dataclass(frozen=True)
class Proposed:
    name: str
    poll_name: str
    peak: float


@dataclass(frozen=True)
class Proposal:
    candidates: list[Proposed]  # The strongest first.
    where: dict[str, str]  # Picks the file's largest contest, where it holds several.
    region: str | None


def propose_candidates(place: str | Path) -> Proposal:
    """Those who reached 5% in the contest that the file polls most."""
    file = read_poll_file(place, None, today())
    questions, region = _main_region(file.questions)
    where = {}
    for column in ("cycle", "officetype", "party", "politician"):
        values = Counter(q.details.get(column, "") for q in questions)
        # A party that differs between the answers of one question belongs to the candidate.
        if len(values) > 1 and not any("\n" in value for value in values):
            where[column] = values.most_common(1)[0][0]
            questions = [q for q in questions if q.details.get(column) == where[column]]
    if not (candidates := _strong(sorted(questions, key=lambda q: (q.end, q.start, q.answers)))):
        raise PollwatchError(
            f"{file.name}: nobody reaches {THRESHOLD}% in these polls. Run `init` without "
            "--from-polls, and write the candidates in race.toml."
        )
    return Proposal(candidates, where, region)


def _main_region(questions: Sequence[Question]) -> tuple[list[Question], str | None]:
    regions = Counter(plain_region(question.region) for question in questions)
    main = "" if "" in regions else regions.most_common(1)[0][0]
    kept = [question for question in questions if plain_region(question.region) == main]
    return kept, kept[0].region if main else None


def _strong(questions: Sequence[Question]) -> list[Proposed]:
    usual = median(len(question.answers) for question in questions)
    full = [question for question in questions if len(question.answers) >= usual / 2]
    polled, labels = defaultdict(list), {}
    for number, question in enumerate(full):
        named = [answer for answer in question.answers if is_contender(answer.name)]
        for answer in named or [a for a in question.answers if plain(a.name) in YES | NO]:
            polled[answer.name].append((number, answer.share))
            labels[answer.name] = min(answer.name, answer.full_name or answer.name, key=len)
    proposed = []
    for name, polls in polled.items():
        numbers, shares = zip(*polls, strict=True)
        streak = min(STREAK, -(-len(full) // 4), len(shares))
        peak = max(median(shares[at : at + streak]) for at in range(len(shares) - streak + 1))
        span = max(numbers[-1] - numbers[0] + 1, min(len(full), 4 * STREAK))
        if peak >= THRESHOLD and len(shares) >= OFFERED * span:
            label = labels[name]
            proposed.append(Proposed(label.title() if label.islower() else label, name, peak))
    return sorted(proposed, key=lambda candidate: (-candidate.peak, candidate.name))

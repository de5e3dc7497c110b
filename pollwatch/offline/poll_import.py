"""Importing polls from files and feeds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from pollwatch.errors import PollwatchError
from pollwatch.features.questions import Question
from pollwatch.inputs.polls.reader import PollFile, read_poll_file
from pollwatch.offline.ground_truth import GroundTruth, revise, why_unused
from pollwatch.offline.poll_merge import Merged, merge
from pollwatch.race import Race
from pollwatch.store.db import Store, set_state

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imported:
    added: int  # Questions, as are the next two.
    corrected: int
    unchanged: int
    truth: GroundTruth


def import_polls(race: Race, store: Store, *places: str | Path) -> Imported:
    """Add or correct polls, and refit. If any file is refused, nothing changes."""
    return _add(race, store, [read_poll_file(place, race, today()) for place in places])


def refresh_feeds(race: Race, store: Store) -> list[str]:
    """Import each of `[polls] feeds`. Failures are logged and returned, and lose no poll."""
    files, failures = [], []
    for feed in race.polls.feeds:
        try:
            files.append(read_poll_file(feed, race, today()))
        except PollwatchError as error:
            failures.append(str(error))
    try:
        if files:
            _add(race, store, files)
    except PollwatchError as error:
        failures.append(str(error))
    for failure in failures:
        log.warning("Poll feed not refreshed; the stored polls stay. %s", failure)
    if race.polls.feeds:
        with store.write() as db:
            set_state(db, "poll_feed_failures", failures)
    return failures


def today() -> date:
    return datetime.now(UTC).date()


def _add(race: Race, store: Store, files: Sequence[PollFile]) -> Imported:
    merges: list[Merged] = []

    def merged(questions: list[Question]) -> list[Question]:
        merges.clear()
        for file in files:
            merges.append(merge(questions, file.questions))
            questions = merges[-1].questions
        return questions

    truth = revise(race, store, merged)
    for file in files:
        for message in file.notes + file.faults:
            log.warning("%s", message)
        if file.rows_set_aside:
            rows = f"{file.rows_set_aside:,} row{'s' * (file.rows_set_aside > 1)}"
            log.warning("%s: %s set aside. Fix and import again to use them.", file.name, rows)
    if cause := why_unused(truth.polls):
        log.warning("%s", cause)
    return Imported(
        sum(m.added for m in merges),
        sum(m.corrected for m in merges),
        sum(m.unchanged for m in merges),
        truth,
    )

"""Asking the sources that can go back for gaps and low days. Repeated posts count once."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from threading import Event

from pollwatch.errors import PollwatchError
from pollwatch.features.coverage import Claim, Membership
from pollwatch.progress import progress
from pollwatch.race import Race
from pollwatch.store.collection import add_attempts, read_attempts
from pollwatch.store.coverage import read_claims
from pollwatch.store.db import Store
from pollwatch.stream.gaps import LONGEST_GAP, Hole, Survey, find_holes, outside, usual_around
from pollwatch.stream.schedule import Job
from pollwatch.stream.sources.base import (
    Archive,
    Ask,
    Clock,
    Deliver,
    Refused,
    Source,
    Stopped,
    pause,
)
from pollwatch.times import DAY, END_OF_TIME, HOUR, MINUTE, Span, ceil, floor, iso, without

log = logging.getLogger(__name__)

ATTEMPTS = 3
RETRY_SECONDS = 1.0
_WAITS = (0, 3 * HOUR, DAY)  # Before each automatic attempt.
_ASKS_AT_ONCE = 10  # In one automatic round, so that a scraper is not flooded.


@dataclass(frozen=True)
class _Answer:
    posts: int
    claims: tuple[Claim, ...]
    error: str | None = None
    refused: bool = False  # No other ask would fare better.


class Backfill:
    """Fills the holes that `survey` shows, and hands what it gets to `deliver`."""

    def __init__(
        self,
        race: Race,
        sources: Sequence[Source],
        store: Store,
        survey: Callable[[], Survey],
        deliver: Deliver,
    ) -> None:
        self.archives = [source for source in sources if isinstance(source, Archive)]
        self._race, self._store, self._survey, self._deliver = race, store, survey, deliver

    def run(
        self, now: int, stop: Event, since: int | None = None, until: int = END_OF_TIME
    ) -> list[str]:
        """Ask for every hole now, a few times if need be. Returns what went wrong."""
        if not self.archives:
            return ['No source can go back. Add one of kind "command" or "x" to race.toml.']
        survey = self._survey()
        holes = self._holes(survey, since, min(now, until))
        errors: dict[str, str] = {}
        try:
            for source in self.archives:
                groups = self._plan(source, holes, survey.members, now)
                with progress(f"Asking {source.name}", len(groups)) as advance:
                    for group in groups:
                        answer = self._insist(source, group, survey, stop)
                        if answer.error:
                            errors[source.name] = f"Source {source.name}: {answer.error}"
                        if answer.refused:
                            break
                        advance(1)
        except Stopped:
            return [*errors.values(), "Stopped early. What had come is kept."]
        return list(errors.values())

    def jobs(self, clock: Clock = time.time) -> list[Job]:
        """The job that backfills while a monitor runs, if any source can go back."""
        job = Job("backfill", 15 * MINUTE, lambda stop: self.run_due(int(clock()), stop))
        return [job] if self.archives else []

    def run_due(self, now: int, stop: Event) -> None:
        """Ask once for each day that has attempts left and has waited long enough."""
        survey = self._survey()
        holes = self._holes(survey, None, now)
        for source in (archive for archive in self.archives if not archive.failing):
            with self._store.read() as db:
                attempts = read_attempts(db, source.name)
            # Nobody has asked to pay for the time before the source was added.
            allowed = _while_member(holes, source.name, survey.members) if source.paid else holes
            groups = self._plan(source, allowed, survey.members, now)
            due = [g for g in groups if any(_is_due(attempts.get(d), now) for d in _days(g))]
            for group in due[:_ASKS_AT_ONCE]:
                answer = self._ask(source, group, survey, stop)
                _log_answer(source.name, group, answer)
                if answer.refused:
                    break
                with self._store.write() as db:
                    add_attempts(db, source.name, _days(group), now)

    def _holes(self, survey: Survey, since: int | None, until: int) -> list[Hole]:
        holes = find_holes(survey, self._race.names, since, until)
        return [hole for hole in holes if since is not None or hole.end - hole.start <= LONGEST_GAP]

    def _plan(
        self, source: Archive, holes: list[Hole], members: Sequence[Membership], now: int
    ) -> list[list[Hole]]:
        """The holes that a source can fill, grouped into asks, newest first."""
        # Its posts are on another scale than those of a mix of sources that it was no part of.
        own = _spans_of(source.name, members)
        barred = [(0, ceil(source.earliest(now), HOUR))]
        for member in members:
            barred += without((member.start, member.end or END_OF_TIME), own)
        holes = [part for hole in holes for part in outside(hole, barred)]
        with self._store.read() as db:
            claimed = read_claims(db, 0, now).get(source.name, [])
        holes = _unclaimed([h for h in holes if not h.low], claimed) + [
            hole for hole in holes if hole.low and not source.paid
        ]
        groups, size = defaultdict(list), source.longest_ask
        for hole in holes:
            for start in range(floor(hole.start, size), hole.end, size):
                part = replace(hole, start=max(hole.start, start), end=min(hole.end, start + size))
                # What is paid for is asked for exactly, and not together with the time around it.
                groups[(part.start, part.end) if source.paid else (start, 0)].append(part)
        return [groups[key] for key in sorted(groups, reverse=True)]

    def _insist(self, source: Archive, holes: list[Hole], survey: Survey, stop: Event) -> _Answer:
        answer = self._ask(source, holes, survey, stop)
        for attempt in range(1, ATTEMPTS):
            if answer.refused or not (holes := _unclaimed(holes, answer.claims)):
                break
            pause(stop, RETRY_SECONDS * attempt if answer.error else 0)
            before, answer = answer, self._ask(source, holes, survey, stop)
            if answer.posts == before.posts and not answer.error:  # It has no more to give.
                break
        return answer

    def _ask(self, source: Archive, holes: list[Hole], survey: Survey, stop: Event) -> _Answer:
        start, end = _hull(holes)
        wanted = {hole.candidate for hole in holes}
        names = tuple(name for name in self._race.names if name in wanted)
        ask = Ask(names, start, end, usual_around(survey, start))
        posts, claims = 0, list[Claim]()
        try:
            with closing(source.fetch(ask, stop)) as batches:
                for batch in batches:
                    self._deliver(batch)
                    posts += batch.posts.height
                    claims += batch.receipt.claims
        except PollwatchError as failure:
            return _Answer(posts, tuple(claims), str(failure), isinstance(failure, Refused))
        return _Answer(posts, tuple(claims))


def _unclaimed(holes: Iterable[Hole], claims: Sequence[Claim]) -> list[Hole]:
    spans = defaultdict(list)
    for claim in claims:
        spans[claim.candidate].append((claim.start, claim.end))
    parts = [part for hole in holes for part in outside(hole, spans[hole.candidate])]
    return [replace(p, start=floor(p.start, HOUR), end=ceil(p.end, HOUR)) for p in parts]


def _while_member(holes: list[Hole], source: str, members: Sequence[Membership]) -> list[Hole]:
    absent = without((0, END_OF_TIME), _spans_of(source, members))
    return [part for hole in holes for part in outside(hole, absent)]


def _spans_of(source: str, members: Sequence[Membership]) -> list[Span]:
    return [(m.start, m.end or END_OF_TIME) for m in members if m.source == source]


def _hull(holes: list[Hole]) -> Span:
    return min(hole.start for hole in holes), max(hole.end for hole in holes)


def _days(holes: list[Hole]) -> range:
    start, end = _hull(holes)
    return range(floor(start, DAY), end, DAY)


def _is_due(attempt: tuple[int, int] | None, now: int) -> bool:
    tries, last = attempt or (0, 0)
    return tries < ATTEMPTS and now - last >= _WAITS[tries]


def _log_answer(source: str, holes: list[Hole], answer: _Answer) -> None:
    outcome = "some of it is still a gap." if _unclaimed(holes, answer.claims) else "it is covered."
    log.info(
        "Backfill of %s to %s: %s sent %d posts; %s",
        *map(iso, _hull(holes)),
        source,
        answer.posts,
        answer.error or outcome,
    )

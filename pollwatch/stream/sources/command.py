"""Any scraper as a source: it is run for each candidate and interval, and prints posts."""

import re
import shutil
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import numpy as np
import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.features.coverage import Claim
from pollwatch.inputs.posts import Report, read_stream
from pollwatch.race import Candidate, Race
from pollwatch.race.sources import CommandSettings
from pollwatch.store.collection import add_tallies, read_rates
from pollwatch.store.db import Store, get_state, set_state
from pollwatch.store.sources import SourceState
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.sources.base import Ask, Batches, Clock, with_deletions
from pollwatch.stream.sources.belief import Times, believe, usual_rates
from pollwatch.stream.sources.polling import intervals
from pollwatch.stream.sources.process import run_scraper
from pollwatch.stream.sources.queries import any_alias
from pollwatch.times import DAY, HOUR, MINUTE, ceil, date_of, floor, iso

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass
class _Answers:
    times: dict[str, Times] = field(default_factory=dict)  # Of the candidates whose run worked.
    error: str | None = None


class Command:
    paid = False
    longest_ask = DAY

    def __init__(self, settings: CommandSettings, race: Race, store: Store, clock: Clock) -> None:
        self.name = settings.name
        self._settings, self._race, self._store, self._clock = settings, race, store, clock
        self._last_posts = f"last_posts:{self.name}"
        self.failing = False
        self._stuck: tuple[int, float] | None = None  # An interval's start, and its first failure.
        program = settings.argv[0]
        if not shutil.which(race.folder.absolute() / program if "/" in program else program):
            raise PollwatchError(
                f'{race.folder / "race.toml"}: source {self.name} runs "{program}", which is not '
                "a program that can be run. Install it, or give its path in argv."
            )

    def earliest(self, now: int) -> int:
        return 0

    def fetch(self, ask: Ask, stop: Event) -> Batches:
        answers = yield from self._scrape(ask, Receipt(self.name, live=False), stop)
        yield Batch(Receipt(self.name, tuple(believe(ask, answers.times)), live=False))
        if answers.error:
            raise PollwatchError(answers.error)

    def follow(self, state: SourceState, stop: Event) -> Batches:
        error, every = state.error, self._settings.every_minutes * MINUTE
        for interval in intervals(state, every, stop, self._clock):
            if interval:
                error = yield from self._collect(*interval, error, stop)
            else:
                yield Batch(Receipt(self.name, error=error))

    def _collect(
        self, start: int, end: int, error: str | None, stop: Event
    ) -> Generator[Batch, None, str | None]:
        """Scrape one interval. What failed or is not believed is a gap, and left to backfill."""
        with self._store.read() as db:
            usual = usual_rates(read_rates(db, self.name))
            earlier = get_state(db, self._last_posts, {})
        # Until its first post nothing was believed, so the hour in progress is asked for again.
        ask = Ask(tuple(self._race.names), start if earlier else floor(start, HOUR), end, usual)
        answers = yield from self._scrape(ask, Receipt(self.name, error=error), stop)
        if not answers.times and self._is_worth_retrying(start):
            self.failing = True
            raise PollwatchError(answers.error)
        claims = believe(ask, answers.times, earlier)
        latest = earlier | {name: int(t.max()) for name, t in answers.times.items() if len(t)}
        error = answers.error or _doubt(ask, claims, latest)
        self.failing = not answers.times or bool(latest and not answers.error and error)
        yield Batch(Receipt(self.name, tuple(claims), reached=end, cursor=str(end), error=error))
        with self._store.write() as db:
            set_state(db, self._last_posts, latest)
            for name, times in answers.times.items():
                own = [claim for claim in claims if claim.candidate == name]
                add_tallies(db, self.name, name, _tally(own, times))
        return error

    def _is_worth_retrying(self, start: int) -> bool:
        """For an hour. After that, one interval that always fails would block all later ones."""
        if not self._stuck or self._stuck[0] != start:
            self._stuck = start, self._clock()
        return self._clock() - self._stuck[1] < HOUR

    def _scrape(self, ask: Ask, receipt: Receipt, stop: Event) -> Generator[Batch, None, _Answers]:
        """Yield each candidate's posts. Candidates with the same arguments share one run."""
        runs: dict[tuple[str, ...], list[str]] = {}
        answers = _Answers()
        with tempfile.TemporaryDirectory(prefix="pollwatch-") as scratch:
            for candidate in self._race.candidates:
                if candidate.name in ask.candidates:
                    argv = arguments(self._settings.argv, candidate, ask, Path(scratch, "posts"))
                    runs.setdefault(argv, []).append(candidate.name)
            for argv, names in runs.items():
                times, report = [np.empty(0, np.int64)], Report()
                try:
                    for posts in self._run(argv, Path(scratch), report, stop):
                        # A stray post would make an hour that nobody covered look partly covered.
                        asked = posts.filter(pl.col("time").is_between(ask.start, ask.end, "left"))
                        times.append(asked["time"].to_numpy())
                        yield Batch(receipt, asked)
                except PollwatchError as error:
                    answers.error = str(error)
                else:
                    answers.times |= dict.fromkeys(names, np.concatenate(times))
                    yield Batch(with_deletions(receipt, report))
        return answers

    def _run(
        self, argv: tuple[str, ...], scratch: Path, report: Report, stop: Event
    ) -> Iterator[pl.DataFrame]:
        printed, written = scratch / "printed", scratch / "posts"
        written.unlink(missing_ok=True)
        run_scraper(argv, self._race.folder, printed, self._settings.timeout_seconds, stop)
        output = written if any("{output}" in part for part in self._settings.argv) else printed
        if output.exists():  # twint writes no file when it finds nothing.
            with output.open("rb") as file:
                yield from read_stream(file, f"The output of {argv[0]}", self._race.posts, report)


def arguments(
    argv: tuple[str, ...], candidate: Candidate, ask: Ask, output: Path
) -> tuple[str, ...]:
    """Fill in the placeholders in one pass, so that braces in an alias stay text."""
    values = {
        "query": any_alias(candidate),
        "candidate": candidate.name,
        "since": iso(ask.start),
        "until": iso(ask.end),
        "since_unix": ask.start,
        "until_unix": ask.end,
        "since_date": date_of(ask.start),
        "until_date": date_of(ceil(ask.end, DAY)),
        "output": output,
    }
    return tuple(_PLACEHOLDER.sub(lambda m: str(values.get(m[1], m[0])), part) for part in argv)


def _doubt(ask: Ask, claims: list[Claim], latest: dict[str, int]) -> str | None:
    """Why the scraper seems down, though it exits with 0."""
    if not latest:
        return "the scraper has printed no post yet." if ask.end % HOUR == 0 else None
    if any(claim.end == ask.end for claim in claims):
        return None
    return f"the scraper has printed no post after {iso(max(latest.values()))}, which is unusual."


def _tally(claims: list[Claim], times: Times) -> Iterator[tuple[int, int, int]]:
    for claim in claims:
        for hour in range(floor(claim.start, HOUR), claim.end, HOUR):
            start, end = max(hour, claim.start), min(hour + HOUR, claim.end)
            yield hour, int(((times >= start) & (times < end)).sum()), end - start

"""X as a source: recent search, or only its hourly counts, which cost far less."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from threading import Event, Lock

import msgspec

from pollwatch.errors import PollwatchError
from pollwatch.features.coverage import Claim
from pollwatch.inputs.posts import Report, read_records
from pollwatch.race import Candidate, Race
from pollwatch.race.sources import XSettings
from pollwatch.store.coverage import add_claims, read_claims
from pollwatch.store.db import Store
from pollwatch.store.sources import SourceState
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.sources.base import Ask, Batches, Clock, pause
from pollwatch.stream.sources.polling import SETTLE_SECONDS, intervals
from pollwatch.stream.sources.queries import any_alias, term
from pollwatch.stream.sources.x_api import Api, Page, describe
from pollwatch.times import DAY, HOUR, floor, iso, without

log = logging.getLogger(__name__)

MAX_QUERY = 512
_RECENT = 7 * DAY - HOUR  # An hour is kept in hand, because paging takes time.
_FIRST_POST = 1_142_985_600  # March 2006.
# No expansions: X would bill the posts that they bring.
_FIELDS = "created_at,author_id,lang,referenced_tweets,note_tweet"
# Errors about one post or account, after which the rest of a page is whole.
_HARMLESS = ("resource-not-found", "not-authorized-for-resource", "resource-unavailable")


class _Count(msgspec.Struct):
    start: datetime
    end: datetime
    tweet_count: int


class X:
    paid = True
    failing = False  # Its cursor waits out an outage, so that leaves backfill nothing to do.

    def __init__(self, settings: XSettings, race: Race, store: Store, clock: Clock) -> None:
        self.name = settings.name
        self._settings, self._store, self._clock = settings, store, clock
        self._counting = settings.mode == "counts"
        self.longest_ask = 30 * DAY if self._counting else DAY
        self._queries = {c.name: query_for(c, settings, race) for c in race.candidates}
        if self._counting and race.step == "day":
            raise PollwatchError(
                f"{race.folder / 'race.toml'}: X's counts are by the hour. Remove `step`."
            )
        self._api = Api(settings, store, clock)
        self._asking = Lock()  # Or backfill could buy the posts that `follow` is buying.

    def earliest(self, now: int) -> int:
        return _FIRST_POST if self._counting else now - _RECENT

    def fetch(self, ask: Ask, stop: Event) -> Batches:
        with self._asking:
            yield from self._collect(ask, Receipt(self.name, live=False), stop)

    def follow(self, state: SourceState, stop: Event) -> Batches:
        grain, error = HOUR if self._counting else 1, state.error
        for interval in intervals(state, self._settings.pause_seconds, stop, self._clock, grain):
            if interval:
                ask = Ask(tuple(self._queries), *interval)
                with self._asking:
                    yield from self._collect(ask, Receipt(self.name, error=error), stop)
                yield Batch(Receipt(self.name, reached=ask.end, cursor=str(ask.end)))
                error = None
            else:
                yield Batch(Receipt(self.name, error=error))

    def _collect(self, ask: Ask, receipt: Receipt, stop: Event) -> Batches:
        """Ask for what no earlier page has covered, so that a restart pays for nothing twice."""
        now = int(self._clock())
        whole = max(ask.start, self.earliest(now)), min(ask.end, now - SETTLE_SECONDS)
        read = self._count if self._counting else self._search
        with self._store.read() as db:
            claimed = read_claims(db, *whole).get(self.name, [])
        for name in ask.candidates:
            covered = [(claim.start, claim.end) for claim in claimed if claim.candidate == name]
            for start, end in without(whole, covered):
                for batch in read(Claim(start, end, name), self._queries[name], receipt, stop):
                    yield batch
                    with self._store.write() as db:
                        add_claims(db, self.name, batch.receipt.claims)

    def _search(self, span: Claim, query: str, receipt: Receipt, stop: Event) -> Iterator[Batch]:
        """Pages come newest first, so each covers the time back to its oldest post."""
        parameters = _parameters(query, span.start, span.end) | {"tweet.fields": _FIELDS}
        end: int | None = span.end
        for page, last in self._pages(self._api.search, parameters, stop):
            report = Report()
            posts = read_records(page.get("data") or [], f"A page from {self.name}", report)
            for warning in report.warnings():
                log.warning("%s", warning)
            times, claims = posts["time"].to_list(), []
            if not self._is_whole(page) or report.set_aside:
                end = None  # Nothing is sure again until the newest post of a whole page.
            elif times or last:
                end = end or max(times, default=span.start)
                start = span.start if last else min(min(times) + 1, end)
                claims, end = [Claim(start, end, span.candidate)], start
            yield Batch(msgspec.structs.replace(receipt, claims=tuple(claims)), posts)

    def _count(self, span: Claim, query: str, receipt: Receipt, stop: Event) -> Iterator[Batch]:
        start, end = floor(span.start, HOUR), floor(span.end, HOUR)
        if start == end:
            return
        request = partial(self._api.counts, start >= self._clock() - _RECENT)
        parameters = _parameters(query, start, end) | {"granularity": "hour"}
        for page, _ in self._pages(request, parameters, stop):
            hours = _whole_hours(page) if self._is_whole(page) else {}
            name = span.candidate or ""
            claims = tuple(Claim(hour, hour + HOUR, name) for hour in hours)
            counts = tuple((hour, name, posts) for hour, posts in hours.items())
            yield Batch(msgspec.structs.replace(receipt, claims=claims), counts=counts)

    def _pages(
        self,
        request: Callable[[dict[str, str], Event], Page],
        parameters: dict[str, str],
        stop: Event,
    ) -> Iterator[tuple[Page, bool]]:
        """Each page, and whether it is the last. A page can be empty and still have a next."""
        tokens: list[str] = []
        while True:
            pause(stop, 0)
            page = request(parameters | ({"next_token": tokens[-1]} if tokens else {}), stop)
            if not isinstance(page.get("meta"), dict):
                raise PollwatchError(f"X answered with an error: {describe(page)}.")
            token = page["meta"].get("next_token")
            if token in tokens:
                raise PollwatchError("X sent the same page twice.")
            yield page, not token
            if not token:
                return
            tokens.append(token)

    def _is_whole(self, page: Page) -> bool:
        errors = [
            error
            for error in page.get("errors") or ()
            if not (isinstance(error, dict) and str(error.get("type")).endswith(_HARMLESS))
        ]
        if errors:
            cause = describe({"errors": errors})
            log.warning("Source %s: a page is incomplete, so it is a gap: %s.", self.name, cause)
        return not errors


def query_for(candidate: Candidate, settings: XSettings, race: Race) -> str:
    # Search leaves the excluded phrases to our own matching, which keeps a post that has both.
    excluded = candidate.exclude if settings.mode == "counts" else ()
    parts = [f"({any_alias(candidate)})", *(f"-{term(phrase)}" for phrase in excluded)]
    query = " ".join(filter(None, [*parts, settings.operators]))
    if len(query) > MAX_QUERY:
        raise PollwatchError(
            f"{race.folder / 'race.toml'}: the X query for {candidate.name} has {len(query)} "
            f"characters, and X allows {MAX_QUERY}. Remove some aliases."
        )
    return query


def _parameters(query: str, start: int, end: int) -> dict[str, str]:
    return {"query": query, "start_time": iso(start), "end_time": iso(end)}


def _whole_hours(page: Page) -> dict[int, int]:
    try:
        rows = msgspec.convert(page.get("data") or [], list[_Count])
    except msgspec.ValidationError as error:
        raise PollwatchError(f"X's counts are not laid out as expected: {error}.") from None
    spans = ((int(row.start.timestamp()), int(row.end.timestamp()), row) for row in rows)
    return {start: row.tweet_count for start, end, row in spans if end - start == HOUR}

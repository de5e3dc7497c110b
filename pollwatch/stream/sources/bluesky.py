"""Bluesky, through Jetstream: every public post, with no key. Matching is left to the engine."""

import logging
import threading
import time
from contextlib import closing, suppress
from itertools import compress, cycle
from typing import Any
from urllib.parse import urlsplit

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.errors import PollwatchError
from pollwatch.features.coverage import Claim
from pollwatch.inputs.posts.fields import languages
from pollwatch.inputs.posts.jetstream import MICROSECONDS, POSTS_COLLECTION, Event, post_columns
from pollwatch.inputs.posts.report import FileReport
from pollwatch.race.sources import BlueskySettings
from pollwatch.store.sources import SourceState
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.sources.base import Batches, Clock
from pollwatch.stream.sources.frames import read_frames
from pollwatch.tables import POSTS
from pollwatch.times import HOUR, MINUTE, floor, iso

log = logging.getLogger(__name__)

BATCH_SECONDS = 1.0
_OVERLAP = 5  # Seconds asked for again, since the hosts' clocks differ a little.
_LONGEST_LULL = 10 * MINUTE  # The whole network is never silent for longer.
_RECENT_POSTS = 1_000_000  # About five hours of Bluesky.

_decode = msgspec.json.Decoder(Event).decode


class Bluesky:
    def __init__(self, settings: BlueskySettings, clock: Clock) -> None:
        self.name = settings.name
        self._settings, self._clock = settings, clock
        self._hosts = cycle(settings.hosts)
        self._recent = _Recent()

    def follow(self, state: SourceState, stop: threading.Event) -> Batches:
        """Follow one host until it fails. The next call takes the next host."""
        host = next(self._hosts)
        start = floor(int(self._clock()), HOUR) - self._settings.rewind_hours * HOUR
        position = _Position(state.cursor, start)
        query = f"wantedCollections={POSTS_COLLECTION}&cursor={position.asked * MICROSECONDS}"
        url = f"{host}{'&' if '?' in host else '?'}{query}"
        error, heard = state.error, time.monotonic()
        try:
            with closing(read_frames(url, BATCH_SECONDS)) as arrivals:
                for frames in arrivals:
                    events, times = self._events(frames)
                    if events:
                        yield from self._batch(events, times, position)
                        error, heard = None, time.monotonic()
                    elif time.monotonic() - heard > self._settings.silence_seconds:
                        raise ConnectionError("the stream went silent")
                    else:
                        yield Batch(Receipt(self.name, error=error))
                    if stop.is_set():
                        return
        except ConnectionError as cause:
            raise PollwatchError(f"{urlsplit(host).hostname}: {cause}.") from None

    def _events(self, frames: list[bytes]) -> tuple[list[Event], NDArray[np.int64]]:
        """The sound events, and their times in seconds."""
        try:
            events = list(map(_decode, frames))
        except (ValueError, RecursionError):
            events = list(filter(None, map(_decode_or_skip, frames)))
        times = np.array([event.time_us for event in events], np.int64) // MICROSECONDS
        # One impossible time would carry the cursor past every real event.
        if not (possible := times < self._clock() + HOUR).all():
            events, times = list(compress(events, possible)), times[possible]
        if broken := len(frames) - len(events):
            log.warning("Source %s: set aside %d malformed or future events.", self.name, broken)
        return events, times

    def _batch(
        self, events: list[Event], times: NDArray[np.int64], position: "_Position"
    ) -> Batches:
        report = FileReport(self.name)
        posts = _table(post_columns(events, report))
        keys = posts["id"].hash()
        new = keys.is_first_distinct().to_numpy() & ~self._recent.holds(keys.to_numpy())
        claims, gaps = position.advance(times)
        for start, end in gaps:
            log.warning("Source %s skipped %s to %s: a gap.", self.name, iso(start), iso(end))
        receipt = Receipt(
            self.name,
            tuple(claims),
            reached=position.reached,
            cursor=str(position.reached * MICROSECONDS),
            deleted_posts=tuple(report.deleted_ids),
            deleted_authors=tuple(report.deleted_authors),
        )
        yield Batch(receipt, posts if new.all() else posts.filter(new))
        self._recent.add(keys.to_numpy()[new])


def _decode_or_skip(frame: bytes) -> Event | None:
    with suppress(ValueError, RecursionError):
        return _decode(frame)
    return None


def _table(columns: dict[str, list[Any]]) -> pl.DataFrame:
    posts = pl.DataFrame([pl.Series(name, cells, POSTS[name]) for name, cells in columns.items()])
    lang = languages({"lang": [posts["lang"]]}, posts.height)
    return posts.with_columns(lang=lang, repost=False).select(POSTS.names())


class _Position:
    """How far one connection has come, and which of that time it really covered."""

    def __init__(self, cursor: str | None, start: int) -> None:
        resumed = (cursor or "").isdecimal()
        self.reached = int(cursor or 0) // MICROSECONDS if resumed else start
        self.asked = self.reached - _OVERLAP * resumed
        # Jetstream moves an old cursor forward silently. If it did not, the overlap comes first.
        self._first_lull = _OVERLAP if resumed else _LONGEST_LULL

    def advance(self, times: NDArray[np.int64]) -> tuple[list[Claim], list[tuple[int, int]]]:
        """The claims and gaps up to the newest of these events. A replay moves nothing."""
        reached = np.maximum.accumulate(np.append(self.reached, times))
        steps = np.diff(reached)
        skipped = steps > _LONGEST_LULL
        skipped[0] = steps[0] > self._first_lull
        gaps = [(int(reached[at]), int(reached[at + 1])) for at in np.flatnonzero(skipped)]
        edges = [self.reached, *(edge for gap in gaps for edge in gap), int(reached[-1])]
        self.reached, self._first_lull = edges[-1], _LONGEST_LULL
        return [Claim(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b], gaps


class _Recent:
    """The hashes of the latest posts, in bounded memory.

    The store drops repeats within an hour. A host that replays posts under new times would move
    them to another hour, where they would count again.
    """

    def __init__(self) -> None:
        self._older = self._newer = np.zeros(1, np.uint64)

    def holds(self, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
        found = [
            known[np.searchsorted(known, keys) % len(known)] == keys
            for known in (self._older, self._newer)
        ]
        return np.asarray(found[0] | found[1])

    def add(self, keys: NDArray[np.uint64]) -> None:
        if len(self._newer) >= _RECENT_POSTS // 2:
            self._older, self._newer = self._newer, np.zeros(1, np.uint64)
        keys = np.sort(keys)
        self._newer = np.insert(self._newer, np.searchsorted(self._newer, keys), keys)

"""Joining a stream's batches, which come every second, so that the journal stays short."""

import time

import polars as pl
from msgspec.structs import replace

from pollwatch.stream.batch import Batch
from pollwatch.stream.sources.base import Clock, Deliver

_ENOUGH_POSTS = 5_000


class Pool:
    """For a source that resumes from its cursor alone, and so repeats what a crash loses."""

    def __init__(self, deliver: Deliver, seconds: float, clock: Clock = time.monotonic) -> None:
        self._deliver, self._seconds, self._clock = deliver, seconds, clock
        self._held: list[Batch] = []
        self._due = clock()
        self._error: str | None = None

    def __call__(self, batch: Batch) -> None:
        batches = [*self._held, batch]
        full = sum(each.posts.height for each in batches) >= _ENOUGH_POSTS
        if full or self._clock() >= self._due or batch.receipt.error != self._error:
            self._deliver(_joined(batches))
            batches, self._due, self._error = [], self._clock() + self._seconds, batch.receipt.error
        self._held = batches


def _joined(batches: list[Batch]) -> Batch:
    receipts = [batch.receipt for batch in batches]
    every = {
        name: tuple(item for receipt in receipts for item in getattr(receipt, name))
        for name in ("claims", "deleted_posts", "deleted_authors")
    }
    latest = {
        name: value
        for receipt in receipts
        for name in ("reached", "cursor")
        if (value := getattr(receipt, name)) is not None
    }
    return Batch(replace(receipts[-1], **every, **latest), pl.concat(b.posts for b in batches))

"""Sending batches to the `posts` topic."""

import secrets
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec
import numpy as np
import polars as pl

from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.stack.columns import pack_posts
from pollwatch.stream.stack.records import Posted, Stamp, encode
from pollwatch.stream.stack.topics import Topic
from pollwatch.times import HOUR, Span, hull

_RAW_BYTES = 1_000_000  # Of posts in a record; real text packs to under half.
_SPANS_KEPT = 4


class Parcel(msgspec.Struct, frozen=True):
    """As much of a batch as goes in one record."""

    receipt: Receipt
    posts: bytes
    span: Span | None
    counts: tuple[tuple[int, str, int], ...] = ()


@dataclass
class _Stream:
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    number: int = 0
    earlier: tuple[Span | None, ...] = ()

    def note(self, span: Span | None) -> None:
        self.number += 1
        self.earlier += (span,)
        if len(self.earlier) > _SPANS_KEPT:
            self.earlier = (hull(*self.earlier[:2]), *self.earlier[2:])


class Sender:
    """Sends one record at a time, round the partitions. Any number of threads may share it."""

    def __init__(self, posts: Topic) -> None:
        self._posts = posts
        self._lock = threading.Lock()
        self._streams: dict[tuple[str, bool], _Stream] = {}
        self._after = [0] * posts.partitions
        self._turn = 0
        # An empty batch on every partition puts all that we send after all that was sent before.
        for _ in range(posts.partitions):
            self.deliver(Batch(Receipt(live=False)))

    def deliver(self, batch: Batch) -> None:
        """Returns once Kafka has the batch."""
        for parcel in parcels(batch):
            self.send(parcel)

    def send(self, parcel: Parcel) -> None:
        key = parcel.receipt.source, parcel.receipt.live
        with self._lock:
            # After a failure the source repeats itself, in a new stream that has no hole.
            stream = self._streams.pop(key, None) or _Stream()
            now = int(time.time())
            stamp = Stamp(stream.name, stream.number, now, tuple(self._after), stream.earlier)
            record = encode(Posted(stamp, parcel.receipt, parcel.posts, parcel.counts))
            partition = self._turn % self._posts.partitions
            self._after[partition] = self._posts.send(record, partition)
            self._turn += 1
            stream.note(parcel.span)
            self._streams[key] = stream


def parcels(batch: Batch) -> Iterator[Parcel]:
    """A batch in pieces that suit a record. The last has its receipt and counts."""
    receipt = batch.receipt
    plain = Receipt(
        receipt.source, error=receipt.error, inferred=receipt.inferred, live=receipt.live
    )
    *pieces, last = _slices(batch.posts)
    for posts in pieces:
        yield Parcel(plain, pack_posts(posts), _span(posts))
    span = hull(_span(last), *((hour, hour + HOUR) for hour, _, _ in batch.counts))
    yield Parcel(receipt, pack_posts(last), span, batch.counts)


def _slices(posts: pl.DataFrame) -> list[pl.DataFrame]:
    size = pl.sum_horizontal(pl.col("id", "text", "author").str.len_bytes()).cast(pl.Int64) + 24
    if posts.select(size.sum()).item() <= _RAW_BYTES:
        return [posts]
    posts = posts.sort("time", maintain_order=True)  # So that a record touches few hours.
    ends = posts.select(size.cum_sum()).to_series().to_numpy()
    starts = np.flatnonzero(np.diff(ends // _RAW_BYTES, prepend=-1)).tolist()
    return [posts[a:b] for a, b in zip(starts, [*starts[1:], posts.height], strict=True)]


def _span(posts: pl.DataFrame) -> Span | None:
    times = posts["time"].to_numpy()
    return (int(times.min()), int(times.max()) + 1) if len(times) else None

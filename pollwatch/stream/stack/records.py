"""What the topics hold. A record is `PW`, a version byte, and one of these as MessagePack."""

from typing import Any, TypeVar

import msgspec

from pollwatch.errors import PollwatchError
from pollwatch.race.polls import Method
from pollwatch.stream.batch import Batch, Mentions, Receipt
from pollwatch.stream.stack.columns import LAST_TIME, Columns, unpack_posts, unsqueeze
from pollwatch.times import HOUR, Span

VERSION = 1
_MAGIC = b"PW"

T = TypeVar("T")


class BadRecord(PollwatchError):
    """A record that can never be used."""


class NewerRecord(BadRecord):
    """A record that a later version could use."""


class Stamp(msgspec.Struct, frozen=True):
    """A batch's place among those that its collector sent."""

    stream: str  # One source, in one run of a collector.
    number: int  # Counts the stream's batches from 0, so that a lost one shows.
    sent: int
    # For each partition of `posts`, the offset that follows all that was sent before this batch.
    after: tuple[int, ...]
    # When the posts of the stream's last few batches were made; the first stands for all before.
    earlier: tuple[Span | None, ...] = ()


class Posted(msgspec.Struct, frozen=True, tag=True):
    """On `posts`: a batch as its source gave it."""

    stamp: Stamp
    receipt: Receipt
    posts: bytes  # From columns.pack_posts.
    counts: tuple[tuple[int, str, int], ...] = ()


class Enriched(msgspec.Struct, frozen=True, tag=True):
    """On `mentions`: one for every record of `posts`, so that the window agent can count them."""

    partition: int
    offset: int
    batch: tuple[Stamp, Mentions] | None = None  # None where the record held no usable batch.


class Fit(msgspec.Struct, frozen=True):
    method: Method
    average: Columns
    polls: Columns
    house_effects: Columns


class Published(msgspec.Struct, frozen=True, tag=True):
    """On `mentions`: what the offline job has made since it last published."""

    fit: bytes | None = None  # A Fit, squeezed.
    model: bytes | None = None  # From store.models.pack_model.
    backtest: dict[str, Any] | None = None


Logged = Enriched | Published
Rows = dict[str, list[dict[str, Any]]]  # By table.


class Entry(msgspec.Struct, frozen=True, tag=True):
    """On `journal`: one transaction of the window agent."""

    position: int  # The next offset of `mentions`.
    taken: list[tuple[int, Logged]]  # The records that it stored, by offset, without their text.
    issued: bytes  # The Rows that the monitor then wrote, squeezed.


def encode(record: Posted | Logged | Entry) -> bytes:
    return _MAGIC + bytes([VERSION]) + msgspec.msgpack.encode(record)


def decode_batch(value: bytes) -> tuple[Stamp, Batch]:
    posted: Posted = _decode(value, Posted)
    try:
        _check_times(posted)
        return posted.stamp, Batch(posted.receipt, unpack_posts(posted.posts), posted.counts)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _damaged(error) from None


def decode_logged(value: bytes) -> Logged:
    record: Logged = _decode(value, Logged)
    return record


def decode_entry(value: bytes) -> Entry:
    entry: Entry = _decode(value, Entry)
    return entry


def unsqueezed(packed: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(unsqueeze(packed), type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _damaged(error) from None


def _decode(value: bytes, kind: Any) -> Any:
    if len(value) < 3 or value[:2] != _MAGIC or not value[2]:
        raise BadRecord("it is not a pollwatch record. Send posts with `pollwatch collect`.")
    if value[2] > VERSION:
        raise NewerRecord(
            f"the record's version is {value[2]}, and this pollwatch reads {VERSION}. "
            "Upgrade the workers."
        )
    try:
        return msgspec.msgpack.decode(memoryview(value)[3:], type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _damaged(error) from None


def _check_times(posted: Posted) -> None:
    """The store walks through every hour of a span."""
    receipt, stamp = posted.receipt, posted.stamp
    spans = [receipt.played, *stamp.earlier, *((c.start, c.end) for c in receipt.claims)]
    times = [time for span in spans for time in span or ()] + [row[0] for row in posted.counts]
    if not all(
        0 <= time <= LAST_TIME + HOUR for time in (*times, receipt.reached or 0, stamp.sent)
    ):
        raise ValueError("a time is out of range")


def _damaged(error: Exception) -> BadRecord:
    return BadRecord(
        f"the record is damaged ({' '.join(str(error).split())[:200]}). Send its posts again."
    )

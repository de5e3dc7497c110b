"""Storing the records of `mentions`, which arrive out of order, repeated or not at all.

Posts are stored as they come. A receipt waits until every partition of `posts` has been heard
from as far as it had got when the batch was sent. What is missing by then is lost for good, so no
timeout is needed, and the same records always give the same store.
"""

import logging
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from pollwatch.features.coverage import Claim
from pollwatch.race import Race
from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.store.timeline import mark_dirty
from pollwatch.stream.batch import Mentions
from pollwatch.stream.ingest import store_posts, store_receipt
from pollwatch.stream.stack.publication import install
from pollwatch.stream.stack.records import Enriched, Logged, Published, Stamp
from pollwatch.times import HOUR, Span, floor, hull, iso, without

log = logging.getLogger(__name__)

_decode_waiting = msgspec.msgpack.Decoder(tuple[Stamp, Mentions]).decode


def take(store: Store, race: Race, record: Logged) -> None:
    with store.write() as db:
        if isinstance(record, Published):
            install(store, record)
        else:
            _take_batch(db, race, record)


def read_heard(db: Db) -> list[int]:
    """For each partition of `posts`, the offset that follows the last record heard of."""
    heard: list[int] = get_state(db, "heard", [])
    return heard


def has_reached(heard: Sequence[int], goal: Sequence[int]) -> bool:
    return not any(goal[len(heard) :]) and all(a >= b for a, b in zip(heard, goal, strict=False))


def without_text(record: Logged) -> Logged:
    if isinstance(record, Published) or record.batch is None:
        return record
    stamp, batch = record.batch
    chunks = tuple(replace(chunk, records=b"") for chunk in batch.chunks)
    return replace(record, batch=(stamp, replace(batch, chunks=chunks)))


def _take_batch(db: Db, race: Race, record: Enriched) -> None:
    heard = read_heard(db)
    heard += [0] * (record.partition + 1 - len(heard))
    if record.offset < heard[record.partition]:
        return
    heard[record.partition] = record.offset + 1
    set_state(db, "heard", heard)
    if record.batch:
        stamp, batch = record.batch
        store_posts(db, race, batch)
        hours = tuple(replace(chunk, facts=b"", records=b"") for chunk in batch.chunks)
        packed = msgspec.msgpack.encode((stamp, replace(batch, chunks=hours)))
        db.execute("INSERT INTO waiting VALUES (?, ?)", (sum(stamp.after), packed))
    while row := db.execute("SELECT rowid, batch FROM waiting ORDER BY rank, rowid").fetchone():
        stamp, batch = _decode_waiting(row[1])
        if not has_reached(heard, stamp.after):
            return
        db.execute("DELETE FROM waiting WHERE rowid = ?", row[:1])
        _release(db, race, stamp, batch)


def _release(db: Db, race: Race, stamp: Stamp, batch: Mentions) -> None:
    row = db.execute("SELECT next FROM streams WHERE name = ?", (stamp.stream,)).fetchone()
    missing = stamp.number - (row[0] if row else 0)
    if missing < 0:
        return
    db.execute("INSERT OR REPLACE INTO streams VALUES (?, ?)", (stamp.stream, stamp.number + 1))
    if batch.posts and not batch.receipt.live:
        set_state(db, "history_posts", get_state(db, "history_posts", 0) + batch.posts)
    if missing:
        _note_loss(db, stamp, batch.receipt.source, missing)
    lost = db.execute("SELECT start, end FROM lost WHERE stream = ?", (stamp.stream,)).fetchall()
    if batch.receipt.inferred:
        for span in lost:
            _mark_missing(db, race, span)
    claims = tuple(
        Claim(*kept, claim.candidate)
        for claim in batch.receipt.claims
        for kept in without((claim.start, claim.end), lost)
    )
    receipt = replace(batch.receipt, claims=claims)
    store_receipt(db, replace(batch, receipt=receipt), stamp.sent)


def _note_loss(db: Db, stamp: Stamp, source: str, missing: int) -> None:
    set_state(db, "lost_batches", get_state(db, "lost_batches", 0) + missing)
    span = hull(*stamp.earlier[-missing:])
    # A post dated in the future must not void the claims that are still to come.
    if span and span[0] <= stamp.sent:
        start, end = span[0], min(span[1], stamp.sent + 1)
        db.execute("INSERT INTO lost VALUES (?, ?, ?)", (stamp.stream, start, end))
        log.warning(
            "%d batches from %s were lost, so %s to %s is a gap until its posts are sent again.",
            *(missing, source, iso(start), iso(end)),
        )


def _mark_missing(db: Db, race: Race, lost: Span) -> None:
    """Files make no claims to cut, and an hour's other posts would make it look complete."""
    hours = range(floor(lost[0], HOUR), lost[1], HOUR)
    rows = ((hour, name) for hour in hours for name in race.names)
    db.executemany("INSERT OR IGNORE INTO unmatched VALUES (?, ?)", rows)
    mark_dirty(db, hours)

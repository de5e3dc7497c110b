"""Matched posts, kept by hour."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from pollwatch.features.mentions import DELETABLE, FACTS, Chunk, Facts, distinct, pack_records
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.timeline import mark_dirty

_MOST_CHUNKS = 64  # In one hour, before they are merged.


def append_chunks(db: Db, chunks: Iterable[Chunk], matching: int) -> None:
    for chunk in chunks:
        _insert(db, chunk, matching)
        mark_dirty(db, [chunk.hour])
        facts = chunk.unpack_facts()
        if (deletable := facts["flags"] & DELETABLE > 0).any():
            _index_deletable(db, chunk.hour, facts[deletable])
        if len(deleted := _deleted(db, chunk.hour)) and np.isin(facts["post"], deleted).any():
            _drop_deleted(db, chunk.hour)
        if chunk.hour < get_state(db, "text_from", 0):
            set_state(db, "text_from", chunk.hour)


def read_chunks(db: Db, hour: int) -> list[Chunk]:
    rows = db.execute("SELECT hour, facts, records FROM chunks WHERE hour = ? ORDER BY id", (hour,))
    return [Chunk(*row) for row in rows]


def distinct_facts(db: Db, hour: int) -> Facts:
    """An hour's mentions, each once. Repeats are dropped from the store on the way."""
    rows = db.execute("SELECT id, facts FROM chunks WHERE hour = ? ORDER BY id", (hour,)).fetchall()
    facts = np.frombuffer(b"".join(row[1] for row in rows), FACTS)
    kept = distinct(facts)
    if kept is None:
        if len(rows) > _MOST_CHUNKS:
            _keep_only(db, hour, lambda every: np.ones(len(every), np.bool_))
        return facts
    if len(kept) == kept[-1] + 1 == len(rows[0][1]) // FACTS.itemsize:
        db.execute("DELETE FROM chunks WHERE hour = ? AND id > ?", (hour, rows[0][0]))
    else:
        _keep_only(db, hour, lambda every: np.isin(np.arange(len(every)), kept))
    return facts[kept]


def delete_posts(db: Db, posts: Iterable[int], authors: Iterable[int]) -> None:
    """Remove posts, given the signed hashes of their ids or of their authors."""
    hours = {
        hour
        for column, hashes in (("post", posts), ("author", authors))
        for value in hashes
        for (hour,) in db.execute(
            f"UPDATE deletable SET author = NULL WHERE {column} = ? AND author IS NOT NULL "
            "RETURNING hour",
            (value,),
        ).fetchall()
    }
    for hour in hours:
        _drop_deleted(db, hour)
    mark_dirty(db, hours)


def make_deletable(db: Db, posts: Iterable[int]) -> None:
    """Search every hour for posts that were not indexed, so that `delete_posts` finds them."""
    wanted = np.unique(np.fromiter(posts, np.int64).astype(np.uint64))
    if not len(wanted):
        return
    found = []
    for hour, packed in db.execute("SELECT hour, facts FROM chunks"):
        facts = np.frombuffer(packed, FACTS)
        nearest = wanted[np.searchsorted(wanted, facts["post"]) % len(wanted)]
        if (chosen := nearest == facts["post"]).any():
            found.append((hour, facts[chosen]))
    for hour, facts in found:
        _index_deletable(db, hour, facts)


def drop_old_text(db: Db, before: int) -> None:
    """Forget the ids and text of posts before a time. Their windows stay, and stay revisable."""
    start = get_state(db, "text_from", 0)
    if before > start:
        db.execute(
            "UPDATE chunks SET records = x'' WHERE hour >= ? AND hour < ? AND length(records)",
            (start, before),
        )
        set_state(db, "text_from", before)


def stale_hours(db: Db, matching: int) -> list[int]:
    """The hours that hold posts scored with other aliases or another stance model."""
    query = "SELECT DISTINCT hour FROM chunks WHERE matching < ?1 OR matching > ?1"
    return [hour for (hour,) in db.execute(query, (matching,))]


def replace_hour(db: Db, hour: int, chunk: Chunk, matching: int) -> None:
    db.execute("DELETE FROM chunks WHERE hour = ?", (hour,))
    if chunk.facts:
        _insert(db, chunk, matching)


def unpack_hour(db: Db, hour: int) -> tuple[Facts, list[bytes]]:
    chunks = read_chunks(db, hour)
    facts = np.frombuffer(b"".join(chunk.facts for chunk in chunks), FACTS)
    return facts, [record for chunk in chunks for record in chunk.unpack_records()]


def _insert(db: Db, chunk: Chunk, matching: int) -> None:
    db.execute(
        "INSERT INTO chunks (hour, matching, facts, records) VALUES (?, ?, ?, ?)",
        (chunk.hour, matching, chunk.facts, chunk.records),
    )


def _index_deletable(db: Db, hour: int, facts: Facts) -> None:
    posts, authors = (facts[field].astype(np.int64).tolist() for field in ("post", "author"))
    rows = [(post, author, hour) for post, author in zip(posts, authors, strict=True)]
    db.executemany("INSERT OR IGNORE INTO deletable VALUES (?, ?, ?)", rows)


def _deleted(db: Db, hour: int) -> NDArray[np.uint64]:
    rows = db.execute("SELECT post FROM deletable WHERE hour = ? AND author IS NULL", (hour,))
    return np.array([post for (post,) in rows], np.int64).astype(np.uint64)


def _drop_deleted(db: Db, hour: int) -> None:
    deleted = _deleted(db, hour)
    _keep_only(db, hour, lambda facts: ~np.isin(facts["post"], deleted))


def _keep_only(db: Db, hour: int, choose: Callable[[Facts], NDArray[np.bool_]]) -> None:
    """Rewrite an hour as one chunk of the chosen mentions."""
    facts, records = unpack_hour(db, hour)
    kept = np.flatnonzero(choose(facts))
    matchings = db.execute(
        "SELECT DISTINCT matching FROM chunks WHERE hour = ?", (hour,)
    ).fetchall()
    matching = matchings[0][0] if len(matchings) == 1 else 0  # A mixture is due for rescoring.
    replace_hour(db, hour, pack_records(hour, facts[kept], [records[at] for at in kept]), matching)

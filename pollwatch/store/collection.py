"""The notes that sources and backfill keep for themselves across restarts."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from pollwatch.features.coverage import USUAL_DAYS
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.frames import select

MICRODOLLARS = 1_000_000
_RATES = pl.Schema({"time": pl.Int64, "candidate": pl.String, "posts": pl.Float64})


def read_spent(db: Db) -> int:
    """Millionths of a dollar spent on X. One total for the race, so no renaming resets it."""
    return int(get_state(db, "x_spent", 0))


def add_spent(db: Db, amount: int) -> None:
    set_state(db, "x_spent", read_spent(db) + amount)


def add_tallies(db: Db, source: str, candidate: str, rows: Iterable[tuple[int, int, int]]) -> None:
    """Add rows of (hour, posts, seconds observed), and keep only the latest hours."""
    db.executemany(
        "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET posts = posts + excluded.posts, seconds = seconds + excluded.seconds",
        ((source, candidate, *row) for row in rows),
    )
    # By count and not by age, or a long outage would erase what shows it to be one.
    db.execute(
        "DELETE FROM tallies WHERE source = ?1 AND candidate = ?2 AND hour <= (SELECT hour "
        "FROM tallies WHERE source = ?1 AND candidate = ?2 ORDER BY hour DESC LIMIT 1 OFFSET ?3)",
        (source, candidate, 24 * USUAL_DAYS),
    )


def read_rates(db: Db, source: str) -> pl.DataFrame:
    """Posts an hour, for each hour of which the source saw a good part."""
    rest = (
        "FROM (SELECT hour AS time, candidate, posts * 3600.0 / seconds AS posts FROM tallies "
        "WHERE source = ? AND seconds >= 600)"
    )
    return select(db, _RATES, rest, (source,))


def read_attempts(db: Db, source: str) -> dict[int, tuple[int, int]]:
    """For each day, how often the source was asked for it and when last."""
    rows = db.execute("SELECT day, tries, last FROM attempts WHERE source = ?", (source,))
    return {day: (tries, last) for day, tries, last in rows}


def add_attempts(db: Db, source: str, days: Iterable[int], now: int) -> None:
    db.executemany(
        "INSERT INTO attempts VALUES (?, ?, 1, ?) ON CONFLICT DO UPDATE "
        "SET tries = tries + 1, last = excluded.last",
        ((source, day, now) for day in days),
    )


class FileNote(NamedTuple):
    version: str = ""  # The size and time that the file had when it was last read to its end.
    done: int = 0  # Bytes read, up to the end of a record; 0 if the file can only be read whole.
    line: int = 0
    mark: int = 0  # A checksum that tells whether those bytes have been rewritten.


def read_file_notes(db: Db, source: str) -> dict[bytes, FileNote]:
    query = "SELECT path, version, done, line, mark FROM folder_files WHERE source = ?"
    return {path: FileNote(*note) for path, *note in db.execute(query, (source,))}


def write_file_note(db: Db, source: str, path: bytes, note: FileNote) -> None:
    db.execute("REPLACE INTO folder_files VALUES (?, ?, ?, ?, ?, ?)", (source, path, *note))

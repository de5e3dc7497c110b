"""The `journal` topic: all that a race's window agents have stored and issued, in order.

An entry is written before its transaction commits, so nobody is ever told of a forecast or an
alert that the next owner will not have. Replaying entries runs no model: it puts back the rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from pollwatch.race import Race
from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.store.timeline import extend_span, rebuild_windows
from pollwatch.stream.stack.columns import squeeze
from pollwatch.stream.stack.intake import take, without_text
from pollwatch.stream.stack.records import (
    Entry,
    Logged,
    Rows,
    decode_entry,
    decode_logged,
    encode,
    unsqueezed,
)
from pollwatch.stream.stack.roster import following_candidates
from pollwatch.stream.stack.topics import Topics

# Where the monitor and `reconcile` write what the posts alone would not bring back.
_TABLES = ("state", "forecasts", "alerts", "outbox", "members", "unmatched")
_FROM_POSTS = {"span", "revision", "infer_from", "text_from"}  # Keys of `state`.
_ENTRIES_AT_ONCE = 500

Taken = list[tuple[int, Logged]]


def read_positions(db: Db) -> tuple[int, int]:
    """The next offsets of `journal` and `mentions`. These are the truth, not the group's."""
    journal, mentions = get_state(db, "positions", (0, 0))
    return journal, mentions


def append(db: Db, topics: Topics, position: int, taken: Taken, rows: Rows) -> None:
    """Raises Overtaken if another owner has written since this store last read."""
    entry = Entry(position, [(at, without_text(record)) for at, record in taken], squeeze(rows))
    following = topics.journal.send(encode(entry), at=read_positions(db)[0])
    set_state(db, "positions", (following, position))


def replay(store: Store, race: Race, topics: Topics) -> Iterator[int]:
    """Bring a store up to the journal's end. Yields how many entries each transaction took."""
    with store.read() as db:
        start, position = read_positions(db)
    end = topics.journal.ends()[0]
    with (
        closing(topics.journal.read(start, end)) as entries,
        closing(topics.mentions.read(position)) as originals,
    ):
        find = _Originals(originals).find
        while some := list(islice(entries, _ENTRIES_AT_ONCE)):
            with store.write() as db:
                for offset, value in some:
                    entry = decode_entry(value)
                    for at, record in entry.taken:
                        take(store, race, find(at) or record)
                    with following_candidates(db):
                        restore(db, unsqueezed(entry.issued, Rows))
                    set_state(db, "positions", (offset + 1, entry.position))
            yield len(some)
    with store.write() as db:
        set_state(db, "positions", (end, read_positions(db)[1]))


class Recorder:
    """Notes the rows that one connection writes, whichever watcher writes them."""

    def __init__(self, db: Db) -> None:
        self._rows: Rows | None = None
        self._state = dict(db.execute("SELECT key, value FROM state"))
        self._columns = {table: _columns(db, table) for table in _TABLES}
        db.create_function("note_row", -1, self._note)
        for table, columns in self._columns.items():
            values = ", ".join(f'new."{column}"' for column in columns)
            for event in ("INSERT", "UPDATE"):
                db.execute(
                    f"CREATE TEMP TRIGGER IF NOT EXISTS note_{event}_{table} AFTER {event} "
                    f"ON {table} BEGIN SELECT note_row('{table}', {values}); END"
                )

    @contextmanager
    def recording(self) -> Iterator[Rows]:
        self._rows = defaultdict(list)
        try:
            yield self._rows
        finally:
            self._rows = None

    def _note(self, table: str, *values: Any) -> None:
        if table == "state":
            key, value = values
            if key in _FROM_POSTS or self._state.get(key) == value:
                return
            self._state[key] = value
        if self._rows is not None:
            self._rows[table].append(dict(zip(self._columns[table], values, strict=True)))


class _Originals:
    """Records with their text, for as long as `mentions` keeps them. Ask in order of offset."""

    def __init__(self, messages: Iterator[tuple[int, bytes]]) -> None:
        self._messages = messages
        self._next: tuple[int, bytes] | None = (-1, b"")

    def find(self, offset: int) -> Logged | None:
        while self._next and self._next[0] < offset:
            self._next = next(self._messages, None)
        return decode_logged(self._next[1]) if self._next and self._next[0] == offset else None


def _columns(db: Db, table: str) -> list[str]:
    described = db.execute("SELECT name, pk FROM pragma_table_info(?)", (table,)).fetchall()
    names = [name for name, _ in described]
    return names if any(key for _, key in described) else ["rowid", *names]


def restore(db: Db, issued: Rows) -> None:
    for table in filter(issued.get, _TABLES):
        columns = [name for name in _columns(db, table) if name in issued[table][0]]
        names, marks = ", ".join(columns), ", ".join(f":{name}" for name in columns)
        db.executemany(f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({marks})", issued[table])
    changed = {row["key"] for row in issued.get("state", ())}
    if "closed" in changed:
        extend_span(db, closed := get_state(db, "closed"), closed)
    if changed & {"step", "matching_settings"}:
        rebuild_windows(db)

"""Opening a race's store, and its transactions."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pollwatch.errors import PollwatchError

SCHEMA_VERSION = 1
STORE_NAME = "pollwatch.db"

Db = sqlite3.Connection


class Store:
    """One SQLite file that any number of threads and processes read and write.

    >>> with store.write() as db:
    ...     set_state(db, "greeting", "hello")

    A store that was never written reads as empty, and reading it creates no file.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / STORE_NAME
        self._local = threading.local()
        # Older SQLite can corrupt a WAL when two connections checkpoint at once.
        self.lock = FileLock(folder / "pollwatch.lock")

    @contextmanager
    def read(self) -> Iterator[Db]:
        """One consistent snapshot. Inside another transaction of this thread, that one."""
        with self._explained():
            db = self._connection() if self.path.exists() else _empty_store()
            with _transaction(db, "BEGIN"):
                yield db

    @contextmanager
    def write(self) -> Iterator[Db]:
        """One transaction, committed at the end of the block or not at all."""
        with self._explained(), self.lock:
            if not self.path.exists():
                self._create()
            with _transaction(db := self._connection(), "BEGIN IMMEDIATE"):
                yield db

    @contextmanager
    def sole_monitor(self) -> Iterator[None]:
        """Keep a second monitor off the race, since it would collect and notify twice."""
        lock = FileLock(self.folder / "monitor.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise PollwatchError(
                f"{self.folder}: a monitor is already running on this race. Stop it first."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def close(self) -> None:
        """Close this thread's connection."""
        if db := vars(self._local).pop("db", None):
            db.close()

    def _create(self) -> None:
        # Built aside and renamed, so that no reader and no crash meets half a schema.
        draft = self.path.with_suffix(".db-new")
        draft.unlink(missing_ok=True)
        db = sqlite3.connect(draft)
        db.executescript(f"PRAGMA page_size = 16384; {_schema()} PRAGMA journal_mode = WAL;")
        db.close()
        draft.replace(self.path)

    def _connection(self) -> Db:
        db: Db | None = getattr(self._local, "db", None)
        if db is None:
            db = sqlite3.connect(self.path, isolation_level=None, timeout=60)
            self._check_version(db.execute("PRAGMA user_version").fetchone()[0])
            # Deleted text is overwritten, and a large import leaves no large WAL behind.
            db.executescript("PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864;")
            self._local.db = db
        return db

    def _check_version(self, version: int) -> None:
        if version > SCHEMA_VERSION:
            raise PollwatchError(
                f"{self.path} was written by a newer pollwatch (store version {version}; "
                f"this one reads {SCHEMA_VERSION}). Upgrade pollwatch."
            )
        if version < 1:
            raise self._damaged("it has no pollwatch tables")

    def _damaged(self, cause: str) -> PollwatchError:
        return PollwatchError(
            f"{self.path} is damaged ({cause}). Restore it from a backup, "
            "or move it aside and import again."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(str(error)) from error
            if code in _REMEDIES:
                raise PollwatchError(f"{self.path}: {error}. {_REMEDIES[code]}") from error
            raise


_REMEDIES = {
    sqlite3.SQLITE_FULL: "Nothing was lost; free some disk space and try again.",
    sqlite3.SQLITE_IOERR: "Nothing was lost; check that the disk has space and try again.",
    sqlite3.SQLITE_READONLY: "Make the race's folder writable.",
    sqlite3.SQLITE_CANTOPEN: "Make the race's folder readable and writable.",
    sqlite3.SQLITE_BUSY: "Close the other program that is writing to it.",
}


@contextmanager
def _transaction(db: Db, begin: str) -> Iterator[None]:
    if db.in_transaction:
        yield
        return
    db.execute(begin)
    with db:
        yield


def _schema() -> str:
    parts = sorted(files("pollwatch.store").joinpath("schema").iterdir(), key=lambda p: p.name)
    tables = "\n".join(part.read_text(encoding="utf-8") for part in parts)
    return f"BEGIN; {tables}\nPRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"


def _empty_store() -> Db:
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.executescript(_schema())
    return db


def get_state(db: Db, key: str, default: Any = None) -> Any:
    """A small JSON value kept under a name."""
    row = db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else default


def set_state(db: Db, key: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))

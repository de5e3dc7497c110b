"""The outbox: a row for each alert and sink, written with the alert and marked once delivered."""

from dataclasses import dataclass

from pollwatch.store.db import Db


@dataclass(frozen=True)
class Deliveries:
    sink: str
    delivered: int
    undelivered: int
    last_delivery: int | None
    error: str | None  # Why an undelivered alert last failed.


def enqueue(db: Db, sink: str, alert: str) -> None:
    db.execute("INSERT OR IGNORE INTO outbox (sink, alert) VALUES (?, ?)", (sink, alert))
    _retry_at_once(db, sink)  # So that a recovery does not overtake its outage.


def next_due(db: Db, sink: str, now: int, longest_wait: int) -> tuple[str, int] | None:
    """The id and past attempts of the oldest alert that is due for a sink."""
    # A wait beyond the longest means that the clock was set back.
    row: tuple[str, int] | None = db.execute(
        "SELECT alert, attempts FROM outbox WHERE sink = ? AND delivered IS NULL "
        "AND (due <= ? OR due > ?) ORDER BY rowid",
        (sink, now, now + longest_wait),
    ).fetchone()
    return row


def mark_delivered(db: Db, sink: str, alert: str, now: int) -> None:
    db.execute(
        "UPDATE outbox SET delivered = ?, error = NULL WHERE sink = ? AND alert = ?",
        (now, sink, alert),
    )
    _retry_at_once(db, sink)


def _retry_at_once(db: Db, sink: str) -> None:
    db.execute("UPDATE outbox SET due = 0 WHERE sink = ? AND delivered IS NULL AND due", (sink,))


def mark_failed(db: Db, sink: str, alert: str, error: str, due: int) -> None:
    db.execute(
        "UPDATE outbox SET attempts = attempts + 1, error = ?, due = ? "
        "WHERE sink = ? AND alert = ?",
        (error, due, sink, alert),
    )


def read_deliveries(db: Db) -> list[Deliveries]:
    rows = db.execute(
        "SELECT sink, count(delivered), count(*) - count(delivered), max(delivered), max(error) "
        "FROM outbox GROUP BY sink ORDER BY sink"
    )
    return [Deliveries(*row) for row in rows]

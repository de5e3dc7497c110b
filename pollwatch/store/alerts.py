"""Alerts. Once issued, only an alert's outcome ever changes."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from pollwatch.race.subscribers import Kind
from pollwatch.store.db import Db
from pollwatch.times import END_OF_TIME, HOUR, floor, iso

Origin = Literal["live", "backtest"]
PUBLIC_FIELDS = (
    "id",
    "time",
    "kind",
    "candidate",
    "direction",
    "probability",
    "outcome",
    "summary",
)


class Alert(msgspec.Struct, frozen=True):
    id: str
    time: int  # When it was issued, on the monitor's clock.
    kind: Kind | Literal["test"]
    candidate: str  # Empty for an outage.
    direction: str  # "up" or "down". An outage is "down", and its recovery "up".
    summary: str  # One plain sentence.
    probability: float | None = None  # Only a trend change is a forecast.
    outcome: str | None = None  # "hit" or "miss", once later polls have graded it.
    origin: Origin = "live"
    # JSON that each kind defines. "examples" holds references from store.examples.
    details: dict[str, Any] = {}


def public_fields(alert: Alert) -> dict[str, Any]:
    """An alert as exports and webhooks give it."""
    return {name: getattr(alert, name) for name in PUBLIC_FIELDS} | {"time": iso(alert.time)}


def alert_id(race: str, kind: Kind, subject: str, direction: str, onset: int) -> str:
    """The same for the same event, so that a restart or a new model makes no second alert."""
    event = json.dumps([race, kind, subject, direction, floor(onset, HOUR)])
    return hashlib.sha256(event.encode()).hexdigest()[:16]


def add_alerts(db: Db, alerts: Iterable[Alert]) -> list[Alert]:
    """Store alerts, and return those that are new."""
    statement = "INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    return [alert for alert in alerts if db.execute(statement, _row(alert)).rowcount]


def read_alerts(
    db: Db,
    origin: Origin = "live",
    kind: Kind | None = None,
    start: int = 0,
    end: int = END_OF_TIME,
) -> list[Alert]:
    """Alerts in order of time."""
    rows = db.execute(
        "SELECT * FROM alerts WHERE origin = ? AND time >= ? AND time < ? "
        "AND coalesce(kind = ?, 1) ORDER BY time, kind, candidate, id",
        (origin, start, end, kind),
    )
    return [_alert(row) for row in rows]


def count_alerts(db: Db) -> dict[str, int]:
    """Live alerts by kind."""
    return dict(db.execute("SELECT kind, count(*) FROM alerts WHERE origin = 'live' GROUP BY 1"))


def find_alert(db: Db, id: str, origin: Origin = "live") -> Alert | None:
    row = db.execute("SELECT * FROM alerts WHERE id = ? AND origin = ?", (id, origin)).fetchone()
    return _alert(row) if row else None


def set_outcome(db: Db, id: str, outcome: str) -> None:
    db.execute("UPDATE alerts SET outcome = ? WHERE id = ? AND origin = 'live'", (outcome, id))


def replace_backtest_alerts(db: Db, alerts: Iterable[Alert]) -> None:
    db.execute("DELETE FROM alerts WHERE origin = 'backtest'")
    add_alerts(db, (msgspec.structs.replace(alert, origin="backtest") for alert in alerts))


def _row(alert: Alert) -> tuple[Any, ...]:
    *fields, details = msgspec.structs.astuple(alert)
    return *fields, msgspec.json.encode(details).decode()


def _alert(row: tuple[Any, ...]) -> Alert:
    *fields, details = row
    return msgspec.structs.replace(Alert(*fields), details=msgspec.json.decode(details))

"""The evidence for coverage: files' activity, sources' claims, and which sources count when."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pollwatch.features.coverage import (
    FILES,
    MISSING,
    USUAL_DAYS,
    Activity,
    Claim,
    Coverage,
    Membership,
    belongs,
    beside_live_sources,
    claimed_coverage,
    combine_sources,
    infer_coverage,
)
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.timeline import mark_dirty
from pollwatch.times import DAY, HOUR, floor


def add_activity(db: Db, activity: Collection[Activity]) -> None:
    if not activity:
        return
    db.executemany(
        "INSERT INTO activity VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
        "SET minutes = minutes | excluded.minutes, sketch = sketch | excluded.sketch",
        ((seen.hour, seen.minutes, seen.sketch) for seen in activity),
    )
    hours = [seen.hour for seen in activity]
    first, last = min(hours), max(hours)
    lulls = db.execute(
        "SELECT hour FROM unmatched JOIN inferred USING (hour) WHERE hour BETWEEN ? AND ? "
        "EXCEPT SELECT hour FROM activity",
        (first, last),
    )
    hours += [hour for (hour,) in lulls]
    db.executemany("DELETE FROM unmatched WHERE hour = ?", ((hour,) for hour in hours))
    mark_dirty(db, hours)
    set_state(db, "infer_from", min(first, get_state(db, "infer_from") or first))


def update_inferred(db: Db) -> None:
    """Infer coverage again from where activity last changed, and mark the hours that differ."""
    changed = get_state(db, "infer_from")
    if changed is None:
        return
    start = _hour_before(db, changed) or changed  # The silence that led up to the change.
    history = floor(start, DAY)
    for _ in range(USUAL_DAYS + 1):
        history = floor(_hour_before(db, history) or history, DAY)
    rows = db.execute("SELECT * FROM activity WHERE hour >= ? ORDER BY hour", (history,)).fetchall()
    coverage = infer_coverage(np.array(rows, np.int64))[(start - rows[0][0]) // HOUR :]
    hours = start + HOUR * np.arange(len(coverage))
    differs = coverage != _read_inferred(db, hours)
    revised = list(zip(hours[differs].tolist(), coverage[differs].tolist(), strict=True))
    db.executemany("INSERT OR REPLACE INTO inferred VALUES (?, ?)", revised)
    db.execute("DELETE FROM inferred WHERE hour >= ? AND coverage = ?", (start, MISSING))
    mark_dirty(db, hours[differs].tolist())
    set_state(db, "infer_from", None)


def add_claims(db: Db, source: str, claims: Iterable[Claim]) -> None:
    for claim in claims:
        if claim.end <= claim.start:
            continue
        candidate = claim.candidate or ""
        spans = db.execute(
            "DELETE FROM claims WHERE end >= ? AND start <= ? AND source = ? AND candidate = ? "
            "RETURNING start, end",
            (claim.start, claim.end, source, candidate),
        ).fetchall()
        starts, ends = zip((claim.start, claim.end), *spans, strict=True)
        db.execute(
            "INSERT INTO claims VALUES (?, ?, ?, ?)", (source, candidate, min(starts), max(ends))
        )
        db.execute(
            "DELETE FROM unmatched WHERE hour >= ? AND hour <= ? AND ? IN ('', candidate)",
            (claim.start, claim.end - HOUR, candidate),
        )
        mark_dirty(db, range(floor(claim.start, HOUR), claim.end, HOUR))


def read_claims(db: Db, start: int, end: int) -> dict[str, list[Claim]]:
    """Each source's claims that touch a span."""
    claims = defaultdict(list)
    query = "SELECT source, start, end, candidate FROM claims WHERE end > ? AND start < ?"
    for source, first, last, candidate in db.execute(query, (start, end)):
        claims[source].append(Claim(first, last, candidate or None))
    return claims


def read_coverage(db: Db, hours: NDArray[np.int64], names: Sequence[str]) -> Coverage:
    """Coverage by hour and candidate, for hours in rising order."""
    start, end = int(hours[0]), int(hours[-1]) + HOUR
    by_source = {
        source: claimed_coverage(claims, hours, names)
        for source, claims in read_claims(db, start, end).items()
    }
    members, minutes = read_members(db), _by_hour(db, "minutes FROM activity", hours)
    inferred = beside_live_sources(_read_inferred(db, hours), minutes, members, hours)
    inferred = np.repeat(inferred[:, None], len(names), axis=1)
    by_source[FILES] = np.maximum(inferred, by_source.get(FILES, MISSING))
    coverage = combine_sources(by_source, members, hours)
    rows = {hour: row for row, hour in enumerate(hours.tolist())}
    for hour, name in db.execute(
        "SELECT * FROM unmatched WHERE hour >= ? AND hour < ?", (start, end)
    ):
        if hour in rows and name in names:
            cell = rows[hour], names.index(name)
            coverage[cell] = MISSING
    return coverage


def mark_unmatched(db: Db, name: str, start: int, end: int) -> None:
    """Record that a span's posts were not searched for this candidate."""
    hours = range(start, end, HOUR)
    db.executemany(
        "INSERT OR IGNORE INTO unmatched VALUES (?, ?)", ((hour, name) for hour in hours)
    )


def read_members(db: Db) -> list[Membership]:
    return [Membership(*row) for row in db.execute("SELECT source, start, end FROM members")]


def join_members(db: Db, source: str, start: int) -> None:
    if not db.execute(
        "SELECT 1 FROM members WHERE source = ? AND end IS NULL", (source,)
    ).fetchone():
        db.execute("INSERT INTO members VALUES (?, ?, NULL)", (source, start))


def retire_members(db: Db, keep: Collection[str], end: int) -> None:
    for member in read_members(db):
        if member.end is None and member.source not in keep:
            db.execute(
                "UPDATE members SET end = ? WHERE source = ? AND end IS NULL", (end, member.source)
            )


def read_regimes(db: Db, times: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each time, a number that changes when a live source is added or removed.

    Counts from different regimes are on different scales, so none is a baseline for another.
    """
    members = read_members(db)
    edges = np.unique([t for m in members for t in (m.start, m.end) if t is not None]).astype(
        np.int64
    )
    mixes = [{FILES}] + [
        {m.source for m in members if belongs(m, edge)} or {FILES} for edge in edges[:, None]
    ]
    changes = [edge for edge, old, new in zip(edges, mixes, mixes[1:], strict=False) if old != new]
    return np.searchsorted(changes, times, side="right")


def _hour_before(db: Db, time: int) -> int | None:
    hour: int | None = db.execute(
        "SELECT max(hour) FROM activity WHERE hour < ?", (time,)
    ).fetchone()[0]
    return hour


def _read_inferred(db: Db, hours: NDArray[np.int64]) -> Coverage:
    return _by_hour(db, "coverage FROM inferred", hours).astype(np.int8)


def _by_hour(db: Db, column: str, hours: NDArray[np.int64]) -> NDArray[np.int64]:
    """A column's value in each hour, or 0."""
    query = f"SELECT hour, {column} WHERE hour BETWEEN ? AND ?"
    stored = dict(db.execute(query, (int(hours[0]), int(hours[-1]))))
    return np.array([stored.get(hour, 0) for hour in hours.tolist()], np.int64)

"""Keeping InfluxDB equal to a window agent's store. It writes absolute values, so it may repeat."""

import logging
import time
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import msgspec
import polars as pl

from pollwatch.features.coverage import FILES
from pollwatch.race import Race
from pollwatch.store.alerts import read_alerts
from pollwatch.store.coverage import read_members
from pollwatch.store.db import Db, Store, get_state
from pollwatch.store.forecasts import read_forecasts
from pollwatch.store.models import active_version, read_model_problem
from pollwatch.store.outbox import read_deliveries
from pollwatch.store.polls import read_average, read_polls
from pollwatch.store.reports import read_backtest, read_track_record
from pollwatch.store.timeline import read_span, read_step
from pollwatch.store.windows import read_revised
from pollwatch.stream.health import SourceHealth, read_health
from pollwatch.stream.stack.points import Points, RaceState
from pollwatch.stream.stack.publication import count_fits
from pollwatch.stream.threads import explain

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.05
_HEALTH_SECONDS = 5
_RETRY_SECONDS = 2
_ALERT = {"time": pl.Int64, "probability": pl.Float64} | dict.fromkeys(
    ("id", "kind", "candidate", "direction", "outcome", "summary"), pl.String
)


@dataclass(frozen=True)
class Standing:
    """How far the window agent had got when its windows were last up to date."""

    progress: object  # Differs whenever there is something to write at once.
    heard: list[int]
    position: int
    lag_records: int
    lag_seconds: float
    dead_letters: int


@dataclass
class _Written:
    progress: object = None
    revision: int = 0
    forecasts: int = 0  # The time from which they are still to be written.
    fits: int = 0
    outcomes: dict[str, str | None] = field(default_factory=dict)  # By alert.
    time: float = 0


class Mirror:
    def __init__(self, race: Race, store: Store, points: Points, standing: Standing) -> None:
        self._race, self._store = race, store
        self._points = points
        self.standing = standing

    def follow(self, stop: Event) -> None:
        """Write everything, then what changes. After a failure InfluxDB may have lost anything."""
        written, problem = _Written(), None
        while not stop.wait(_LOOK_SECONDS):
            standing = self.standing
            if standing.progress == written.progress and 0 <= _age(written) < _HEALTH_SECONDS:
                continue
            try:
                written = self._write(standing, written)
                if problem:
                    log.info("InfluxDB has caught up with %s.", self._race.name)
                problem = None
            except Exception as error:
                if problem != (problem := explain(error)):
                    log.warning("%s Nothing is lost: it will be written later.", problem)
                written = _Written()
                stop.wait(_RETRY_SECONDS)
        self._store.close()

    def _write(self, standing: Standing, written: _Written) -> _Written:
        if written.time and not self._points.read_state().topics:
            written = _Written()  # Someone has emptied the database.
        with self._store.read() as db:
            windows, written.revision = read_revised(db, written.revision)
            self._points.write_windows(windows)
            forecasts = read_forecasts(db, start=written.forecasts)
            self._points.write("forecasts", forecasts, "candidate")
            if forecasts.height:
                written.forecasts = forecasts["time"][-1] + 1
            self._write_alerts(db, written.outcomes)
            if written.fits != count_fits(db):
                self._write_fit(db)
                written.fits = count_fits(db)
            self._write_health(db, standing, int(time.time()))
        written.progress, written.time = standing.progress, time.time()
        return written

    def _write_alerts(self, db: Db, written: dict[str, str | None]) -> None:
        outcomes = dict(db.execute("SELECT id, outcome FROM alerts WHERE origin = 'live'"))
        if changed := dict(outcomes.items() - written.items()):
            rows = [msgspec.structs.asdict(a) for a in read_alerts(db) if a.id in changed]
            table = pl.DataFrame([{name: row[name] for name in _ALERT} for row in rows], _ALERT)
            self._points.write("alerts", table, "id", "kind", "candidate", "direction")
            written.update(changed)

    def _write_fit(self, db: Db) -> None:
        midnight = pl.col("date").dt.epoch("s").alias("time")
        average = read_average(db).select(
            midnight, "candidate", "estimate", "low", "high", "as_known"
        )
        self._points.replace("average", average, "estimate")
        # A point is known by its time and tags, so a day's polls are set a second apart.
        apart = midnight + pl.int_range(pl.len()).over("date", "candidate")
        fields = "candidate", "share", "pollster", "sample_size", "population", "weight"
        self._points.replace(
            "polls", read_polls(db, used_only=True).select(apart, *fields), "share"
        )

    def _write_health(self, db: Db, standing: Standing, now: int) -> None:
        race, health = self._race, read_health(db, self._race, now)
        history = SourceHealth(FILES, True, None, None, get_state(db, "history_posts", 0), None)
        sources = pl.DataFrame([*health.sources, history]).rename({"name": "source"})
        errors = pl.col("error").cast(pl.String).fill_null("")
        self._points.write("sources", sources.with_columns(errors, time=now), "source")
        fed = not health.sources or any(source.up for source in health.sources)
        pipeline = {
            "time": now,
            "flowing": int(fed and standing.lag_seconds < race.deadline_seconds),
            "lag_records": standing.lag_records,
            "lag_seconds": round(standing.lag_seconds),
            "window_age_seconds": health.window_age_seconds,
            "dead_letters": standing.dead_letters,
            "lost_batches": get_state(db, "lost_batches", 0),
            "undelivered": sum(sink.undelivered for sink in read_deliveries(db)),
            "problems": " ".join(filter(None, [*health.problems, read_model_problem(db)])),
            "state": msgspec.json.encode(_state(db, standing)).decode(),
        }
        self._points.write("pipeline", pl.DataFrame([pipeline | _verdicts(db, race)]))


def _state(db: Db, standing: Standing) -> RaceState:
    stored = read_step(db), read_span(db), get_state(db, "matching"), read_members(db)
    return RaceState(standing.heard, standing.position, get_state(db, "topics"), *stored)


def _verdicts(db: Db, race: Race) -> dict[str, Any]:
    backtest, record = read_backtest(db), read_track_record(db)
    live = f"{record.graded:,} forecasts graded; {record.hits} alerts hit, {record.misses} missed."
    if record.skill is not None:
        live += f" Skill over the polls alone: {record.skill:+.2f}."
    return {
        "title": race.name + " (simulated data)" * race.simulated,
        "model": active_version(db) or "none",
        "backtest": backtest.summary if backtest else "No backtest yet.",
        "track_record": live,
    }


def _age(written: _Written) -> float:
    return time.time() - written.time

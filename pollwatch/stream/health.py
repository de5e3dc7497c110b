"""A race's health and its Prometheus metrics, read from the store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pollwatch.race import Race
from pollwatch.race.sources import SourceSettings
from pollwatch.store.alerts import count_alerts
from pollwatch.store.collection import MICRODOLLARS, read_spent
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.outbox import read_deliveries
from pollwatch.store.sources import SourceState, read_sources
from pollwatch.store.timeline import read_closed, read_step
from pollwatch.stream.outages import outage_of
from pollwatch.stream.schedule import read_jobs
from pollwatch.times import DAY

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
PULSE_SECONDS = 10
_PULSE_LOST = 120


@dataclass(frozen=True)
class SourceHealth:
    name: str
    up: bool
    lag_seconds: int | None  # How far it is behind the clock.
    quiet_seconds: int | None  # Since it last sent a post.
    posts: int
    error: str | None


@dataclass(frozen=True)
class Health:
    status: Literal["ok", "degraded", "stopped"]
    problems: list[str]
    window_age_seconds: int | None  # Since the end of the last closed window.
    sources: list[SourceHealth]


def note_pulse(db: Db, started: int, now: int | None) -> None:
    """Record that a monitor is running, at least every PULSE_SECONDS; or with None, has stopped."""
    set_state(db, "pulse", None if now is None else [started, now])


def read_health(db: Db, race: Race, now: int) -> Health:
    """Whether a monitor is running, and what keeps it from doing all its work."""
    started, pulse = get_state(db, "pulse") or (0, None)
    running = pulse is not None and now - pulse <= _PULSE_LOST
    states = read_sources(db)
    sources = [
        _source_health(race, source, states.get(source.name), started, now)
        for source in race.sources
    ]
    problems = [] if running else ["No monitor is running."]
    problems += [f"Source {s.name}: {s.error}" for s in sources if running and not s.up]
    problems += [
        f"Alerts wait for {sink.sink} ({sink.undelivered}): {sink.error}"
        for sink in read_deliveries(db)
        if sink.undelivered and sink.error
    ]
    closed = read_closed(db)
    age = None if closed is None else now - closed
    status: Literal["ok", "degraded"] = "degraded" if problems else "ok"
    return Health(status if running else "stopped", problems, age, sources)


def _source_health(
    race: Race, source: SourceSettings, state: SourceState | None, started: int, now: int
) -> SourceHealth:
    state = state or SourceState(source.name)
    outage = outage_of(race, source, state, started, now)
    error = outage[1] if outage else state.error
    lag, quiet = (None if t is None else max(now - t, 0) for t in (state.reached, state.last_post))
    return SourceHealth(source.name, error is None, lag, quiet, state.posts, error)


def read_metrics(db: Db, race: Race, now: int) -> str:
    """The race's metrics in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Metrics(list(_families(db, race, now))))
    return generate_latest(registry).decode()


@dataclass(eq=False)
class _Metrics(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _families(db: Db, race: Race, now: int) -> Iterator[Metric]:
    def family(name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        metric = kind(f"pollwatch_{name}", meaning, labels=["race", label] if label else ["race"])
        for key, value in values.items():
            if value is not None:
                metric.add_metric([race.name, key], value)
        return metric

    health = read_health(db, race, now)
    yield family("up", "Whether a monitor is running.", "", {"": health.status != "stopped"})
    age = {"": health.window_age_seconds}
    yield family("window_age_seconds", "Since the last closed window ended.", "", age)
    for name, field, meaning in (
        ("source_up", "up", "Whether the source works."),
        ("source_lag_seconds", "lag_seconds", "How far the source is behind the clock."),
        ("source_quiet_seconds", "quiet_seconds", "Since the source last sent a post."),
        ("source_posts_total", "posts", "Posts read, matched or not."),
    ):
        yield family(name, meaning, "source", {s.name: getattr(s, field) for s in health.sources})
    windows = dict.fromkeys(("complete", "partial", "missing"), 0)
    query = "SELECT coverage, count(*) FROM windows WHERE time >= ? GROUP BY 1"
    windows.update(db.execute(query, (now - DAY - read_step(db),)))
    yield family("recent_windows", "Windows of the last day.", "coverage", windows)
    yield family("alerts_total", "Alerts raised.", "kind", count_alerts(db))
    waiting = {sink.sink: sink.undelivered for sink in read_deliveries(db)}
    yield family("undelivered_alerts", "Alerts that wait in the outbox.", "sink", waiting)
    failures = {name: job.failures for name, job in read_jobs(db).items()}
    yield family("job_failures", "Failures since a job last succeeded.", "job_name", failures)
    dollars = {"": read_spent(db) / MICRODOLLARS}
    yield family("x_spent_dollars", "Spent on the X API.", "", dollars)

"""The embedded runtime: sources, the monitor, deliveries and jobs in one process."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.author_key import author_key
from pollwatch.store.db import Store
from pollwatch.store.sources import read_sources
from pollwatch.store.timeline import adopt_step, read_closed, read_step
from pollwatch.store.windows import read_windows, refresh_windows
from pollwatch.stream.backfill import Backfill
from pollwatch.stream.batch import Batch
from pollwatch.stream.enrich import Enricher
from pollwatch.stream.gaps import survey_store
from pollwatch.stream.health import PULSE_SECONDS, note_pulse
from pollwatch.stream.ingest import go_live
from pollwatch.stream.monitor import Monitor, Watcher
from pollwatch.stream.rescore import reconcile
from pollwatch.stream.schedule import Job, scheduling
from pollwatch.stream.sinks.delivery import Sink, delivering
from pollwatch.stream.sources.base import Clock, Deliver
from pollwatch.stream.sources.catalog import open_sources
from pollwatch.stream.sources.pump import pumping
from pollwatch.times import iso

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_RETRY_SECONDS = 30


def run_live(
    race: Race,
    store: Store,
    watchers: Sequence[Watcher],
    sinks: Sequence[Sink],
    jobs: Sequence[Job],
    stop: Event,
    clock: Clock = time.time,
) -> None:
    """Monitor a race until `stop` is set; `threads.stop_on_signals` gives such an event."""
    sources = open_sources(race, store, clock)
    enrich = Enricher(race, author_key(store))
    monitor = Monitor(race, store, watchers, sinks)
    started = int(clock())

    def deliver(batch: Batch) -> None:
        monitor.ingest(enrich(batch), int(clock()))

    with store.write() as db:
        adopt_step(db, race)
        go_live(db, started)
        note_pulse(db, started, started)
        states = read_sources(db)
    backfill = Backfill(race, sources, store, lambda: survey_store(store), deliver)
    jobs = [*jobs, *backfill.jobs(clock)]
    names = ", ".join(source.name for source in sources) or "none"
    log.info("Watching %s. Sources: %s.", race.name, names)
    with delivering(store, sinks), scheduling(store, jobs), pumping(sources, states, deliver):
        _keep_advancing(monitor, started, stop, clock)
        log.info("Stopping.")
    with store.write() as db:
        note_pulse(db, started, None)


@contextmanager
def backfilling(race: Race, store: Store) -> Iterator[Deliver]:
    """Store batches with no monitor running, and compute their windows at the block's end."""
    reconcile(race, store)
    enrich, monitor = Enricher(race, author_key(store)), Monitor(race, store, ())
    yield lambda batch: monitor.ingest(enrich(batch), int(time.time()))
    with store.write() as db:
        refresh_windows(db, race.names)


def _keep_advancing(monitor: Monitor, started: int, stop: Event, clock: Clock) -> None:
    pulse = started
    while not stop.wait(_TICK_SECONDS):
        now = int(clock())
        try:
            _advance(monitor, now)
            if abs(now - pulse) >= PULSE_SECONDS:
                with monitor.store.write() as db:
                    note_pulse(db, started, pulse := now)
        except (PollwatchError, OSError) as error:
            log.error("The monitor is paused: %s", error)
            stop.wait(_RETRY_SECONDS)


def _advance(monitor: Monitor, now: int) -> None:
    steps: list[float] = []
    alerts = monitor.advance(now, on_closed=steps.append)
    if any(steps):
        _log_last_window(monitor.store)
    for alert in alerts:
        log.info("Alert (%s): %s", alert.kind, alert.summary)


def _log_last_window(store: Store) -> None:
    with store.read() as db:
        end = read_closed(db) or 0
        windows = read_windows(db, end - read_step(db), end)
    counts = [
        f"{name} {'missing' if posts is None else posts}{' (partial)' * (coverage == 'partial')}"
        for name, coverage, posts in windows.select("candidate", "coverage", "posts").rows()
    ]
    if counts:
        log.info("Closed the window up to %s. Posts: %s.", iso(end), ", ".join(counts))

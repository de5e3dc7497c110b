"""Scoring the hours of replayed files."""

import logging

from pollwatch.progress import progress
from pollwatch.race import Race
from pollwatch.store.alerts import Alert
from pollwatch.store.db import Store, get_state
from pollwatch.store.forecasts import latest_forecasts
from pollwatch.store.models import active_version
from pollwatch.store.timeline import read_closed, read_step
from pollwatch.stream.monitor import Monitor
from pollwatch.stream.watchers import all_watchers
from pollwatch.times import iso

log = logging.getLogger(__name__)


def score_replay(race: Race, store: Store, now: int) -> list[Alert]:
    """Close the steps that an import with `replay` left open. It notifies nobody."""
    with store.read() as db:
        start, end = read_closed(db) or 0, min(get_state(db, "played_until", 0), now)
        steps = (end - start) // read_step(db)
    if steps <= 0:
        log.warning(
            "This race was already scored up to %s, and forecasts stay as they were issued. "
            "The posts only revised its windows.",
            iso(start),
        )
        return []
    with progress("Scoring", steps) as advance:
        monitor = Monitor(race, store, all_watchers(race, store))
        alerts = monitor.advance(end, caught_up=False, on_closed=advance)
    with store.read() as db:
        if not active_version(db):
            log.warning("There is no model, so nothing was forecast. Run `pollwatch train` first.")
        elif not any(forecast.time > start for forecast in latest_forecasts(db)):
            log.warning("Nothing was forecast: a model never scores the hours it was trained on.")
    log.info("Replayed up to %s. Alerts: %d.", iso(end), len(alerts))
    return alerts

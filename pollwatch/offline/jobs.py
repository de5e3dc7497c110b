"""The offline work that a running monitor does on a schedule."""

from pollwatch.offline.poll_import import refresh_feeds
from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.stream.schedule import Job
from pollwatch.times import HOUR


def scheduled_jobs(race: Race, store: Store) -> list[Job]:
    def retrain(_stop: object) -> None:
        from pollwatch.offline.retrain import retrain  # Slow to import, and seldom due.

        retrain(race, store)

    jobs = []
    if race.polls.feeds:
        seconds = race.polls.refresh_hours * HOUR
        jobs.append(Job("poll refresh", seconds, lambda _stop: refresh_feeds(race, store)))
    if race.forecast.retrain_hours:
        jobs.append(Job("retraining", race.forecast.retrain_hours * HOUR, retrain))
    return jobs

"""`pollwatch offline`: the monitor's scheduled work, apart from the workers."""

import logging
from dataclasses import replace
from threading import Event

from pollwatch.offline.jobs import scheduled_jobs
from pollwatch.offline.poll_import import refresh_feeds
from pollwatch.offline.remote import Publisher, pull_windows, require_no_posts
from pollwatch.offline.retrain import retrain
from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.stream.schedule import Job, scheduling
from pollwatch.stream.stack.points import open_points
from pollwatch.stream.stack.topics import connected

log = logging.getLogger(__name__)

_PUBLISH_SECONDS = 10  # Also picks up what `polls import` and `models use` do meanwhile.


def run_offline(race: Race, store: Store, watch: bool, stop: Event) -> None:
    """Do the work once or, with `watch`, on race.toml's schedule until `stop` is set."""
    require_no_posts(store)
    points = open_points(race)
    with connected(race) as topics:
        publisher = Publisher(store, topics)

        def pull_and_retrain(stop: Event) -> None:
            log.info("Read %d windows from InfluxDB.", pull_windows(store, topics, points, stop))
            retrain(race, store)

        if watch:
            jobs = [
                replace(job, run=pull_and_retrain) if job.name == "retraining" else job
                for job in scheduled_jobs(race, store)
            ]
            jobs.append(Job("publication", _PUBLISH_SECONDS, lambda _stop: publisher.publish()))
            with scheduling(store, jobs):
                stop.wait()
            return
        refresh_feeds(race, store)
        try:
            pull_and_retrain(stop)
        finally:
            publisher.publish()  # With too little data for a model, there is still an average.

"""A live monitor on a clock that the test moves, and races with local sources."""

import json
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from pollwatch.store.alerts import read_alerts
from pollwatch.store.sources import SourceState, read_sources
from pollwatch.store.timeline import read_closed
from pollwatch.stream.embedded import run_live
from pollwatch.stream.outages import OutageWatcher
from tests.core.support import CANDIDATES, START, make_race, windows

SCRAPER = [sys.executable, "-S", "-E", str(Path(__file__).with_name("scraper.py"))]


def source(kind, **settings):
    lines = [f"{key} = {json.dumps(value)}" for key, value in ({"kind": kind} | settings).items()]
    return "\n".join(["[[sources]]", *lines, ""])


def race_with(folder, *sources, settings="", candidates=CANDIDATES):
    return make_race(folder, settings, candidates + "".join(sources))


def at(hour, minute=0, second=0):
    return START + hour * 3600 + minute * 60 + second


def wait_for(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.01)
    return result


def counts(store, candidate="Alder"):
    """Each hour's coverage and posts, by hours since START."""
    rows = windows(store, candidate)["time", "coverage", "posts"].rows()
    return {(time - START) // 3600: (coverage, posts) for time, coverage, posts in rows}


class Running:
    def __init__(self, store, now):
        self.store, self.now, self.ticks = store, now, 0

    def clock(self):
        self.ticks += threading.current_thread().name == "monitor"
        return self.now

    def state(self, name):
        with self.store.read() as db:
            return read_sources(db).get(name, SourceState(name))

    def outages(self):
        with self.store.read() as db:
            return read_alerts(db, kind="outage")

    def move_to(self, now):
        """Set the clock, and wait until the monitor has had a whole turn at that time."""
        self.now, ticks = now, self.ticks
        wait_for(lambda: self.ticks >= ticks + 2)

    def wait_until_reached(self, name, time):
        wait_for(lambda: (self.state(name).reached or 0) >= time)

    def closed(self):
        with self.store.read() as db:
            return read_closed(db)


@contextmanager
def running(race, store, now, watchers=()):
    live, stop = Running(store, now), threading.Event()
    arguments = race, store, [OutageWatcher(race), *watchers], [], [], stop, live.clock
    thread = threading.Thread(target=run_live, args=arguments, name="monitor")
    thread.start()
    try:
        wait_for(lambda: live.ticks >= 3 or not thread.is_alive())
        yield live
    finally:
        stop.set()
        thread.join()

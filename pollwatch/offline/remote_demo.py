"""`pollwatch demo-stack`: the simulated race, sent through the stack as a real one would be."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from pollwatch.offline.backtest import backtest
from pollwatch.offline.poll_import import import_polls
from pollwatch.offline.remote import Publisher, await_workers, pull_windows
from pollwatch.offline.retrain import retrain
from pollwatch.offline.simulate import SimulatedRace, write_race
from pollwatch.race import Race, load_race
from pollwatch.store.db import Store, get_state, set_state
from pollwatch.stream.importing import file_batches
from pollwatch.stream.stack.collector import send_files
from pollwatch.stream.stack.points import open_points
from pollwatch.stream.stack.topics import connected
from pollwatch.stream.stack.worker import run_worker
from pollwatch.times import DAY, date_of, floor

log = logging.getLogger(__name__)


def run_demo(parent: Path, days: int, stop: Event) -> None:
    """Fill the dashboards, unless that is done for today, and keep a worker up until `stop`."""
    end = floor(int(time.time()), DAY)
    folder = parent / f"{date_of(end)}-{days}"
    with Store(folder).read() as db:
        files = None if get_state(db, "demo_sent") else _write_race(folder, end, days)
    race = load_race(folder)
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(run_worker, [race], stop)
        working.add_done_callback(lambda _: stop.set())
        try:
            if files:
                _feed(race, files, stop)
            log.info("The dashboards now show the simulated race. Ctrl-C stops its worker.")
            stop.wait()
        finally:
            stop.set()
            working.result()


def _write_race(folder: Path, end: int, days: int) -> SimulatedRace:
    files = write_race(folder, end, days)
    # Another day's demo has other posts, so it needs topics of its own.
    path, name = folder / "race.toml", load_race(folder).name
    text = path.read_text(encoding="utf-8")
    path.write_text(text.replace(name, f"{name}, {days} days to {date_of(end)}"), encoding="utf-8")
    return files


def _feed(race: Race, files: SimulatedRace, stop: Event) -> None:
    store, points = Store(race.folder), open_points(race)
    with connected(race) as topics:
        send_files(topics.posts, file_batches(race, [files.history]), replay=False)
        import_polls(race, store, files.polls)
        pull_windows(store, topics, points, stop)
        retrain(race, store)
        backtest(race, store)
        Publisher(store, topics).publish()
        send_files(topics.posts, file_batches(race, [files.recent]), replay=True)
        await_workers(topics, points, stop)
    with store.write() as db:
        set_state(db, "demo_sent", True)

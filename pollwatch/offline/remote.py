"""The offline job of the stack: windows come from InfluxDB, and its results go out by Kafka."""

import logging
import time
from threading import Event

import msgspec

from pollwatch.errors import PollwatchError
from pollwatch.store.db import Store, set_state
from pollwatch.store.windows import replace_windows
from pollwatch.stream.stack.lag import Backlog
from pollwatch.stream.stack.points import Points, RaceState
from pollwatch.stream.stack.publication import gather
from pollwatch.stream.stack.records import Published, encode
from pollwatch.stream.stack.topics import Topics

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 300  # Without any progress.
_NOTICE_SECONDS = 10
_LOOK_SECONDS = 0.1


def await_workers(topics: Topics, points: Points, stop: Event) -> RaceState:
    """Wait until InfluxDB shows all that has been sent so far."""
    backlog = Backlog.measure(topics, time.time())
    left, moved, told = 0, time.monotonic(), False
    while not backlog.is_stored((state := _read_state(topics, points)).heard, state.position):
        if left != (left := backlog.records_left(state.heard, state.position)):
            moved = time.monotonic()
        idle = time.monotonic() - moved
        if idle > _NOTICE_SECONDS and not told:
            log.info("Waiting for `pollwatch worker` to store %d more records.", left)
            told = True
        if idle > _PATIENCE_SECONDS or stop.wait(_LOOK_SECONDS):
            raise PollwatchError(
                f"The workers have yet to store {left:,} records in InfluxDB; none is lost. Check "
                "that `pollwatch worker` runs, with this race and this POLLWATCH_INFLUX_URL."
            )
    return state


def _read_state(topics: Topics, points: Points) -> RaceState:
    state = points.read_state()
    return state if state.topics == topics.identity else RaceState()


def require_no_posts(store: Store) -> None:
    with store.read() as db:
        query = "SELECT 1 FROM chunks UNION ALL SELECT 1 FROM counts UNION ALL SELECT 1 FROM claims"
        if db.execute(query).fetchone():
            raise PollwatchError(
                f"{store.path} holds posts of its own, whose windows InfluxDB's would replace. "
                "Copy race.toml to a new folder for this job, or use `train` and `publish`."
            )


def pull_windows(store: Store, topics: Topics, points: Points, stop: Event) -> int:
    """Replace the store's windows with the workers'. Gives their number."""
    state = await_workers(topics, points, stop)
    windows = points.read_windows(state)
    start, end = state.span or (0, 0)
    if (found := windows["time"].n_unique()) != (expected := (end - start) // state.step):
        raise PollwatchError(
            f"InfluxDB holds {found:,} of the race's {expected:,} steps. Make sure that its points "
            "never expire, and restart the workers so that they write them again."
        )
    with store.write() as db:
        require_no_posts(store)
        replace_windows(db, windows)
        db.execute("DELETE FROM members")
        members = map(msgspec.structs.astuple, state.members)
        db.executemany("INSERT INTO members VALUES (?, ?, ?)", members)
        for key in ("step", "span", "matching"):
            set_state(db, key, getattr(state, key))
    return windows.height


class Publisher:
    """Sends what has changed in a store since it last did. At first, that is everything."""

    def __init__(self, store: Store, topics: Topics) -> None:
        self._store, self._topics = store, topics
        self._sent = Published()

    def publish(self) -> list[str]:
        """Gives the names of what was sent."""
        current = gather(self._store)
        news = {
            part: getattr(current, part)
            for part in _NAMES
            if getattr(current, part) not in (None, getattr(self._sent, part))
        }
        if news:
            self._topics.mentions.send(encode(Published(**news)))
            log.info("Published the %s.", " and the ".join(_NAMES[part] for part in news))
        self._sent = current
        return list(news)


_NAMES = {"fit": "poll average", "model": "model", "backtest": "backtest"}

"""The window agent: the monitor of one race, fed from `mentions` on the worker that owns it."""

import logging
from contextlib import closing
from threading import Event

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.db import Store, get_state
from pollwatch.stream.monitor import Monitor
from pollwatch.stream.sinks.delivery import delivering
from pollwatch.stream.stack import journal
from pollwatch.stream.stack.inbox import Inbox
from pollwatch.stream.stack.mirror import Mirror
from pollwatch.stream.stack.points import Points
from pollwatch.stream.stack.settings import Server
from pollwatch.stream.stack.sinks import restore_deliveries, stack_sinks
from pollwatch.stream.stack.topics import Overtaken, Topics
from pollwatch.stream.stack.turns import Turns
from pollwatch.stream.threads import explain, in_background
from pollwatch.stream.watchers import all_watchers

log = logging.getLogger(__name__)

_RETRY_SECONDS = 3


class WindowAgent:
    def __init__(
        self, race: Race, store: Store, topics: Topics, points: Points, grafana: Server | None
    ) -> None:
        self.race, self.store, self.topics = race, store, topics
        self.inbox = Inbox(topics.mentions)
        self._points = points
        self._sinks = stack_sinks(race, topics, grafana)

    def own(self, stop: Event) -> None:
        """Run the race until `stop`. After any failure, start again from the journal."""
        while not stop.is_set():
            try:
                with self.store.sole_monitor(), closing(self.store):
                    if self._recover(stop):
                        self._serve(stop)
            except Overtaken:
                log.warning("%s: another worker has written to the journal.", self.race.name)
                stop.wait(_RETRY_SECONDS)
            except Exception as error:
                log.error("%s is paused: %s", self.race.name, explain(error))
                stop.wait(_RETRY_SECONDS)

    def _recover(self, stop: Event) -> bool:
        self._check_topics()
        entries = 0
        for count in journal.replay(self.store, self.race, self.topics):
            entries += count
            if stop.is_set():
                return False
        self._check_topics()
        restore_deliveries(self.store, self.topics)
        place = self.store.folder
        log.info("Took %s, replaying %d journal entries into %s.", self.race.name, entries, place)
        return True

    def _check_topics(self) -> None:
        with self.store.read() as db:
            known = get_state(db, "topics")
        if known not in (None, self.topics.identity):
            raise PollwatchError(
                f"{self.store.folder} was built from topics that have since been deleted. To "
                "start afresh, stop the workers, and delete that folder and all the race's topics."
            )

    def _serve(self, stop: Event) -> None:
        monitor = Monitor(self.race, self.store, all_watchers(self.race, self.store), self._sinks)
        turns = Turns(monitor, self.topics, self.inbox)
        mirror = Mirror(self.race, self.store, self._points, turns.standing())
        with delivering(self.store, self._sinks), in_background({"mirror": mirror.follow}):
            while not stop.is_set():
                if turns.turn():
                    mirror.standing = turns.standing()

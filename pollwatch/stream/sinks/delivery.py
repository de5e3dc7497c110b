"""Step 4 of the commit order: sending the outbox. A crash may repeat a delivery, never lose one."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Protocol

from pollwatch.errors import PollwatchError
from pollwatch.store import outbox
from pollwatch.store.alerts import Alert, find_alert
from pollwatch.store.db import Store
from pollwatch.stream.threads import in_background

log = logging.getLogger(__name__)

LONGEST_WAIT = 900
_POLL_SECONDS = 0.1


class Sink(Protocol):
    @property
    def name(self) -> str:
        """Unique in the race, and free of secrets: it is stored and shown."""

    def wants(self, alert: Alert, news: bool) -> bool:
        """Whether to queue an alert. It is not `news` when it comes from catching up on history."""

    def send(self, alert: Alert) -> None:
        """Deliver, or raise a PollwatchError whose message holds no secret."""


def deliver_due(store: Store, sink: Sink, now: int) -> bool:
    """Try the sink's oldest due alert. False when none was due."""
    with store.read() as db:
        due = outbox.next_due(db, sink.name, now, LONGEST_WAIT)
        alert = find_alert(db, due[0]) if due else None
    if not due or not alert:
        return False
    try:
        sink.send(alert)
    except Exception as error:
        # A library's own message may quote a URL, and URLs are secrets.
        cause = str(error) if isinstance(error, PollwatchError) else type(error).__name__
        wait = min(2 ** min(due[1], 20), LONGEST_WAIT)
        log.warning(
            "Alert %s did not reach %s (%s); next try in %d s.", alert.id, sink.name, cause, wait
        )
        with store.write() as db:
            outbox.mark_failed(db, sink.name, alert.id, cause, now + wait)
    else:
        with store.write() as db:
            outbox.mark_delivered(db, sink.name, alert.id, now)
    return True


def delivering(store: Store, sinks: Sequence[Sink]) -> AbstractContextManager[None]:
    """Deliver in the background, with a thread for each sink so that a dead one delays no other."""
    return in_background({sink.name: partial(_keep_delivering, store, sink) for sink in sinks})


def _keep_delivering(store: Store, sink: Sink, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            if not deliver_due(store, sink, int(time.time())):
                stop.wait(_POLL_SECONDS)
        except (PollwatchError, OSError) as error:
            log.error("Deliveries to %s are paused: %s", sink.name, error)
            stop.wait(30)
    store.close()

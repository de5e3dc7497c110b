"""Where a window agent sends alerts, and how the next owner knows what has been sent."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass

from pollwatch.race import Race
from pollwatch.store.alerts import Alert, public_fields
from pollwatch.store.db import Store
from pollwatch.stream.sinks.delivery import Sink
from pollwatch.stream.sinks.subscribers import subscriber_sinks
from pollwatch.stream.stack.cluster import KafkaFailed
from pollwatch.stream.stack.grafana import Annotations
from pollwatch.stream.stack.settings import Server
from pollwatch.stream.stack.topics import Topic, Topics

_DELIVERED = b"delivered "


def stack_sinks(race: Race, topics: Topics, grafana: Server | None) -> list[Sink]:
    sinks: list[Sink] = [AlertsTopic(race, topics.alerts), *subscriber_sinks(race)]
    sinks += [Annotations(race, grafana)] if grafana else []
    return [_Noted(sink, topics.notes) for sink in sinks]


def restore_deliveries(store: Store, topics: Topics) -> None:
    """Mark what earlier owners delivered."""
    notes = [note for _, note in topics.notes.read() if note.startswith(_DELIVERED)]
    with store.write() as db:
        db.executemany(
            "UPDATE outbox SET delivered = ?, error = NULL "
            "WHERE sink = ? AND alert = ? AND delivered IS NULL",
            (json.loads(note.removeprefix(_DELIVERED)) for note in notes),
        )


class AlertsTopic:
    """Every alert once, as JSON keyed by its id."""

    name = "kafka:alerts"

    def __init__(self, race: Race, topic: Topic) -> None:
        self._race, self._topic = race, topic
        self._sent: set[bytes] = set()
        self._read = 0

    def wants(self, alert: Alert, news: bool) -> bool:
        return True

    def send(self, alert: Alert) -> None:
        end = self._topic.ends()[0]
        self._sent.update(record.key for record in self._topic.records(self._read, end))
        self._read = end
        if (key := alert.id.encode()) not in self._sent:
            fields = {"race": self._race.name, "simulated": self._race.simulated}
            following = self._topic.send(
                json.dumps(fields | public_fields(alert)).encode(), key=key
            )
            self._sent.add(key)
            self._read += following == end + 1


@dataclass(frozen=True)
class _Noted:
    sink: Sink
    notes: Topic

    @property
    def name(self) -> str:
        return self.sink.name

    def wants(self, alert: Alert, news: bool) -> bool:
        return self.sink.wants(alert, news)

    def send(self, alert: Alert) -> None:
        self.sink.send(alert)
        # To fail now would be to send it again; without the note, only a new owner might.
        with suppress(KafkaFailed):
            note = json.dumps([int(time.time()), self.name, alert.id])
            self.notes.send(_DELIVERED + note.encode())

"""A race's topics, and reading and writing messages of any size on them."""

import json
import logging
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from kafka import TopicPartition, errors

from pollwatch.race import Race
from pollwatch.stream.stack.cluster import PATIENCE_SECONDS, Cluster
from pollwatch.stream.stack.records import BadRecord
from pollwatch.stream.stack.settings import kafka_settings, race_key
from pollwatch.times import DAY, HOUR

log = logging.getLogger(__name__)

RECORD_BYTES = 512_000
RAW_DAYS = 3  # Authors' ids and every post's text, kept for a weekend without workers.
TEXT_DAYS = 7  # The text of matched posts, which a new window agent takes along.

# A long message is cut up. Its last record lists the offsets of the others.
PIECE, _LAST, _FENCE = "pollwatch-piece", "pollwatch-pieces", "pollwatch-offset"

Headers = Sequence[tuple[str, bytes]]


class Overtaken(Exception):
    """Someone else has written to a topic that should have one writer."""


@dataclass(frozen=True)
class Topic:
    cluster: Cluster
    name: str
    id: str
    partitions: int

    def ends(self) -> list[int]:
        return self.cluster.offsets(self.name, self.partitions)

    def starts(self) -> list[int]:
        return self.cluster.offsets(self.name, self.partitions, first=True)

    def send(self, value: bytes, partition: int = 0, at: int | None = None, **record: Any) -> int:
        """Write a message, wait for Kafka to have it, and give the offset that follows it.

        With `at`, the message counts only if it lands there: readers skip it otherwise.
        """
        *pieces, last = [
            value[i : i + RECORD_BYTES] for i in range(0, len(value) or 1, RECORD_BYTES)
        ]
        offsets = [self._send(piece, partition, [(PIECE, b"")]) for piece in pieces]
        headers = list(record.pop("headers", ()))
        if pieces:
            headers.append((_LAST, json.dumps(offsets).encode()))
        if at is not None:
            headers.append((_FENCE, str(at + len(pieces)).encode()))
        offset = self._send(last, partition, headers, **record)
        if at is not None and offset != at + len(pieces):
            raise Overtaken
        return offset + 1

    def read(
        self, start: int = 0, end: int | None = None
    ) -> Generator[tuple[int, bytes], None, None]:
        """The first partition's messages that are still kept, each with its last offset."""
        for record in self.records(start, self.ends()[0] if end is None else end):
            headers = dict(record.headers)
            fence = headers.get(_FENCE)
            if PIECE not in headers and fence in (None, str(record.offset).encode()):
                try:
                    yield record.offset, self.whole(record.value, record.headers)
                except BadRecord as error:
                    log.error("%s, offset %d: %s", self.name, record.offset, error)

    def whole(self, value: bytes | None, headers: Headers, partition: int = 0) -> bytes:
        """The message that a record ends."""
        listed = dict(headers).get(_LAST)
        if listed is None:
            return value or b""
        try:
            offsets = [int(offset) for offset in json.loads(listed)]
            end = min(offsets[-1] + 1, self.ends()[partition])
            found = {
                record.offset: record.value or b""
                for record in self.records(max(offsets[0], 0), end, partition)
                if record.offset in offsets
            }
            return b"".join([*(found[offset] for offset in offsets), value or b""])
        except (ValueError, TypeError, LookupError):
            raise BadRecord("the earlier pieces of this message are gone. Send it again.") from None

    def records(self, start: int, end: int, partition: int = 0) -> Iterator[Any]:
        if start >= end:
            return
        place = TopicPartition(self.name, partition)
        with self.cluster.explained(), closing(self.cluster.consumer()) as consumer:
            consumer.assign([place])
            consumer.seek(place, start)
            heard = time.monotonic()
            while (consumer.position(place, PATIENCE_SECONDS * 1000) or 0) < end:
                if records := consumer.poll(500).get(place):
                    yield from (record for record in records if start <= record.offset < end)
                    heard = time.monotonic()
                elif time.monotonic() - heard > PATIENCE_SECONDS:
                    raise errors.KafkaTimeoutError

    def _send(self, value: bytes, partition: int, headers: Headers, **record: Any) -> int:
        with self.cluster.explained():
            sent = self.cluster.producer.send(
                self.name, value, partition=partition, headers=headers, **record
            )
            offset: int = sent.get(PATIENCE_SECONDS + 5).offset
        return offset


@dataclass(frozen=True)
class Topics:
    posts: Topic
    mentions: Topic
    journal: Topic
    alerts: Topic
    notes: Topic
    dead_letters: Topic

    @property
    def identity(self) -> list[str]:
        """Changes if a topic whose offsets a store holds is deleted and made again."""
        return [topic.id for topic in (self.posts, self.mentions, self.journal)]

    def bury(self, source: Topic, partition: int, offset: int, value: bytes, reason: str) -> None:
        """Set a record aside as a dead letter."""
        place = f"{source.name}, partition {partition}, offset {offset}"
        log.error("%s is now a dead letter: %s", place, reason)
        headers = [("reason", reason.encode(errors="replace")), ("from", place.encode())]
        self.dead_letters.send(value, headers=headers)


@contextmanager
def connected(race: Race) -> Iterator[Topics]:
    """The race's topics on the cluster that the environment names."""
    with closing(Cluster(kafka_settings())) as cluster:
        yield open_topics(cluster, race)


def open_topics(cluster: Cluster, race: Race) -> Topics:
    """The race's topics, created if this is its first use of the cluster."""
    limit = race.posts.keep_text_days
    raw, text = (min(days, limit or days) for days in (RAW_DAYS, TEXT_DAYS))
    kinds = {
        "posts": _topic(raw, cluster.settings.partitions),
        "mentions": _topic(text),
        "journal": _topic(),
        "alerts": _topic(),
        "notes": _topic(),
        "dead-letters": _topic(raw),
    }
    names = {kind: f"{cluster.settings.prefix}.{race_key(race)}.{kind}" for kind in kinds}
    found = cluster.create({names[kind]: topic for kind, topic in kinds.items()})
    if limit:
        with_text = [names[kind] for kind in ("posts", "mentions", "dead-letters")]
        cluster.shorten_retention(with_text, limit * DAY * 1000)
    return Topics(*(Topic(cluster, name, *found[name]) for name in names.values()))


def _topic(days: int | None = None, partitions: int = 1) -> dict[str, Any]:
    configs = {
        "cleanup.policy": "delete",
        "retention.bytes": -1,
        "retention.ms": days * DAY * 1000 if days else -1,
        "message.timestamp.type": "LogAppendTime",
    }
    if days:
        configs["segment.ms"] = HOUR * 1000  # Kafka deletes only whole segments.
    return {"num_partitions": partitions, "configs": {k: str(v) for k, v in configs.items()}}

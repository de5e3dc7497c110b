"""The connection to Kafka, and its errors in users' terms."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType

from pollwatch.errors import PollwatchError
from pollwatch.stream.stack.settings import KafkaSettings

PATIENCE_SECONDS = 60
_BOOTSTRAP_SECONDS = 10

# It logs every attempt to reconnect; a failure that matters reaches us as an exception.
logging.getLogger("kafka").setLevel(logging.CRITICAL)


class KafkaFailed(PollwatchError):
    """Kafka could not be reached, or refused."""


class Cluster:
    """A producer and a consumer for offsets, shared by all threads."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self._lock = threading.Lock()
        with self.explained():
            self.producer = KafkaProducer(
                **self._connection(),
                enable_idempotence=True,
                acks="all",
                allow_auto_create_topics=False,
                delivery_timeout_ms=PATIENCE_SECONDS * 1000,
            )
            self._offsets = self.consumer()

    def close(self) -> None:
        self.producer.close(timeout=2)
        self._offsets.close()

    def consumer(self) -> Any:
        """One that belongs to no group, and reads where it is told to."""
        return KafkaConsumer(
            **self._connection(),
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            auto_offset_reset="earliest",
            fetch_max_wait_ms=50,
            max_partition_fetch_bytes=4 << 20,
        )

    def offsets(self, topic: str, partitions: int, first: bool = False) -> list[int]:
        """For each partition, the offset of the next record, or of the `first` that is kept."""
        wanted = [TopicPartition(topic, partition) for partition in range(partitions)]
        ask = self._offsets.beginning_offsets if first else self._offsets.end_offsets
        with self.explained(), self._lock:
            found = ask(wanted, timeout_ms=_BOOTSTRAP_SECONDS * 1000)
        return [found[partition] for partition in wanted]

    def create(self, topics: Mapping[str, dict[str, Any]]) -> dict[str, tuple[str, int]]:
        """Create the topics that are missing. Gives each one's id and number of partitions."""
        with self.explained(), closing(KafkaAdminClient(**self._connection())) as admin:
            existing = set(admin.list_topics())
            if missing := {name: topic for name, topic in topics.items() if name not in existing}:
                for result in admin.create_topics(missing, raise_errors=False)["topics"]:
                    error = errors.for_code(result["error_code"])
                    if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                        raise error(result["name"])
            admin.wait_for_topics(list(topics), timeout_ms=PATIENCE_SECONDS * 1000)
            return {
                topic["name"]: (str(topic.get("topic_id")), len(topic["partitions"]))
                for topic in admin.describe_topics(list(topics))
            }

    def shorten_retention(self, topics: Sequence[str], milliseconds: int) -> None:
        with self.explained(), closing(KafkaAdminClient(**self._connection())) as admin:
            for topic in topics:
                wanted = {"retention.ms": str(milliseconds)}
                resource = ConfigResource(ConfigResourceType.TOPIC, topic, wanted)
                found = admin.describe_configs([resource], config_filter="all")["topic"][topic]
                if not 0 <= int(found["retention.ms"]["value"]) <= milliseconds:
                    admin.alter_configs([resource])

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except errors.KafkaError as error:
            # A wrong password or certificate looks like a broker that does not answer.
            remedy = "Check that it is running, and POLLWATCH_KAFKA and _PROTOCOL"
            remedy += ", _CA_FILE, _CERT_FILE" * bool(self.settings.tls)
            remedy += ", _USER, _PASSWORD and the user's rights" * bool(self.settings.user)
            place = f"Kafka at {', '.join(self.settings.servers)}"
            raise KafkaFailed(f"{place} failed ({type(error).__name__}). {remedy}.") from None

    def _connection(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "bootstrap_servers": settings.servers,
            "bootstrap_timeout_ms": _BOOTSTRAP_SECONDS * 1000,
            "reconnect_backoff_max_ms": 1000,
            "security_protocol": settings.protocol,
            "ssl_context": settings.tls,
            "sasl_mechanism": settings.mechanism,
            "sasl_plain_username": settings.user,
            "sasl_plain_password": settings.password,
        }

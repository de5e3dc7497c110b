"""The enrich agent: from a record of `posts` to one of `mentions`. It keeps no state."""

import hashlib

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.author_key import KEY_VARIABLE, author_key
from pollwatch.store.db import Store
from pollwatch.stream.batch import FROM_FILES, Batch
from pollwatch.stream.enrich import Enricher
from pollwatch.stream.stack.cluster import KafkaFailed
from pollwatch.stream.stack.records import Enriched, decode_batch, encode
from pollwatch.stream.stack.topics import PIECE, Headers, Topics
from pollwatch.stream.threads import explain
from pollwatch.tables import POSTS

_KEY_NOTE = b"author-key "


class EnrichAgent:
    def __init__(self, race: Race, topics: Topics) -> None:
        key = author_key(Store(race.folder))
        _agree_on(key, race, topics)
        self._enrich = Enricher(race, key)
        # A fault of this installation must stop the worker now, and not bury every batch.
        sample = ("1", 0, race.candidates[0].aliases[0], "1", False, False, None)
        self._enrich(Batch(FROM_FILES, pl.DataFrame([sample], POSTS, orient="row")))
        self._topics = topics
        self.posts = 0  # Enriched so far.

    def enrich(
        self, partition: int, offset: int, value: bytes | None, headers: Headers
    ) -> Enriched:
        """Several threads may call this, but a partition's results must be sent in order."""
        batch = None
        try:
            if PIECE not in dict(headers):
                value = self._topics.posts.whole(value, headers, partition)
                stamp, posts = decode_batch(value)
                batch = stamp, self._enrich(posts)
        except (KafkaFailed, OSError, MemoryError):
            raise
        except (Exception, pl.exceptions.PanicException) as error:
            self._topics.bury(self._topics.posts, partition, offset, value or b"", explain(error))
        return Enriched(partition, offset, batch)

    def send(self, record: Enriched) -> None:
        self._topics.mentions.send(encode(record))
        self.posts += record.batch[1].posts if record.batch else 0


def _agree_on(key: bytes, race: Race, topics: Topics) -> None:
    """Under two keys one author would count as two, so the first worker's key is the race's."""
    ours = _KEY_NOTE + hashlib.sha256(key).hexdigest()[:8].encode()

    def first() -> bytes | None:
        return next((note for _, note in topics.notes.read() if note.startswith(_KEY_NOTE)), None)

    if (theirs := first()) is None:
        topics.notes.send(ours)
        theirs = first()
    if theirs != ours:
        raise PollwatchError(
            f"{race.name}: other workers hash authors under a different key. Give every worker the "
            f"same {KEY_VARIABLE}; if the first had none, it is the text of its race's author.key."
        )

"""Holding an import's mentions on disk until all of its files have proved readable."""

from collections import defaultdict
from collections.abc import Iterator
from typing import IO

from pollwatch.features.coverage import Activity
from pollwatch.features.mentions import FACTS, Chunk
from pollwatch.stream.batch import Mentions

_LARGEST_CHUNK = 16 << 20


class Spool:
    """Gives chunks back by hour, so that shuffled input is stored as compactly as sorted input."""

    def __init__(self, file: IO[bytes]) -> None:
        self.posts = self.mentions = 0
        self.activity: dict[int, Activity] = {}
        self._file = file
        self._places: dict[int, list[tuple[int, int, int]]] = defaultdict(list)

    def add(self, batch: Mentions) -> None:
        self.posts += batch.posts
        for new in batch.activity:
            old = self.activity.get(new.hour, new)
            self.activity[new.hour] = Activity(
                new.hour, old.minutes | new.minutes, old.sketch | new.sketch
            )
        offset = self._file.tell()
        for chunk in batch.chunks:
            self.mentions += len(chunk.facts) // FACTS.itemsize
            self._places[chunk.hour].append((offset, len(chunk.facts), len(chunk.records)))
            offset += self._file.write(chunk.facts) + self._file.write(chunk.records)

    def chunks(self) -> Iterator[Chunk]:
        for hour, places in sorted(self._places.items()):
            facts, records, size = [], [], 0
            for place in places:
                self._file.seek(place[0])
                facts.append(self._file.read(place[1]))
                records.append(self._file.read(place[2]))
                size += place[2]
                if size > _LARGEST_CHUNK or place is places[-1]:
                    yield Chunk(hour, b"".join(facts), b"".join(records))
                    facts, records, size = [], [], 0

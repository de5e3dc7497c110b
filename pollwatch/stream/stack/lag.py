"""How far a window agent is behind its topics."""

from dataclasses import dataclass

from pollwatch.stream.stack.intake import has_reached
from pollwatch.stream.stack.topics import Topics


@dataclass(frozen=True)
class Backlog:
    """Where the topics ended at one time."""

    time: float
    posts: list[int]
    mentions: int

    @classmethod
    def measure(cls, topics: Topics, now: float) -> "Backlog":
        # Nobody will hear of records that have expired.
        kept = zip(topics.posts.starts(), topics.posts.ends(), strict=True)
        return cls(now, [end * (end > start) for start, end in kept], topics.mentions.ends()[0])

    def is_stored(self, heard: list[int], position: int) -> bool:
        return position >= self.mentions and has_reached(heard, self.posts)

    def records_left(self, heard: list[int], position: int) -> int:
        ends, reached = [self.mentions, *self.posts], [position, *heard, *[0] * len(self.posts)]
        return sum(max(end - at, 0) for end, at in zip(ends, reached, strict=False))


class Lag:
    """Under steady traffic a backlog is never empty, so this follows one until it is stored."""

    def __init__(self, first: Backlog) -> None:
        self.latest = self._goal = first
        self._started = first.time
        self._stored: float | None = None

    def note(self, heard: list[int], position: int) -> None:
        for backlog in self._goal, self.latest:
            if backlog.is_stored(heard, position):
                self._stored, self._goal = backlog.time, self.latest

    def seconds(self, now: float) -> float:
        """All that was sent this long ago has been stored, as far as this owner can tell."""
        return now - (self._started if self._stored is None else self._stored)

    def is_within(self, seconds: float, now: float) -> bool:
        return self._stored is not None and self.seconds(now) <= seconds

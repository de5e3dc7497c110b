"""From Faust's stream of `mentions` to the window agent's thread, with no record missed."""

import queue
import time
from contextlib import closing, suppress

from pollwatch.stream.stack.topics import Topic

_WAIT_SECONDS = 0.1
_LINGER_SECONDS = 0.05  # So that in a flood several records share a transaction.
_RECORDS_AT_ONCE = 256

Messages = list[tuple[int, bytes]]


class Inbox:
    """Faust starts from the group's offset, not the store's, so what it skips is read here."""

    def __init__(self, mentions: Topic) -> None:
        self._mentions = mentions
        self._offered: queue.Queue[tuple[int, bytes | None]] = queue.Queue(_RECORDS_AT_ONCE)

    def offer(self, offset: int, value: bytes | None) -> None:
        """Never waits, since the topic still has the record. None stands for part of a message."""
        with suppress(queue.Full):
            self._offered.put_nowait((offset, value))

    def collect(self, position: int, end: int) -> tuple[Messages, int]:
        """Messages from `position` on, and the position after them. The topic reaches `end`."""
        offered = self._drain()
        messages = []
        while (value := offered.get(position)) is not None:
            messages.append((position, value))
            position += 1
        end = max([end, *(offset + 1 for offset in offered)])
        if messages or end <= position:
            return messages, position
        end = min(end, max(position, self._mentions.starts()[0]) + _RECORDS_AT_ONCE)
        with closing(self._mentions.read(position, end)) as missed:
            return list(missed), end

    def _drain(self) -> dict[int, bytes | None]:
        offered = []
        with suppress(queue.Empty):
            offered.append(self._offered.get(timeout=_WAIT_SECONDS))
            time.sleep(_LINGER_SECONDS)
            while len(offered) < _RECORDS_AT_ONCE:
                offered.append(self._offered.get_nowait())
        return dict(offered)

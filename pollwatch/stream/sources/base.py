"""What every source does, and what those that can go back in time also do."""

import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts import Report
from pollwatch.store.sources import SourceState
from pollwatch.stream.batch import Batch, Receipt

log = logging.getLogger(__name__)

Batches = Generator[Batch, None, None]
Clock = Callable[[], float]
Deliver = Callable[[Batch], None]  # Returning is the acknowledgement: the batch is safe.
Usual = Mapping[str, Sequence[float]]  # A candidate's usual posts in each hour of the UTC day.


class Refused(PollwatchError):
    """Asking again will not help until the user acts, as with a bad token or a spent cap."""


class Stopped(Exception):
    """The program is stopping, so a source gave up what it was doing."""


class Source(Protocol):
    name: str

    def follow(self, state: SourceState, stop: Event) -> Batches:
        """Yield batches from where `state` left off until `stop`, with receipts even when quiet.

        A batch is acknowledged once the next is asked for. Raise a PollwatchError when down.
        """


@dataclass(frozen=True)
class Ask:
    """A request for some candidates' posts from `start` up to `end`."""

    candidates: tuple[str, ...]
    start: int
    end: int
    usual: Usual = field(default_factory=dict)


@runtime_checkable
class Archive(Protocol):
    """A source that can go back."""

    name: str
    paid: bool  # Each answer costs money, and is whole: nothing is asked for twice.
    failing: bool  # Live collection is down, so an attempt now would be wasted.
    longest_ask: int  # In seconds; a whole number of days.

    def earliest(self, now: int) -> int:
        """The first time that it can still supply."""

    def fetch(self, ask: Ask, stop: Event) -> Batches:
        """Yield the posts, and after them the claims that they bear out."""


def with_deletions(receipt: Receipt, report: Report) -> Receipt:
    """Add the deletions that a reader found to a receipt. The report is logged and emptied."""
    for warning in report.warnings():
        log.warning("%s", warning)
    posts, authors = tuple(report.deleted_ids), tuple(report.deleted_authors)
    report.files.clear()
    return replace(receipt, deleted_posts=posts, deleted_authors=authors)


def pause(stop: Event, seconds: float) -> None:
    if stop.wait(max(seconds, 0)):
        raise Stopped

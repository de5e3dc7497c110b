"""What a source hands to the engine, before and after matching."""

from dataclasses import dataclass, field

import msgspec
import polars as pl

from pollwatch.features.coverage import FILES, Activity, Claim
from pollwatch.features.mentions import Chunk
from pollwatch.tables import POSTS


class Receipt(msgspec.Struct, frozen=True, omit_defaults=True):
    """A source's account of itself. It holds only once all its earlier batches are stored."""

    source: str = FILES
    claims: tuple[Claim, ...] = ()
    # It has nothing more to send from before this time, whether or not it covered that time.
    reached: int | None = None
    cursor: str | None = None  # Where to resume; None leaves the last one.
    error: str | None = None  # Why the source is down. None means that it is well.
    deleted_posts: tuple[str, ...] = ()
    deleted_authors: tuple[str, ...] = ()
    # The posts are from files, so their times stand in for claims.
    inferred: bool = False
    # Imports and backfills add history. They close no hour and say nothing of a source's health.
    live: bool = True
    # Ends a replay of files: close and score the hours from the first time up to the second.
    played: tuple[int, int] | None = None


FROM_FILES = Receipt(inferred=True, live=False)


@dataclass(frozen=True)
class Batch:
    """Posts as they were read, or hourly counts from a source that gives no posts."""

    receipt: Receipt
    posts: pl.DataFrame = field(default_factory=POSTS.to_frame)
    counts: tuple[tuple[int, str, int], ...] = ()  # Hour, candidate and posts.


class Mentions(msgspec.Struct, frozen=True, omit_defaults=True):
    """A batch after matching. It holds no author id, and no post that names no candidate."""

    receipt: Receipt  # Without its deletions, which are hashed below.
    matching: int = 0  # Which aliases and stance model scored the chunks.
    posts: int = 0  # How many were read, matched or not.
    chunks: tuple[Chunk, ...] = ()
    activity: tuple[Activity, ...] = ()
    counts: tuple[tuple[int, str, int], ...] = ()
    deleted_posts: tuple[int, ...] = ()
    deleted_authors: tuple[int, ...] = ()

"""Adding history from files: `import`, `import-counts` and `run --replay`."""

import logging
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import polars as pl
from msgspec.structs import replace

from pollwatch.inputs.posts import Report, post_files, read_posts
from pollwatch.progress import progress
from pollwatch.race import Race
from pollwatch.store.author_key import author_key
from pollwatch.store.db import Store
from pollwatch.store.posts import append_chunks, make_deletable
from pollwatch.store.timeline import adopt_step, extend_span
from pollwatch.store.windows import add_counts, refresh_windows
from pollwatch.stream.batch import FROM_FILES, Batch, Mentions
from pollwatch.stream.enrich import Enricher
from pollwatch.stream.ingest import store_posts, store_receipt
from pollwatch.stream.rescore import reconcile
from pollwatch.stream.spool import Spool
from pollwatch.times import HOUR

log = logging.getLogger(__name__)

A = TypeVar("A")
B = TypeVar("B")

_THREADS = min(4, os.cpu_count() or 1)
_POSTS_AN_HOUR = 100
_LARGEST_BATCH = 48 << 20


@dataclass(frozen=True)
class Imported:
    posts: int
    mentions: int
    span: tuple[int, int] | None  # The hours that the files reach.


def import_files(
    race: Race, store: Store, paths: Sequence[Path], now: int, replay: bool = False
) -> Imported:
    return import_posts(race, store, _gathered(file_batches(race, paths)), now, replay)


def file_batches(race: Race, paths: Sequence[Path]) -> Iterator[Batch]:
    """The posts in files, and last the deletions that the files record."""
    report = Report()
    size = sum(path.stat().st_size for path in post_files(paths) if path.is_file())
    with progress("Reading posts", size or None) as advance:
        for posts in read_posts(paths, race.posts, report, advance):
            yield Batch(FROM_FILES, posts)
    log.info("%s", report.describe())
    deleted = tuple(report.deleted_ids), tuple(report.deleted_authors)
    yield Batch(replace(FROM_FILES, deleted_posts=deleted[0], deleted_authors=deleted[1]))


def _gathered(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join batches that return to many hours with a few posts, as those of a shuffled file do.

    Each hour of a batch is packed by itself, and a small pack is slow and large.
    """
    held: list[pl.DataFrame] = []
    passed: set[int] = set()
    for batch in batches:
        held.append(batch.posts)
        posts = pl.concat(held)
        hours = (posts["time"] // HOUR).unique().to_list()
        is_thin = posts.height < _POSTS_AN_HOUR * len(passed.intersection(hours))
        if batch.receipt != FROM_FILES or not is_thin or posts.estimated_size() > _LARGEST_BATCH:
            yield Batch(batch.receipt, posts.rechunk())
            held = []
            passed.update(hours)
    if held:
        yield Batch(FROM_FILES, pl.concat(held, rechunk=True))


def import_posts(
    race: Race, store: Store, batches: Iterable[Batch], now: int, replay: bool = False
) -> Imported:
    """Store every batch or, if reading fails, none. A replay also leaves its hours to be scored."""
    enrich = Enricher(race, author_key(store))
    deleted_posts: list[int] = []
    deleted_authors: list[int] = []
    with tempfile.TemporaryFile(dir=store.folder) as file:
        spool = Spool(file)
        for batch in on_all_cores(enrich, batches):
            spool.add(batch)
            deleted_posts += batch.deleted_posts
            deleted_authors += batch.deleted_authors
        span = (min(spool.activity), max(spool.activity) + HOUR) if spool.activity else None
        whole = Mentions(
            replace(FROM_FILES, played=span if replay else None),
            activity=tuple(spool.activity.values()),
            deleted_posts=tuple(deleted_posts),
            deleted_authors=tuple(deleted_authors),
        )
        with progress("Storing posts"), store.write() as db:
            reconcile(race, store)
            append_chunks(db, spool.chunks(), enrich.matching)
            with ThreadPoolExecutor(1) as pool:
                pool.submit(_flush_log, store)
                pool.submit(file.truncate, 0)  # The store can then have its space.
                make_deletable(db, deleted_posts)
                store_posts(db, race, whole)
                store_receipt(db, whole, now)
                refresh_windows(db, race.names)
    return Imported(spool.posts, spool.mentions, span)


def _flush_log(store: Store) -> None:
    """Write SQLite's log to disk meanwhile, so that the commit has less to wait for.

    SQLite holds no lock on this file, which closing it would drop.
    """
    with Path(f"{store.path}-wal").open("rb") as log_file:
        os.fsync(log_file.fileno())


def import_counts(race: Race, store: Store, counts: pl.DataFrame, step: int) -> None:
    """Store ready-made series, whose rows each cover `step` seconds."""
    times = counts["time"].to_numpy()
    with store.write() as db:
        reconcile(race, store)
        adopt_step(db, race, step)
        add_counts(db, counts)
        extend_span(db, int(times.min()), int(times.max()) + step)
        refresh_windows(db, race.names)


def on_all_cores(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Like `map`, on threads, reading only a few items ahead so that memory stays bounded."""
    with ThreadPoolExecutor(_THREADS) as pool:
        running: deque[Future[B]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > _THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

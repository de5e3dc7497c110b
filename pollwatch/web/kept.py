"""Reads that are kept from one request to the next, until the store revises what they read."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import polars as pl

from pollwatch.store.db import Db
from pollwatch.store.polls import read_revision
from pollwatch.times import DAY, floor
from pollwatch.web.places import Period

_Read = TypeVar("_Read")
_BLOCK = 28 * DAY
_MOST_READS = 1_000


class Kept:
    """One store's reads, each with the revision that it saw. The least recently used go first."""

    def __init__(self) -> None:
        self._reads: OrderedDict[Hashable, tuple[Hashable, Any]] = OrderedDict()
        self._lock = threading.Lock()

    def read(self, db: Db, revision: Hashable, reader: Callable[..., _Read], *args: Any) -> _Read:
        """`reader(db, *args)`, unless it was last called at this revision."""
        key = reader, args
        with self._lock:
            found = self._reads.pop(key, None)
            if found is None or found[0] != revision:
                found = revision, reader(db, *args)
            self._reads[key] = found
            if len(self._reads) > _MOST_READS:
                self._reads.popitem(last=False)
        return cast(_Read, found[1])

    def windows(
        self, db: Db, period: Period, reader: Callable[..., pl.DataFrame], *args: Any
    ) -> pl.DataFrame:
        """`reader(db, start, end, *args)` in blocks, so that a new hour costs only its block."""
        starts = range(floor(period.start, _BLOCK), period.end, _BLOCK)
        blocks = [period.within((start, start + _BLOCK)) for start in starts] or [period]
        return pl.concat(
            self.read(db, _window_revision(db, block), reader, *block, *args) for block in blocks
        )


def _window_revision(db: Db, period: Period) -> Hashable:
    query = "SELECT max(revision), count(*) FROM revisions WHERE time >= ? AND time < ?"
    return tuple(db.execute(query, period).fetchone())


def fit_revision(db: Db) -> Hashable:
    """What tells one fit of the average from another. The same polls may be fitted many ways."""
    queries = (
        "SELECT count(*), total(estimate), total(high - low), total(as_known) FROM average",
        "SELECT count(*), total(weight), total(length(left_out)) FROM polls",
    )
    return read_revision(db), *(db.execute(query).fetchone() for query in queries)

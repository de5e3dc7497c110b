"""Moving tables in and out of SQLite."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from pollwatch.store.db import Db

_ROWS_AT_ONCE = 4_000  # Few enough Python objects to stay in the processor's cache.


def select(
    db: Db, schema: Mapping[str, Any], rest: str, values: Sequence[Any] = ()
) -> pl.DataFrame:
    """Run `SELECT <the schema's columns> <rest>`."""
    cursor = db.execute(f"SELECT {', '.join(schema)} {rest}", values)
    pieces = []
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        columns = dict(zip(schema, zip(*rows, strict=True), strict=True))
        pieces.append(pl.DataFrame(columns, schema=dict(schema)))
    return pl.concat(pieces, rechunk=True) if pieces else pl.DataFrame(schema=dict(schema))


def upsert(db: Db, table: str, frame: pl.DataFrame) -> None:
    """Write rows, replacing those with the same key."""
    marks = ", ".join("?" * frame.width)
    statement = f"INSERT OR REPLACE INTO {table} ({', '.join(frame.columns)}) VALUES ({marks})"
    db.executemany(statement, frame.iter_rows())

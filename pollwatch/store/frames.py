"""Moving tables in and out of SQLite."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from pollwatch.store.db import Db


def select(
    db: Db, schema: Mapping[str, Any], rest: str, values: Sequence[Any] = ()
) -> pl.DataFrame:
    """Run `SELECT <the schema's columns> <rest>`."""
    rows = db.execute(f"SELECT {', '.join(schema)} {rest}", values).fetchall()
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(dict(zip(schema, columns, strict=True)), schema=dict(schema))


def upsert(db: Db, table: str, frame: pl.DataFrame) -> None:
    """Write rows, replacing those with the same key."""
    marks = ", ".join("?" * frame.width)
    statement = f"INSERT OR REPLACE INTO {table} ({', '.join(frame.columns)}) VALUES ({marks})"
    db.executemany(statement, frame.iter_rows())

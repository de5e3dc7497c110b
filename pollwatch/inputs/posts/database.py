"""Posts in the SQLite file that twint's `--database` writes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.rows import MAX_ROWS


def read_database(file: IO[bytes], name: str, columns: Columns) -> Iterator[pl.DataFrame]:
    """Batches of the wanted columns of the table `tweets`, as text."""
    address = f"{Path(str(getattr(file, 'name', name))).absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as db:
            found = db.execute(
                "SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c"
                " WHERE t.type = 'table' AND t.name = 'tweets'"
            ).fetchall()
            if not found:
                raise sqlite3.DatabaseError("no table named tweets")
            columns.check([column for (column,) in found], name)
            names = [column for (column,) in found if columns.wants(column)]
            quoted = ('"' + column.replace('"', '""') + '"' for column in names)
            rows = db.execute(
                f"SELECT {', '.join(f'CAST({q} AS TEXT)' for q in quoted)} FROM tweets"
            )
            while batch := rows.fetchmany(MAX_ROWS):
                yield pl.DataFrame(batch, dict.fromkeys(names, pl.String), orient="row")
    except sqlite3.Error as error:
        raise PollwatchError(
            f"{name}: this is not a database that twint wrote ({error}). Export the posts as CSV."
        ) from None

"""What every kind of file is turned into on its way to posts."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.streams import MIB

MAX_ROWS = 100_000


@dataclass(frozen=True)
class Rows:
    """The wanted columns as text, under the file's own names, and the line of each row."""

    cells: pl.DataFrame
    lines: pl.Series


NO_ROWS = Rows(pl.DataFrame(), pl.Series(dtype=pl.Int64))


class Splitter(Protocol):
    """Takes whole records off the front of a block of UTF-8."""

    line: int  # The number of the first line not yet taken.
    limit: int  # The most bytes in a record.

    def split(self, data: memoryview, final: bool) -> tuple[Rows, int]:
        """Up to `MAX_ROWS` records, and the bytes they took. A `final` block ends the file."""


def too_long(name: str, line: int, limit: int) -> PollwatchError:
    return PollwatchError(
        f"{name}, line {line}: a record is over the limit of {limit // MIB} MiB. "
        "Remove it, or write one post to a line."
    )


def take_rows(
    splitter: Splitter, data: memoryview, final: bool, name: str
) -> Generator[Rows, None, memoryview]:
    """Give the whole records in a block, and return the rest."""
    while len(data):
        rows, used = splitter.split(data, final)
        if not used:
            break
        data = data[used:]
        yield rows
    if len(data) > (0 if final else splitter.limit):
        raise too_long(name, splitter.line, splitter.limit)
    return data

"""Rows that are set aside, and how they are reported."""

from collections import defaultdict
from itertools import groupby

import polars as pl

from pollwatch.inputs.table import Table

_MAX_FAULTS = 100


class Faults:
    """The first fault found in each row of a table."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._causes: dict[int, str] = {}

    def add(self, bad: pl.Series, cause: str, *columns: str) -> None:
        """Set rows aside. Each `{}` in the cause stands for one column's heading and cell."""
        for row in bad.fill_null(False).arg_true():
            if row not in self._causes:
                self._causes[row] = cause.format(*(self._cell(row, name) for name in columns))

    def sound(self) -> pl.Series:
        """Which rows have no fault."""
        return ~pl.int_range(self._table.cells.height, eager=True).is_in(list(self._causes))

    def messages(self) -> list[str]:
        """A line for each fault, in the file's order."""
        lines = defaultdict(list)
        for row, cause in sorted(self._causes.items()):
            lines[cause].append(self._table.lines[row])
        name = self._table.name
        messages = [f"{name}, {_spans(numbers)}: {cause}." for cause, numbers in lines.items()]
        if len(messages) > _MAX_FAULTS:
            rest = sorted(n for numbers in list(lines.values())[_MAX_FAULTS:] for n in numbers)
            messages[_MAX_FAULTS:] = [f"{name}, {_spans(rest)[:2000]}: more faults like these."]
        return messages

    def __len__(self) -> int:
        return len(self._causes)

    def _cell(self, row: int, column: str) -> str:
        cell = repr((self._table.cells[column][row] or "")[:60])[1:-1]
        return f'{self._table.headings[column]} "{cell}"'


def _spans(lines: list[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(lines), lambda p: p[1] - p[0])]
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"line{'s' * (len(lines) > 1)} {', '.join(spans)}"

"""Posts in CSV, with any separator."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from pollwatch.inputs.header import Header
from pollwatch.inputs.posts import scan
from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import MAX_ROWS, NO_ROWS, Rows
from pollwatch.inputs.streams import MIB

NOT_UTF8 = "the bytes are not UTF-8, as those of the first lines are"


class DelimitedSplitter:
    limit = MIB

    def __init__(self, header: Header, columns: Columns, report: FileReport) -> None:
        self.line = header.row + 2
        self._report = report
        self._separator = ord(header.separator)
        self._names = list(dict.fromkeys(filter(columns.wants, header.names)))
        self._slots = np.full(len(header.names), -1)
        self._slots[[header.names.index(name) for name in self._names]] = range(len(self._names))
        self._needed = max(i for i, name in enumerate(header.names, 1) if name)

    def split(self, data: memoryview, final: bool) -> tuple[Rows, int]:
        block = np.frombuffer(data, np.uint8)
        room = min(MAX_ROWS, len(block) // 2 + 1)
        spans = np.empty((room, len(self._names), 3), np.int64)
        rows = np.empty((room, 2), np.int64)
        count, used, lines_used = scan.scan_rows(
            block, self._separator, self._slots, self._needed, final, self.limit, spans, rows
        )
        lines, spans = rows[:count, 0] + self.line, spans[:count]
        self.line += lines_used
        sound = self._sort_out(lines, rows[:count, 1])
        if not sound.any():
            return NO_ROWS, used
        if not sound.all():
            lines, spans = lines[sound], spans[sound]
        cells = pl.DataFrame([_column(n, block, spans[:, i]) for i, n in enumerate(self._names)])
        return self._without_oddities(cells, pl.Series(lines)), used

    def _sort_out(self, lines: scan.Ints, cells: scan.Ints) -> np.ndarray:
        """Set aside the rows that do not fit the header, and mark the others."""
        width = len(self._slots)
        faults = {
            "a quote is left open or out of place": cells == scan.BAD_QUOTES,
            f"the row has fewer cells than the header's {width}": (cells >= 0)
            & (cells < self._needed),
            f"the row has more cells than the header's {width}": cells > width,
        }
        for cause, broken in faults.items():
            self._report.put_aside(lines[broken].tolist(), cause)
        return (cells >= self._needed) & (cells <= width)

    def _without_oddities(self, cells: pl.DataFrame, lines: pl.Series) -> Rows:
        """Leave out rows with bytes that are not text, and the headers of files joined together."""
        keep = None
        last = cells.to_series(-1)
        if (last == last.name).any():
            keep = cells.select(pl.any_horizontal(c != c.name for c in cells)).to_series()
        if any(column.has_nulls() for column in cells):
            decoded = cells.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
            self._report.put_aside(lines.filter(~decoded), NOT_UTF8)
            keep = decoded if keep is None else decoded & keep
        return Rows(cells, lines) if keep is None else Rows(cells.filter(keep), lines.filter(keep))


def _column(name: str, block: NDArray[np.uint8], spans: scan.Ints) -> pl.Series:
    """A column's cells; null where they are not UTF-8."""
    text = np.empty(int((spans[:, 1] - spans[:, 0]).sum()), np.uint8)
    offsets = np.zeros(len(spans) + 1, np.int64)
    scan.gather(block, np.ascontiguousarray(spans), text, offsets)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    cells = pl.Series(name, pa.Array.from_buffers(pa.large_binary(), len(spans), buffers))
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        return pl.Series(name, list(map(_decoded, cells)), pl.String)


def _decoded(cell: bytes) -> str | None:
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return None

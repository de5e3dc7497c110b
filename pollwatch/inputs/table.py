"""A small flat file, read whole with every cell as text."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.header import Header, IsHeader, find_text_header, key, listed
from pollwatch.inputs.sheets import MAX_CELLS, read_parquet, read_workbook
from pollwatch.inputs.streams import MIB, Stream, encoding_of, open_file

MAX_BYTES = 128 * MIB


@dataclass(frozen=True)
class Table:
    """Cells are stripped, and null where blank. Columns are named by `key`."""

    name: str
    cells: pl.DataFrame
    lines: pl.Series  # Where each row starts in the file, from 1.
    headings: dict[str, str]  # Each column's name as the file spells it.

    def column(self, *names: str) -> pl.Series | None:
        """The first of these columns that the file has, however it spells them."""
        return next((self.cells[key(n)] for n in names if key(n) in self.headings), None)

    def filter(self, keep: pl.Series) -> "Table":
        return Table(self.name, self.cells.filter(keep), self.lines.filter(keep), self.headings)

    def refuse(self, bad: pl.Series, column: str, cause: str) -> None:
        """Raise for the first bad row, if any: `FILE, line 3: COLUMN "CELL" CAUSE`."""
        if bad.any():
            row = bad.arg_true()[0]
            cell = repr((self.cells[column][row] or "")[:60])[1:-1]
            place = f"{self.name}, line {self.lines[row]}"
            raise PollwatchError(f'{place}: {self.headings[column]} "{cell}" {cause}')

    def lacks(self, what: str, fix: str) -> PollwatchError:
        """The error for a missing column."""
        names = listed(list(self.headings.values()))
        return PollwatchError(f"{self.name}: no {what} column among {names}. {fix}")


def read_table(source: Path | bytes, is_header: IsHeader, name: str | None = None) -> Table:
    """Read CSV with any separator, a workbook or Parquet, also gzipped or in zstd.

    The header is the first row that `is_header` accepts. With none it is the fullest of the
    first rows, so that the caller can say which column is missing.
    """
    name = name or str(source if isinstance(source, Path) else "the data")
    with open_file(source) if isinstance(source, Path) else io.BytesIO(source) as file:
        stream = Stream(file, name)
        data = stream.whole(MAX_BYTES)
    if stream.kind == "parquet":
        names, cells = _read_parquet(data, name)
        lines = pl.int_range(1, cells.height + 1, eager=True)
    elif stream.kind == "workbook":
        header, sheet = read_workbook(data, name, is_header)
        names, cells = header.names, sheet[header.row + 1 :]
        lines = pl.int_range(cells.height, eager=True) + header.row + 2
    else:
        text = _decode(data, name)
        if text.lstrip()[:14].lower().startswith(("<!doctype html", "<html")):
            raise PollwatchError(f"{name}: this is a web page, not a table. Get the CSV file.")
        header = find_text_header(text, is_header)
        names, (cells, lines) = header.names, _read_rows(text, header, name)
    table = _tidy(name, names, cells, lines)
    if table.cells.is_empty():
        what = "has a header but no rows" if names else "is empty"
        raise PollwatchError(f"{name}: the file {what}. Export it again.")
    return table


def _decode(data: bytes, name: str) -> str:
    encoding = encoding_of(data, name)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PollwatchError(
            f"{name}, line {line}: the bytes are not text in {encoding}, as the rest seem to be. "
            "Save the file as UTF-8."
        ) from None


def _read_parquet(data: bytes, name: str) -> tuple[list[str], pl.DataFrame]:
    batches, cells = [], 0
    for batch in read_parquet(io.BytesIO(data), name, lambda _: True):
        batches.append(batch)
        cells += batch.height * batch.width
        _check_cells(cells, name)
    frame = pl.concat(batches) if batches else pl.DataFrame()
    return frame.columns, frame


def _read_rows(text: str, header: Header, name: str) -> tuple[pl.DataFrame, pl.Series]:
    file = io.StringIO(text, newline=None)
    for _ in range(header.row + 1):
        file.readline()
    reader = csv.reader(file, delimiter=header.separator, skipinitialspace=True, strict=True)
    width, rows, lines, line = len(header.names), [], [], header.row + 2
    try:
        for row in reader:
            if len(row) > width and header.recognised and "".join(row[width:]).strip():
                raise csv.Error(f"{len(row)} cells under {width} column names")
            if row and not row[0].startswith("```"):
                rows.append(row if len(row) == width else (row + [""] * width)[:width])
                lines.append(line)
            line = header.row + 2 + reader.line_num
            _check_cells(line * max(width, 10), name)
    except csv.Error as error:
        raise PollwatchError(
            f"{name}, line {line}: the row is broken ({error}). Check its quotes and separators."
        ) from None
    columns = [pl.Series(str(i), c, pl.String) for i, c in enumerate(zip(*rows, strict=True))]
    return pl.DataFrame(columns), pl.Series(lines, dtype=pl.Int64)


def _check_cells(cells: int, name: str) -> None:
    if cells > MAX_CELLS:
        raise PollwatchError(
            f"{name}: the file is over the limit of {MAX_CELLS:,} cells or "
            f"{MAX_CELLS // 10:,} lines. Split it."
        )


def _tidy(name: str, names: list[str], cells: pl.DataFrame, lines: pl.Series) -> Table:
    """Name the columns, and drop empty rows and repeats of the header."""
    headings: dict[str, str] = {}
    for position, heading in enumerate(names, 1):
        unique = key(heading) and key(heading) not in headings
        headings[key(heading) if unique else f"{key(heading)}_{position}"] = heading
    if cells.is_empty() or not names:
        return Table(name, pl.DataFrame(), lines, headings)
    cells = cells.select(
        pl.nth(i).str.strip_chars().replace("", None).alias(n) for i, n in enumerate(headings)
    )
    blank = pl.all_horizontal(pl.col(n).is_null() for n, h in headings.items() if h)
    repeat = pl.all_horizontal(pl.col(n).eq_missing(h or None) for n, h in headings.items())
    return Table(name, cells, lines, headings).filter(cells.select(~blank & ~repeat).to_series())

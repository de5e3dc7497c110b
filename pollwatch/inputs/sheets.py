"""Workbooks and Parquet files, with every cell as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO

import polars as pl
import pyarrow as pa

from pollwatch.errors import PollwatchError
from pollwatch.inputs.header import Header, IsHeader, find_header
from pollwatch.inputs.streams import MIB, check_ratio

MAX_WORKBOOK_BYTES = 256 * MIB  # Unpacked.
MAX_CELLS = 20_000_000
PARQUET_ROWS = 65_536
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    EOFError,
    ValueError,
    RuntimeError,
    OSError,
)


def read_workbook(data: bytes, name: str, is_header: IsHeader) -> tuple[Header, pl.DataFrame]:
    """The header of the first sheet that has one, and all that sheet's rows."""
    import fastexcel

    found = []
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), name)
        workbook = fastexcel.read_excel(data)
        for sheet in workbook.sheet_names:
            cells = workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
            rows = cells.to_polars()
            found.append((find_header(rows.iter_rows(), is_header), rows))
            if found[-1][0].recognised:
                return found[-1]
    except (fastexcel.FastExcelError, *_ZIP_ERRORS):
        found = []
    if not found:
        raise PollwatchError(
            f"{name}: this is a zip archive or a damaged workbook. Unzip it, or save it as CSV."
        )
    return found[0]


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can ask for gigabytes."""
    archive.getinfo("xl/workbook.xml")
    parts = archive.infolist()
    fits = sum(part.file_size for part in parts) <= MAX_WORKBOOK_BYTES
    if not fits or any(_cells(archive.read(part)) > MAX_CELLS for part in parts):
        raise PollwatchError(
            f"{name}: the workbook is over the limit of {MAX_WORKBOOK_BYTES // MIB} MiB unpacked "
            f"or {MAX_CELLS:,} cells a sheet. Save it as CSV."
        )


def _cells(sheet: bytes) -> int:
    columns = {found[1] for found in re.finditer(rb"""r=["']([A-Z]{1,9})\d""", sheet)}
    rows = {found[1] for found in re.finditer(rb"""r=["'][A-Z]*+(\d{1,12})""", sheet)}
    widths = (sum((letter - 64) * 26**i for i, letter in enumerate(c[::-1])) for c in columns)
    return int(max(widths, default=0) * max(map(int, rows), default=0))


def read_parquet(
    file: IO[bytes], name: str, wanted: Callable[[str], bool]
) -> Iterator[pl.DataFrame]:
    """Batches of the wanted columns. A nested field is named `outer.inner`."""
    import pyarrow.parquet as pq

    try:
        size = file.seek(0, io.SEEK_END)
        parquet = pq.ParquetFile(file, pre_buffer=False)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        claimed = sum(group.total_byte_size + 16 * group.num_rows for group in groups)
        leaves = [parquet.schema.column(i).path for i in range(len(parquet.schema))]
        columns = [leaf for leaf in leaves if wanted(leaf.partition(".list.")[0])] or leaves
        # A text that is stored once may stand in every row, so it is shared until it is measured.
        parquet = pq.ParquetFile(file, pre_buffer=False, read_dictionary=columns)
        check_ratio(claimed, size, name)
        for batch in parquet.iter_batches(PARQUET_ROWS, columns=columns, use_threads=False):
            cells = pl.DataFrame([text for column in _plain(batch) for text in _leaves(column)])
            check_ratio(sum(int(c.str.len_bytes().cast(pl.Int64).sum()) for c in cells), size, name)
            yield cells
    except (OSError, ValueError, pa.ArrowException, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise PollwatchError(
            f"{name}: this Parquet file is damaged or cut short ({cause}). Get a whole copy."
        ) from None


def _plain(batch: pa.RecordBatch) -> Iterator[pl.Series]:
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if isinstance(column, pa.DictionaryArray):
            yield pl.Series(name, column.dictionary).gather(pl.Series(column.indices))
        else:
            yield pl.Series(column).alias(name)


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    if isinstance(column.dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _leaves(field.alias(f"{column.name}.{field.name}"))
    elif isinstance(column.dtype, pl.List):
        yield from _leaves(column.list.first())
    elif isinstance(column.dtype, pl.Datetime):
        yield column.dt.to_string("iso:strict")
    else:
        yield column.cast(pl.String, strict=False)

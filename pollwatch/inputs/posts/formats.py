"""Telling a post file's format by its first bytes, and reading its rows a batch at a time."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.header import find_text_header
from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.database import read_database
from pollwatch.inputs.posts.delimited import DelimitedSplitter
from pollwatch.inputs.posts.objects import JsonSplitter, is_one_to_a_line
from pollwatch.inputs.posts.printed import PrintedSplitter, is_printed
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import MAX_ROWS, Rows, Splitter, take_rows
from pollwatch.inputs.sheets import MAX_WORKBOOK_BYTES, read_parquet, read_workbook
from pollwatch.inputs.streams import HEAD_BYTES, MIB, Stream, as_utf8, encoding_of

BLOCK_BYTES = 8 * MIB

# An array, also below comments or in the JavaScript of X's own archive.
_ARRAY = re.compile(r"(?:\s*+(?:```|//|#)[^\n]*+)*+\s*+(?:window\.[\w.]+ *= *)?\[\s*+[{\[\]]")
_OBJECT = re.compile(r'^[ \t]*+\{\s*+["}]', re.MULTILINE)


@dataclass(frozen=True)
class Text:
    """How to read a text file."""

    splitter: Splitter
    start: int  # The bytes of UTF-8 before the first record.
    encoding: str
    returns_only: bool  # Whether lines end in CR alone. Elsewhere a lone CR is text.

    def plain(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        blocks = as_utf8(blocks, self.encoding)
        return (block.replace(b"\r", b"\n") for block in blocks) if self.returns_only else blocks


def read_rows(
    stream: Stream, file: IO[bytes], columns: Columns, report: FileReport
) -> Iterator[Rows]:
    if stream.kind == "parquet":
        in_place = file.seekable() and not stream.packing
        source = file if in_place else io.BytesIO(stream.whole(MAX_WORKBOOK_BYTES))
        yield from _numbered(read_parquet(source, report.name, columns.wants), 1, columns, report)
    elif stream.kind == "workbook":
        data = stream.whole(MAX_WORKBOOK_BYTES)
        header, sheet = read_workbook(data, report.name, columns.is_header)
        columns.check(header.names, report.name)
        cells = pl.DataFrame(dict(zip(header.names, sheet[header.row + 1 :], strict=False)))
        yield from _numbered(cells.iter_slices(MAX_ROWS), header.row + 2, columns, report)
    elif stream.kind == "sqlite":
        yield from _numbered(read_database(file, report.name, columns), 1, columns, report)
    elif text := recognise(stream, columns, report):
        yield from _split(text, text.plain(stream.blocks(BLOCK_BYTES)), report.name)


def _numbered(
    batches: Iterable[pl.DataFrame], line: int, columns: Columns, report: FileReport
) -> Iterator[Rows]:
    for cells in batches:
        columns.check(cells.columns, report.name)
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        lines = pl.int_range(line, line + cells.height, eager=True)
        yield Rows(cells.filter(filled).fill_null(""), lines.filter(filled))
        line += cells.height


def recognise(stream: Stream, columns: Columns, report: FileReport) -> Text | None:
    """None for a file with nothing in it."""
    encoding = encoding_of(stream.head, report.name)
    decoded = codecs.getincrementaldecoder(encoding)("replace").decode(stream.head)
    head = decoded.removeprefix("\ufeff")
    start = 3 * (head != decoded)
    if returns_only := re.match(r"[^\r\n]*+\r++(?!\n)", head) is not None:
        head = head.replace("\r", "\n")
    if not head.strip() and len(stream.head) < HEAD_BYTES:
        return None
    if "\n" not in head and len(stream.head) == HEAD_BYTES and head.lstrip()[:1] not in "{[":
        raise PollwatchError(
            f"{report.name}, line 1: the header is over the limit of {HEAD_BYTES // 1024} KiB. "
            "Is this a file of posts?"
        )
    splitter, header = _splitter(head, columns, report)
    return Text(splitter, start + len(header.encode()), encoding, returns_only)


def _splitter(head: str, columns: Columns, report: FileReport) -> tuple[Splitter, str]:
    """What splits this file, and the text before its first record."""
    if _ARRAY.match(head):
        return JsonSplitter(False, columns, report), ""
    if is_printed(head):
        return PrintedSplitter(report), ""
    header = None if _OBJECT.match(head.lstrip()) else find_text_header(head, columns.is_header)
    if header is None or (not header.recognised and _OBJECT.search(head)):
        return JsonSplitter(is_one_to_a_line(head.encode()), columns, report), ""
    columns.check(header.names, report.name)
    above = re.match(rf"(?:[^\r\n]*+(?:\r\n?|\n|$)){{{header.row + 1}}}", head)
    return DelimitedSplitter(header, columns, report), above[0] if above else ""


def _split(text: Text, blocks: Iterator[bytes], name: str) -> Iterator[Rows]:
    rest, skip = memoryview(b""), text.start
    for block in blocks:
        data = b"".join([rest, block])
        rest, skip = memoryview(data)[skip:], max(skip - len(data), 0)
        rest = yield from take_rows(text.splitter, rest, False, name)
    if len(rest):
        yield from take_rows(text.splitter, memoryview(b"".join([rest, b"\n"])), True, name)

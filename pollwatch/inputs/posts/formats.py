"""Telling a post file's format by its first bytes, and reading its rows a batch at a time."""

import codecs
import io
import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.header import find_text_header
from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.delimited import DelimitedSplitter
from pollwatch.inputs.posts.objects import JsonSplitter
from pollwatch.inputs.posts.printed import PrintedSplitter, is_printed
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import MAX_ROWS, Rows, Splitter, too_long
from pollwatch.inputs.sheets import MAX_WORKBOOK_BYTES, read_parquet, read_workbook
from pollwatch.inputs.streams import HEAD_BYTES, MIB, Stream, as_utf8, encoding_of

BLOCK_BYTES = 8 * MIB

# An array, also in the JavaScript of X's own archive, or an object that its first line leaves open.
_DOCUMENT = re.compile(r"\s*(?:```\w*\s*)?(?:(?:window\.[\w.]+ *= *)?\[\s*[{\[\]]|\{\s*\n)")
_JSON_LINE = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)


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
    elif text := recognise(stream, columns, report):
        yield from _split(text, text.plain(stream.blocks(BLOCK_BYTES)), report)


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
    encoding = encoding_of(_whole_lines(stream.head), report.name)
    decoded = codecs.getincrementaldecoder(encoding)("replace").decode(stream.head)
    head = decoded.removeprefix("\ufeff")
    start = 3 * (head != decoded)
    if returns_only := head.count("\r") > 0 == head.count("\n") or _ends_lines_in_cr(head):
        head = head.replace("\r", "\n")
    if not head.strip() and len(stream.head) < HEAD_BYTES:
        return None
    header = find_text_header(head, columns.is_header)
    is_json = _DOCUMENT.match(head) or _JSON_LINE.match(head.lstrip())
    splitter: Splitter
    if is_json or (not header.recognised and _JSON_LINE.search(head)):
        splitter = JsonSplitter(not _DOCUMENT.match(head), columns, report)
    elif is_printed(head):
        splitter = PrintedSplitter(report)
    elif "\n" not in head.lstrip() and len(stream.head) == HEAD_BYTES:
        raise PollwatchError(
            f"{report.name}, line 1: the header is over the limit of {HEAD_BYTES // 1024} KiB. "
            "Is this a file of posts?"
        )
    else:
        columns.check(header.names, report.name)
        splitter = DelimitedSplitter(header, columns, report)
        start += len(
            "".join(re.findall(r"[^\r\n]*(?:\r*\n|\r|$)", head)[: header.row + 1]).encode()
        )
    return Text(splitter, start, encoding, returns_only)


def _ends_lines_in_cr(head: str) -> bool:
    return re.match(r"[^\r\n]*\r+[^\r\n]", head) is not None


def _whole_lines(head: bytes) -> bytes:
    """A sample that does not stop inside a character, in any encoding."""
    if b"\0" in head[:8]:
        return head[: head.rfind(b" \0") // 4 * 4] if len(head) == HEAD_BYTES else head
    return head[: max(head.rfind(b"\n"), head.rfind(b" ")) + 1] or head


def _split(text: Text, blocks: Iterator[bytes], report: FileReport) -> Iterator[Rows]:
    rest, skip = memoryview(b""), text.start
    for block in blocks:
        data = b"".join([rest, block])
        rest, skip = memoryview(data)[skip:], max(skip - len(data), 0)
        rest = yield from take_records(text.splitter, rest, False, report)
    yield from take_records(text.splitter, memoryview(b"".join([rest, b"\n"])), True, report)


def take_records(
    splitter: Splitter, data: memoryview, final: bool, report: FileReport
) -> Generator[Rows, None, memoryview]:
    """Give the whole records in a block, and return the rest."""
    while len(data):
        rows, used = splitter.split(data, final)
        data = data[used:]
        yield rows
        if not used and (final or len(data) > splitter.limit):
            raise too_long(report.name, splitter)
        if len(rows.lines) < MAX_ROWS // 2 and len(data) <= splitter.limit and not (final and used):
            break
    return data

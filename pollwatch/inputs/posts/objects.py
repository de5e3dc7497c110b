"""Posts in JSON: one record to a line, an array, or indented objects one after another."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import polars as pl

from pollwatch.inputs.posts import scan
from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.envelopes import BrokenRecordError, Record, any_wrapped, unwrap
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import MAX_ROWS, Rows, too_long
from pollwatch.inputs.streams import MIB

MAX_DEPTH = 100
_NOT_JSON = "the record is not valid JSON"
_NOTHING: Record = {}
_decoder = msgspec.json.Decoder()


def is_one_to_a_line(head: bytes) -> bool:
    """Whether the first objects of a file each have a line to themselves."""
    found = np.empty((2, 4), np.int64)
    count, _, _ = scan.scan_objects(np.frombuffer(head, np.uint8), False, found)
    if count == 0:
        return not head.partition(b"\n")[2].startswith((b" ", b"\t"))
    return b"\n" not in head[found[0, 0] : found[0, 1]] and len(set(found[:count, 2])) == count


class JsonSplitter:
    limit = 16 * MIB

    def __init__(self, by_line: bool, columns: Columns, report: FileReport) -> None:
        self.line = 1
        self._by_line, self._columns, self._report = by_line, columns, report

    def split(self, data: memoryview, final: bool) -> tuple[Rows, int]:
        found = np.empty((min(MAX_ROWS, len(data) // 2 + 1), 4), np.int64)
        count, used, lines = scan.scan_objects(np.frombuffer(data, np.uint8), self._by_line, found)
        found = found[:count]
        found[:, 2] += self.line
        self.line += lines
        if len(long := found[found[:, 1] - found[:, 0] > self.limit]):
            raise too_long(self._report.name, long[0, 2], self.limit)
        if final and count < MAX_ROWS and used < len(data):
            self._report.put_aside([self.line], "the file ends inside this record")
            used = len(data)
        deep = found[:, 3] > MAX_DEPTH
        cause = f"the record is nested deeper than the limit of {MAX_DEPTH} levels"
        self._report.put_aside(found[deep, 2].tolist(), cause)
        records, numbers = self._decode(data, found[~deep], not deep.any())
        return rows_of(records, numbers, self._columns, self._report), used

    def _decode(
        self, data: memoryview, found: scan.Ints, gapless: bool
    ) -> tuple[list[Any], list[int]]:
        if self._by_line and gapless and len(found):
            with contextlib.suppress(ValueError, RecursionError):
                records = _decoder.decode_lines(data[: found[-1, 1]])
                if len(records) == len(found):
                    return records, found[:, 2].tolist()
        records, lines, broken = [], [], []
        for start, end, line, _ in found.tolist():
            try:
                records.append(_decode_record(data[start:end]))
                lines.append(line)
            except ValueError:
                broken.append(line)
        self._report.put_aside(broken, _NOT_JSON)
        return records, lines


def _decode_record(text: memoryview) -> Any:
    try:
        return _decoder.decode(text)
    except ValueError:
        # Python writes NaN, and a text cut inside an emoji leaves half a surrogate pair.
        lenient = json.loads(str(text, "utf-8").rstrip(", \r"), parse_constant=lambda _: None)
        whole = json.dumps(lenient, ensure_ascii=False).encode(errors="replace")
        return _decoder.decode(whole)


def rows_of(records: list[Any], lines: Sequence[int], columns: Columns, report: FileReport) -> Rows:
    """The wanted fields of the posts in decoded records."""
    if set(map(type, records)) != {dict} or any_wrapped(records):
        records, lines = _unwrap_all(records, lines, report)
    cells = {column.name: column for column in _fields(records, "", columns)}
    return Rows(pl.DataFrame(cells), pl.Series(lines, dtype=pl.Int64))


def _unwrap_all(
    records: list[Any], lines: Sequence[int], report: FileReport
) -> tuple[list[Record], list[int]]:
    posts: list[Record] = []
    post_lines: list[int] = []
    for record, line in zip(records, lines, strict=True):
        try:
            inside = unwrap(record, report)
        except BrokenRecordError as cause:
            report.put_aside([line], str(cause))
        else:
            posts += inside
            post_lines += [line] * len(inside)
    return posts, post_lines


def _fields(records: list[Record], path: str, columns: Columns) -> Iterator[pl.Series]:
    """Each wanted field as a column. Whole lists pass through C, with no Python for each post."""
    for field in sorted(set().union(*records)):
        name = path + field
        wanted, inside = columns.wants(name), columns.wants_inside(name)
        if not wanted and not inside:
            continue
        values = list(map(dict.get, records, repeat(field)))
        types = set(map(type, values)) - {type(None)}
        if inside and dict in types:
            inner = [value if type(value) is dict else _NOTHING for value in values]
            yield from _fields(inner, f"{name}.", columns)
        if wanted and types - {dict}:
            yield _as_text(name, values, types)


def _as_text(name: str, values: list[Any], types: set[type]) -> pl.Series:
    if types in ({int}, {bool}):
        with contextlib.suppress(OverflowError, TypeError):
            return pl.Series(name, values, pl.Int64 if int in types else pl.Boolean).cast(pl.String)
    return pl.Series(name, values if types == {str} else list(map(_text, values)), pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        return _text(value[0]) if value else None
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value is None or isinstance(value, dict) else str(value)

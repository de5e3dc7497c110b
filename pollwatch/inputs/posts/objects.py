"""Posts in JSON: one record to a line, an array, or indented objects one after another."""

import contextlib
import gc
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.json import Decoder

from pollwatch.inputs.posts import scan
from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.envelopes import any_wrapped
from pollwatch.inputs.posts.records import Shape, are_plain, as_rows, rows_of
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import MAX_ROWS, Rows, too_long
from pollwatch.inputs.streams import MIB

MAX_DEPTH = 100
_LARGE_RECORD = 1_200
_WORTH_A_SHAPE = 1_000  # Records in a block.
_decoder = Decoder()
_shallow = Decoder(dict[str, Raw])


def is_one_to_a_line(head: bytes) -> bool:
    """Whether the first objects of a file each have a line to themselves."""
    found = np.empty((2, 4), np.int64)
    count, *_ = scan.scan_objects(np.frombuffer(head, np.uint8), False, 0, found)
    if count == 0:
        return not head.partition(b"\n")[2].startswith((b" ", b"\t"))
    return b"\n" not in head[found[0, 0] : found[0, 1]] and len(set(found[:count, 2])) == count


class JsonSplitter:
    limit = 16 * MIB

    def __init__(self, by_line: bool, columns: Columns, report: FileReport) -> None:
        self.line, self._margin = 1, 0
        self._by_line, self._columns, self._report = by_line, columns, report
        self._shape: Shape | None = None

    def split(self, data: memoryview, final: bool) -> tuple[Rows, int]:
        found = np.empty((min(MAX_ROWS, len(data) // 2 + 1), 4), np.int64)
        count, used, lines, self._margin = scan.scan_objects(
            np.frombuffer(data, np.uint8), self._by_line, self._margin, found
        )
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
        with _collector_paused():
            return self._rows(data, found[~deep]), used

    def _rows(self, data: memoryview, found: scan.Ints) -> Rows:
        lines = found[:, 2].tolist()
        if len(data) > _LARGE_RECORD * len(found) > 0:
            # Most of a large record is of no use, so a field is decoded only if it is wanted.
            with contextlib.suppress(ValueError):
                records = self._all(_shallow, data, found)
                if not any_wrapped(records):
                    return as_rows(records, lines, self._columns)
        elif self._shape and len(found) > 1:
            with contextlib.suppress(ValueError):
                return self._shape.as_rows(self._all(self._shape.decoder, data, found), lines)
        try:
            records = self._all(_decoder, data, found)
        except ValueError:
            records, lines = self._each(data, found)
        if len(records) >= _WORTH_A_SHAPE and are_plain(records):
            # msgspec refuses some names for a field, such as those with a quote in them.
            with contextlib.suppress(ValueError):
                self._shape = Shape(records, self._columns)
        return rows_of(records, lines, self._columns, self._report)

    def _all(self, decoder: Decoder[Any], data: memoryview, found: scan.Ints) -> list[Any]:
        start, end = found[:, 0], found[:, 1]
        if self._by_line and len(found) and (start[1:] == end[:-1] + 1).all():
            records = decoder.decode_lines(data[start[0] : end[-1]])
            if len(records) == len(found):
                return records
        return [decoder.decode(data[i:j]) for i, j in found[:, :2].tolist()]

    def _each(self, data: memoryview, found: scan.Ints) -> tuple[list[Any], list[int]]:
        records, lines, broken = [], [], []
        for start, end, line, _ in found.tolist():
            try:
                records.append(_decode_record(data[start:end]))
                lines.append(line)
            except ValueError:
                broken.append(line)
        self._report.put_aside(broken, "the record is not valid JSON")
        return records, lines


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Decoded JSON has no cycles, and looking for them takes as long as decoding it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _decode_record(text: memoryview) -> Any:
    try:
        return _decoder.decode(text)
    except ValueError:
        # Python writes NaN, and a text cut inside an emoji leaves half a surrogate pair.
        lenient = json.loads(str(text, "utf-8").rstrip(", \r"), parse_constant=lambda _: None)
        whole = json.dumps(lenient, ensure_ascii=False).encode(errors="replace")
        return _decoder.decode(whole)

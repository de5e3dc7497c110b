"""Compiled scans that find where each record of a block starts and ends.

Library readers give up on a whole block for one broken line, lose line numbers where a text holds
line breaks, and let one unclosed quote swallow the rest of a file. These scans do none of that.
"""

import numpy as np
from numpy.typing import NDArray

from pollwatch.features.scanning import Bytes, copy_bytes, find_either
from pollwatch.jit import kernel

Ints = NDArray[np.int64]

NEWLINE, RETURN, TAB, SPACE, QUOTE, BACKSLASH = b'\n\r\t "\\'
OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
UNFINISHED, BAD_QUOTES = -1, -2


@kernel(_nrt=False)
def scan_rows(
    data: Bytes, separator: int, slots: Ints, needed: int, final: bool, limit: int, spans: Ints,
    rows: Ints,
) -> tuple[int, int, int]:  # fmt: skip
    """Split a block into rows of delimited cells.

    Cell i of a row goes to `spans[row, slots[i]]` as start, end and whether it is quoted. Each of
    `rows` is a line, counted from 0, and a number of cells or `BAD_QUOTES`. A row with fewer cells
    than `needed`, or more than `slots`, takes one line only. Blank rows are left out.
    Gives the number of rows, and the bytes and lines used.
    """
    count, position, line = 0, 0, 0
    while position < len(data) and count < len(rows):
        stop = min(len(data), position + limit)
        cells, end, breaks, blank = _row(data, position, stop, separator, slots, spans[count], 1)
        if cells == UNFINISHED and stop == len(data) and not final:
            break
        if not needed <= cells <= len(slots):
            # Some tools write quotes as they come, with no meaning.
            plain, end, quotes, blank = _row(
                data, position, stop, separator, slots, spans[count], 0
            )
            if plain == UNFINISHED:
                break
            fits = needed <= plain <= len(slots) and quotes % 2 == 0
            cells, breaks = plain if fits else BAD_QUOTES if cells < 0 or breaks else cells, 0
        if not blank:
            rows[count, 0], rows[count, 1] = line, cells
            count += 1
        position, line = end, line + 1 + breaks
    return count, position, line


@kernel(_nrt=False)
def _row(
    data: Bytes, at: int, stop: int, separator: int, slots: Ints, spans: Ints, quoting: int
) -> tuple[int, int, int, bool]:
    """A row's cells, its end, its inner line breaks (or quotes, if not `quoting`), and if blank."""
    cells, seen, blank = 0, 0, True
    for slot in range(len(spans)):
        spans[slot, 0] = spans[slot, 1] = 0
    while at < stop:
        while at < stop and data[at] == SPACE:
            at += 1
        quoted = quoting and at < stop and data[at] == QUOTE
        start = at + 1 if quoted else at
        if quoted:
            end, at, breaks = _quoted(data, start, stop, separator)
            seen += breaks
            if end < 0:
                return end, at, seen, False
        else:
            end = at = find_either(data, at, stop, separator, NEWLINE)
        while end > start and (data[end - 1] == RETURN or data[end - 1] == SPACE):
            end -= 1
        while start < end and data[start] == SPACE:
            start += 1
        if not quoting:
            for inner in range(start, end):
                seen += data[inner] == QUOTE
            if end - start > 1 and data[start] == QUOTE and data[end - 1] == QUOTE:
                start, end = start + 1, end - 1
        if at >= stop:
            break
        if cells < len(slots) and slots[cells] >= 0:
            span = spans[slots[cells]]
            span[0], span[1], span[2] = start, end, quoted
        blank = blank and end == start
        cells += 1
        if end == start and cells > len(slots):
            cells -= 1
        at += 1
        if data[at - 1] == NEWLINE or (seen and quoting and cells > len(slots)):
            return cells, at, seen, blank
    return UNFINISHED, at, seen, False


@kernel(_nrt=False)
def _quoted(data: Bytes, at: int, stop: int, separator: int) -> tuple[int, int, int]:
    """Where a quoted cell's text ends, where its separator is, and its line breaks.

    A lone quote inside is text if the cell stays on one line. Otherwise a quote was left open.
    """
    breaks, lone = 0, False
    while True:
        at = find_either(data, at, stop, QUOTE, NEWLINE)
        if at + 1 >= stop:
            return UNFINISHED, at, breaks
        after = at + 1
        if data[at] == NEWLINE:
            breaks += 1
        elif data[after] == QUOTE:
            after += 1
        else:
            while after < stop and (data[after] == SPACE or data[after] == RETURN):
                after += 1
            if after == stop:
                return UNFINISHED, at, breaks
            if data[after] == separator or data[after] == NEWLINE:
                return at, after, breaks
            lone = True
        if lone and breaks:
            return BAD_QUOTES, at, breaks
        at = after


@kernel(_nrt=False)
def gather(data: Bytes, spans: Ints, text: Bytes, offsets: Ints) -> None:
    """Copy one column's cells end to end, as Arrow keeps them, with doubled quotes made single."""
    size = 0
    for row in range(len(spans)):
        at, end, quoted = spans[row, 0], spans[row, 1], spans[row, 2]
        while at < end:
            stop = min(find_either(data, at, end, QUOTE, QUOTE) + 1, end) if quoted else end
            size = copy_bytes(text, size, data, at, stop)
            at = stop + (stop < end and data[stop] == QUOTE)
        offsets[row + 1] = size


@kernel(_nrt=False)
def scan_objects(
    data: Bytes, by_line: bool, margin: int, records: Ints
) -> tuple[int, int, int, int]:
    """Split a block into JSON records, without checking them.

    A record is a line or, if not `by_line`, an outermost object, wherever it stands. Each of
    `records` is a start, an end, a line counted from 0, and a depth of nesting. Gives the number
    of records, the bytes and lines used, and the `margin` of spaces that the next block continues.
    """
    count, at, line = 0, 0, 0
    while at < len(data) and count < len(records):
        if data[at] <= SPACE or (not by_line and data[at] != OPEN_OBJECT):
            line += data[at] == NEWLINE
            margin = margin + 1 if data[at] == SPACE or data[at] == TAB else 0
            at += 1
            continue
        end, breaks, depth = _object(data, at, by_line, margin)
        if end == UNFINISHED:
            break
        record = records[count]
        record[0], record[1], record[2], record[3] = at, end, line, depth
        count, at, line, margin = count + 1, end, line + breaks, 0
    return count, at, line, margin


@kernel(_nrt=False)
def _margin(data: Bytes, start: int) -> int:
    at = start
    while at < len(data) and (data[at] == SPACE or data[at] == TAB):
        at += 1
    return at - start


@kernel(_nrt=False, inline="always")
def _string_end(data: Bytes, start: int) -> int:
    """Just past the closing quote. No string spans lines, so an open one spoils only its own."""
    at = start
    while True:
        at = escapes = find_either(data, at, len(data), QUOTE, NEWLINE)
        if at == len(data) or data[at] == NEWLINE:
            return at
        while escapes > start and data[escapes - 1] == BACKSLASH:
            escapes -= 1
        if (at - escapes) % 2 == 0:
            return at + 1
        at += 1


@kernel(_nrt=False)
def _object(data: Bytes, at: int, by_line: bool, margin: int) -> tuple[int, int, int]:
    """A record's end, line breaks and depth. One left open ends where another starts under it."""
    breaks, depth, deepest, indented = 0, 0, 0, True
    while at < len(data):
        byte = data[np.uint64(at)]
        at += 1
        if byte == QUOTE:
            at = _string_end(data, at)
        elif byte == NEWLINE:
            if by_line:
                return at - 1, 0, deepest
            indent = _margin(data, at)
            if indent <= margin and at + indent < len(data):
                indented = indented and data[at + indent] != QUOTE
                if indented and data[at + indent] == OPEN_OBJECT:
                    return at - 1, breaks, deepest
            breaks += 1
        elif byte == OPEN_OBJECT or byte == OPEN_ARRAY:  # noqa: SIM109
            depth += 1
            deepest = max(deepest, depth)
        elif byte == CLOSE_OBJECT or byte == CLOSE_ARRAY:  # noqa: SIM109
            depth -= 1
            if depth == 0 and not by_line:
                return at, breaks, deepest
    return UNFINISHED, breaks, deepest

"""Decoded JSON records as columns of text."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import polars as pl
from msgspec import Raw
from msgspec.json import Decoder

from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.envelopes import BrokenRecordError, Record, any_wrapped, unwrap
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import Rows

_NOTHING: Record = {}
_one_level = Decoder(list[dict[str, Raw] | list[Any] | str | int | float | bool | None])


def rows_of(records: list[Any], lines: Sequence[int], columns: Columns, report: FileReport) -> Rows:
    """The wanted fields of the posts in decoded records."""
    if set(map(type, records)) != {dict} or any_wrapped(records):
        records, lines = _unwrap_all(records, lines, report)
    return as_rows(records, lines, columns)


def as_rows(records: list[Record], lines: Sequence[int], columns: Columns) -> Rows:
    """The wanted fields of posts, whose values are all decoded or all `Raw`."""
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
        if type(next(filter(None, values), None)) is Raw:
            values = _one_level.decode(b"[%b]" % b",".join([value or b"null" for value in values]))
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

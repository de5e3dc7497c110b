"""Decoded JSON records as columns of text."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

import polars as pl
from msgspec import Raw, defstruct
from msgspec.json import Decoder

from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.envelopes import BrokenRecordError, Record, any_wrapped, unwrap
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import Rows

_NOTHING: Record = {}
_one_level = Decoder(list[dict[str, Raw] | list[Any] | str | int | float | bool | None])


def are_plain(records: list[Any]) -> bool:
    """Whether each record is one post as it stands."""
    return set(map(type, records)) == {dict} and not any_wrapped(records)


def rows_of(records: list[Any], lines: Sequence[int], columns: Columns, report: FileReport) -> Rows:
    """The wanted fields of the posts in decoded records."""
    if not are_plain(records):
        records, lines = _unwrap_all(records, lines, report)
    return as_rows(records, lines, columns)


def as_rows(records: list[Record], lines: Sequence[int], columns: Columns) -> Rows:
    """The wanted fields of posts, whose values are all decoded or all `Raw`."""
    return _rows(_fields(records, "", columns), lines)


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


class Shape:
    """Reads records that have no field but those of some plain posts, without making dicts."""

    def __init__(self, posts: list[Record], columns: Columns) -> None:
        self._columns = columns
        names = {f"field{n}": name for n, name in enumerate(sorted(set().union(*posts)))}
        self._wanted = {field: name for field, name in names.items() if columns.reads(name)}
        kinds: dict[str, Any] = {field: Any if field in self._wanted else Raw for field in names}
        # A "tweet" that is not text wraps a post.
        kinds |= {field: str for field, name in names.items() if name == "tweet"}
        fields = [(field, kind, None) for field, kind in kinds.items()]
        record = defstruct("Post", fields, rename=names, forbid_unknown_fields=True, gc=False)
        self.decoder: Decoder[Any] = Decoder(record)

    def as_rows(self, records: list[Any], lines: Sequence[int]) -> Rows:
        cells = (
            column
            for field, name in self._wanted.items()
            for column in _field(name, list(map(attrgetter(field), records)), self._columns)
        )
        return _rows(cells, lines)


def _rows(cells: Iterable[pl.Series], lines: Sequence[int]) -> Rows:
    by_name = {column.name: column for column in cells}
    return Rows(pl.DataFrame(by_name), pl.Series(lines, dtype=pl.Int64))


def _fields(records: list[Record], path: str, columns: Columns) -> Iterator[pl.Series]:
    """Each wanted field as a column. Whole lists pass through C, with no Python for each post."""
    for field in sorted(set().union(*records)):
        if columns.reads(path + field):
            yield from _field(path + field, list(map(dict.get, records, repeat(field))), columns)


def _field(name: str, values: list[Any], columns: Columns) -> Iterator[pl.Series]:
    if type(next(filter(None, values), None)) is Raw:
        values = _one_level.decode(b"[%b]" % b",".join([value or b"null" for value in values]))
    types = set(map(type, values)) - {type(None)}
    if columns.wants_inside(name) and dict in types:
        inner = [value if type(value) is dict else _NOTHING for value in values]
        yield from _fields(inner, f"{name}.", columns)
    if columns.wants(name) and types - {dict}:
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

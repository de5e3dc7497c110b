"""Posts from files, folders, pipes and a service's messages."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts.columns import Columns
from pollwatch.inputs.posts.convert import to_posts
from pollwatch.inputs.posts.formats import BLOCK_BYTES, read_rows, recognise
from pollwatch.inputs.posts.records import rows_of
from pollwatch.inputs.posts.report import Report
from pollwatch.inputs.posts.rows import too_long
from pollwatch.inputs.streams import Stream, open_file
from pollwatch.race.posts import PostSettings
from pollwatch.tables import POSTS

STANDARD_INPUT = Path("-")
SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls"}
_PACKED = {".gz", ".zst", ".zstd", ".bz2"}

_columns = lru_cache(maxsize=8)(Columns)


def is_post_file(path: Path) -> bool:
    """Whether a file found in a folder is one to read, going by its name."""
    inner = Path(path.stem) if path.suffix.lower() in _PACKED else path
    named = inner.suffix.lower() in SUFFIXES or (inner != path and not inner.suffix)
    return named and not path.name.startswith((".", "~$"))


def post_files(paths: Iterable[Path], report: Report | None = None) -> list[Path]:
    """The files that some paths stand for: a folder's are sorted, and include its subfolders'."""
    files = []
    for path in paths:
        if not path.is_dir():
            if path != STANDARD_INPUT and not path.exists():
                raise PollwatchError(f"{path}: no such file or folder. Check the path.")
            files.append(path)
            continue
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
        ]
        # A scraper leaves an empty file for a day on which it found nothing.
        wanted = {file: is_post_file(file) and file.stat().st_size > 0 for file in inside}
        if not any(wanted.values()):
            kinds = ", ".join(sorted(SUFFIXES))
            raise PollwatchError(f"{path}: the folder has no {kinds} file with anything in it.")
        files += filter(wanted.get, inside)
        if report:
            report.passed_over += [str(file) for file in inside if not wanted[file]]
    return files


def read_posts(
    paths: Iterable[Path | str],
    settings: PostSettings,
    report: Report,
    advance: Callable[[float], None] | None = None,
) -> Iterator[pl.DataFrame]:
    """Batches of `tables.POSTS` from files, folders and `-`, duplicates included.

    A file may be refused after some of its batches were given, so keep nothing until the end.
    `advance` is told of each stored byte that is read.
    """
    return _joined(_read_files(post_files(map(Path, paths), report), settings, report, advance))


def _read_files(
    files: list[Path],
    settings: PostSettings,
    report: Report,
    advance: Callable[[float], None] | None,
) -> Iterator[pl.DataFrame]:
    for path in files:
        piped = path == STANDARD_INPUT
        with nullcontext(sys.stdin.buffer) if piped else open_file(path) as file:
            name = "standard input" if piped else str(path)
            yield from read_stream(file, name, settings, report, advance)
        read = report.files[-1]
        if not (read.posts or read.deleted_ids or read.deleted_authors):
            what = "holds no posts" if read.ignored else "is empty: it holds no posts"
            raise PollwatchError(f"{name}: the file {what}. Export it again, or leave it out.")


def _joined(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small batches, since each costs its reader a fixed amount."""
    held: list[pl.DataFrame] = []
    for batch in batches:
        held += [batch] if batch.height else []
        if sum(frame.estimated_size() for frame in held) >= BLOCK_BYTES // 2:
            yield pl.concat(held, rechunk=True)
            held = []
    if held:
        yield pl.concat(held, rechunk=True)


def read_stream(
    source: IO[bytes] | bytes,
    name: str,
    settings: PostSettings,
    report: Report,
    advance: Callable[[float], None] | None = None,
) -> Iterator[pl.DataFrame]:
    """Batches from an open file or from bytes, in which to find no posts is not an error."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    columns, read = _columns(settings.columns), report.start(name)
    rows = read_rows(Stream(file, name, advance), file, columns, read)
    yield from (batch for batch in to_posts(rows, columns, settings, read) if batch.height)
    read.refuse_if_mostly_broken()


def read_records(records: Sequence[Any], name: str, report: Report) -> pl.DataFrame:
    """The posts in decoded JSON, such as X's pages or Jetstream's events. Nothing is refused."""
    settings = PostSettings()
    columns, read = _columns(settings.columns), report.start(name)
    rows = rows_of(list(records), range(1, len(records) + 1), columns, read)
    return pl.concat([POSTS.to_frame(), *to_posts([rows], columns, settings, read)])


def read_tail(
    path: Path, offset: int, line: int, settings: PostSettings, report: Report
) -> tuple[pl.DataFrame, int, int] | None:
    """The next whole records of a file that is still being written, from a byte and its line.

    Start from 0 and 0. Gives the posts and the next byte and line, which stay the same when
    nothing is new. Gives None for a file that can only be read whole, such as a packed one.
    """
    columns, read = _columns(settings.columns), report.start(str(path))
    with open_file(path) as file:
        stream = Stream(file, read.name)
        if stream.packing or stream.kind != "text":
            return None
        text = recognise(stream, columns, read) if b"\n" in stream.head else None
        if text and (text.encoding != "utf-8" or text.returns_only):
            return None
        if text is None:
            return POSTS.to_frame(), offset, line
        if offset:
            text.splitter.line = line
        offset = file.seek(offset or text.start)
        data = memoryview(file.read(text.splitter.limit + BLOCK_BYTES))
    rows, used = text.splitter.split(data, False)
    if not used and len(data) > text.splitter.limit:
        raise too_long(read.name, text.splitter.line, text.splitter.limit)
    posts = pl.concat([POSTS.to_frame(), *to_posts([rows], columns, settings, read)])
    return posts, offset + used, text.splitter.line

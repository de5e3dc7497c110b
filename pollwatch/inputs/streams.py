"""Opening a user's file: unpacking it, telling its kind, and giving its text as UTF-8."""

import codecs
import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

import chardet
import pyarrow as pa

from pollwatch.errors import PollwatchError

log = logging.getLogger(__name__)

MIB = 1 << 20
HEAD_BYTES = MIB // 4
MAX_RATIO = 500  # Real posts pack to about a fifth, and bombs to a thousandth.
RATIO_FROM_BYTES = 32 * MIB

Kind = Literal["text", "parquet", "workbook", "sqlite"]
_PACKINGS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_PACKINGS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_KINDS: dict[bytes, Kind] = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"SQLite format 3\0": "sqlite",
}
# Given more code pages, chardet often takes one accented name for Greek or Chinese.
_ENCODINGS = ["utf-8", "utf-16", "utf-32", "cp1252"]
_FIRST_FOREIGN_LINE = re.compile(rb"[\x80-\xff][^\r\n]*[\r\n]?")


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        raise PollwatchError(f"{path}: no such file. Check the path.") from None
    except OSError as error:
        raise PollwatchError(f"{path}: {error.strerror}. Give a file that can be read.") from None
    with file:
        yield file


class Stream:
    """The unpacked bytes of a file or a pipe. `head` holds the first of them."""

    def __init__(
        self, file: IO[bytes], name: str, advance: Callable[[float], None] | None = None
    ) -> None:
        self.name = name
        self._stored = _Counted(file, advance)
        buffered = io.BufferedReader(self._stored)
        self.packing = next(
            (kind for magic, kind in _PACKINGS.items() if buffered.peek().startswith(magic)), None
        )
        self._file = pa.CompressedInputStream(buffered, self.packing) if self.packing else buffered
        self._unpacked = 0
        self.head = self._read(HEAD_BYTES)
        self.kind: Kind = next(
            (kind for magic, kind in _KINDS.items() if self.head.startswith(magic)), "text"
        )

    def blocks(self, size: int) -> Iterator[bytes]:
        block = self.head + self._read(max(size - len(self.head), 0))
        while block:
            yield block
            block = self._read(size)

    def whole(self, limit: int) -> bytes:
        data = bytearray()
        for block in self.blocks(4 * MIB):
            data += block
            if len(data) > limit:
                raise PollwatchError(
                    f"{self.name}: the file is over the limit of {limit // MIB} MiB. Split it."
                )
        return bytes(data)

    def _read(self, size: int) -> bytes:
        try:
            block: bytes = self._file.read(size)
        except (OSError, pa.ArrowException) as error:
            raise PollwatchError(
                f"{self.name}: the file is damaged or cut short ({error}). Get a whole copy."
            ) from None
        self._unpacked += len(block)
        check_ratio(self._unpacked, self._stored.count, self.name)
        return block


def check_ratio(unpacked: int, stored: int, name: str) -> None:
    if unpacked > max(RATIO_FROM_BYTES, MAX_RATIO * stored):
        raise PollwatchError(
            f"{name}: the file unpacks to over {MAX_RATIO} times its size, which is the limit. "
            "If it is real data, give it as plain text."
        )


class _Counted(io.RawIOBase):
    def __init__(self, file: IO[bytes], advance: Callable[[float], None] | None) -> None:
        self._file, self._advance, self.count = file, advance, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        size: int = self._file.readinto(buffer)  # type: ignore[attr-defined]
        self.count += size
        if self._advance:
            self._advance(size)
        return size


def encoding_of(data: bytes, name: str) -> str:
    """As of the first line that is not ASCII, so that a later bad byte spoils only its line."""
    sample = _FIRST_FOREIGN_LINE.search(data)
    encoding = chardet.detect(
        sample[0] if sample else b"",
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    if encoding == "cp1252":
        log.warning("%s: read as Windows-1252. If that garbles it, save it as UTF-8.", name)
    return encoding or "utf-8"


def as_utf8(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    if encoding == "utf-8":
        return blocks
    return (text.encode() for text in codecs.iterdecode(blocks, encoding, errors="replace"))

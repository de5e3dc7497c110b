"""Finding a flat file's header and separator, below any title rows."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

SEPARATORS = ",\t;|"
MAX_TITLE_ROWS = 50
MAX_COLUMNS = 2_000

IsHeader = Callable[[list[str]], bool]  # Given a row's cells as `key` spells them.


@dataclass(frozen=True)
class Header:
    row: int  # Counted from 0.
    names: list[str]
    separator: str = ","
    recognised: bool = True


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its case, accents, spaces and punctuation: "Tweet ID" is "tweetid"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


def find_header(rows: Iterable[Sequence[str | None]], is_header: IsHeader) -> Header:
    """The first row that `is_header` accepts or, so that an error can list it, the fullest."""
    fullest = Header(0, [], recognised=False)
    for number, row in zip(range(MAX_TITLE_ROWS + 1), rows, strict=False):
        names = [(cell or "").strip() for cell in row[:MAX_COLUMNS]]
        if _filled(names) > 1 and is_header([key(name) for name in names]):
            return Header(number, names)
        if _filled(names) > _filled(fullest.names):
            fullest = Header(number, names, recognised=False)
    return fullest


def find_text_header(text: str, is_header: IsHeader) -> Header:
    """The header among a text's first lines, with the separator that splits it best."""
    lines = re.split(r"\r\n?|\n", text, maxsplit=MAX_TITLE_ROWS + 1)[: MAX_TITLE_ROWS + 1]
    headers = []
    for separator in SEPARATORS:
        found = find_header((_cells(line, separator) for line in lines), is_header)
        headers.append(Header(found.row, found.names, separator, found.recognised))
        if found.recognised:
            del lines[found.row + 1 :]
    return min(headers, key=lambda h: (not h.recognised, h.recognised * h.row, -_filled(h.names)))


def listed(names: Sequence[str]) -> str:
    """Column names for a message."""
    shown = [repr(name[:40])[1:-1] for name in names if name]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))


def _filled(names: list[str]) -> int:
    return sum(map(bool, names))

"""Long lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pollwatch.web.page import NotFound, Page

ROWS_A_PAGE = 100
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Sheet(Generic[_Row]):
    """One page of a long list."""

    rows: Sequence[_Row]
    number: int
    first: int
    total: int


def pick_sheet(page: Page, rows: Sequence[_Row]) -> Sheet[_Row]:
    number = page.place.page or 1
    first = (number - 1) * ROWS_A_PAGE
    if first >= max(len(rows), 1):
        raise NotFound(f"This list has no page {number}.")
    return Sheet(rows[first : first + ROWS_A_PAGE], number, first, len(rows))

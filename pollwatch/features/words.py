"""Cutting texts into words. This is the only part of scoring that reads the text itself.

Kernels here and in the modules beside it allocate nothing, so `_nrt=False` spares them Numba's
reference counting.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from pollwatch.features import letters as kind
from pollwatch.features.letters import BITS, TABLE_SIZE, letter_tables
from pollwatch.features.links import find_links
from pollwatch.features.scanning import Bytes
from pollwatch.jit import kernel
from pollwatch.tables import utf8_buffers

# A key is a polynomial in the folded letters, so two words' keys give the key of both joined.
BASE = np.uint64(0x9E3779B97F4A7C15)
LONGEST = 255
POWERS = np.array([pow(int(BASE), size, 2**64) for size in range(LONGEST + 1)], np.uint64)

# How a word is written: right after # or @, anywhere in a hashtag or handle, with a capital.
HASHTAG, HANDLE, IN_HASHTAG, IN_HANDLE, CAPITAL = 1, 2, 4, 8, 16
SIGNS = HASHTAG | HANDLE

_EACH = np.uint64(0x0101010101010101)  # A 1 in each byte.
_POINT = np.uint64((1 << BITS) - 1)
_MC = np.uint64((ord("m") * int(BASE) + ord("c")) % 2**64)


class Words(NamedTuple):
    """The words of some texts. Those of text i are at bounds[i]:bounds[i + 1]."""

    bounds: NDArray[np.int64]
    keys: NDArray[np.uint64]
    sizes: Bytes  # In folded letters, up to LONGEST.
    gaps: Bytes  # What follows the word: JOINED, SPACE and so on.
    styles: Bytes


def split_words(data: Bytes, offsets: NDArray[np.int64]) -> Words:
    """The words outside links. A hashtag or handle is cut at its capitals and digits."""
    most = int(offsets[-1] - offsets[0]) + 1
    links = np.empty(most, np.int64)
    find_links(data, offsets, links)
    words = Words(
        np.zeros(len(offsets), np.int64), np.empty(most, np.uint64), *np.empty((3, most), np.uint8)
    )
    _split(data, offsets, links, *letter_tables(), words)
    return words


def words_of(texts: Iterable[str] | pl.Series) -> Words:
    """The same for texts that are not yet bytes, in arrays with no room to spare."""
    words = split_words(*utf8_buffers(pl.Series(texts, dtype=pl.String)))
    return Words._make([words.bounds, *(part[: words.bounds[-1]].copy() for part in words[1:])])


def keys_of(single_words: list[str]) -> NDArray[np.uint64]:
    """Each word's key, or 0 for a text that is not exactly one word."""
    words = words_of(single_words)
    return np.where(
        np.diff(words.bounds) == 1, np.r_[words.keys, np.uint64(0)][words.bounds[:-1]], 0
    )


@kernel(_nrt=False, inline="always")
def _decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point at `at`, and where the next one starts."""
    point: int = data[np.uint64(at)] & 0xFF
    if point < 0x80:
        return point, at + 1
    width = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
    point &= 0x7F >> width
    for more in range(at + 1, at + width):
        point = point << 6 | data[np.uint64(more)] & 0x3F
    return (0x200D if point >= 0xE0000 else point), at + width


@kernel(_nrt=False)
def _plain_letters(data: Bytes, at: int) -> tuple[np.uint64, int]:
    """The key and size of the run of up to eight ASCII letters at `at`, found with no branch."""
    eight = np.uint64(0)
    for place in range(8):
        eight |= np.uint64(data[np.uint64(at) + np.uint64(place)]) << np.uint64(8 * place)
    lower = eight | _EACH * np.uint64(32)
    low_bits = lower & _EACH * np.uint64(127)
    from_a, past_z = low_bits + _EACH * np.uint64(128 - 97), low_bits + _EACH * np.uint64(127 - 122)
    others = (~from_a | past_z | eight) & _EACH * np.uint64(128)
    size = trailing_zeros(others) >> np.uint64(3)  # type: ignore[call-arg]
    half = np.uint64(32) - np.uint64(4) * size
    run, key = lower << half << half, np.uint64(0)
    for place in range(8):
        key += (run >> np.uint64(8 * place) & np.uint64(255)) * POWERS[7 - place]
    return key, int(np.int64(size))


@kernel(_nrt=False)
def _kind_after(data: Bytes, at: int, end: int, kinds: Bytes) -> int:
    """The kind of the next character that is not an accent."""
    while at < end:
        point, at = _decode(data, at)
        found = kinds[point] if point < TABLE_SIZE else kind.SOLO
        if found != kind.IGNORED:
            return found
    return kind.SPACE


@kernel(_nrt=False)
def _split(
    data: Bytes,
    offsets: NDArray[np.int64],
    links: NDArray[np.int64],
    kinds: Bytes,
    folds: NDArray[np.uint64],
    words: Words,
) -> None:
    # One loop, because a call for each character would double the time. `size` is 0 between words.
    bounds, keys, sizes, gaps, styles = words
    count = link = 0
    for row in range(len(offsets) - 1):
        at, end, first = offsets[row], offsets[row + 1], count
        stop = min(end, links[link])
        key, size, style, last = np.uint64(0), 0, 0, kind.SPACE
        while True:
            # Most of all text is words of a to z with a space after them.
            while size == 0 and style == 0 and at < stop - 8:
                key, size = _plain_letters(data, at)
                if size == 0:
                    break
                style = CAPITAL * (data[np.uint64(at)] < 97)
                last = kind.UPPER if (style != 0) & (size == 1) else kind.LOWER
                at += size
                if data[np.uint64(at)] == 32:
                    slot = np.uint64(count)
                    keys[slot], sizes[slot], gaps[slot], styles[slot] = key, size, kind.SPACE, style
                    key, size, style, last = np.uint64(0), 0, 0, kind.SPACE
                    count, at = count + 1, at + 1

            point, this, after = 0, kind.PAUSE, at
            if at < stop:
                point, after = _decode(data, at)
                this = kinds[np.uint64(point)] if point < TABLE_SIZE else kind.SOLO
            if this == kind.IGNORED or (this == kind.MARK and size == 0):
                at = after
                continue
            if this == kind.APOSTROPHE and size and _is_nt(data, at, after, stop):
                at = after
                continue

            if size and this != kind.MARK:
                cut = this <= kind.SOLO or last == kind.SOLO
                if not cut and style & (IN_HASHTAG | IN_HANDLE):
                    cut = (this == kind.DIGIT) != (last == kind.DIGIT)
                    if this == kind.UPPER and last == kind.LOWER:
                        cut = key != _MC
                    elif this == kind.UPPER and last == kind.UPPER:
                        cut = _kind_after(data, after, stop, kinds) == kind.LOWER
                if cut:
                    slot = np.uint64(count)
                    keys[slot], sizes[slot] = key, min(size, LONGEST)
                    gaps[slot], styles[slot] = kind.JOINED, style
                    count += 1
                    key, size, style = np.uint64(0), 0, style & (IN_HASHTAG | IN_HANDLE)

            if this >= kind.MARK:
                if size == 0 and this == kind.UPPER:
                    style |= CAPITAL
                folded = folds[np.uint64(point)] if point < TABLE_SIZE else np.uint64(point)
                while folded:
                    key = key * BASE + (folded & _POINT)
                    folded >>= np.uint64(BITS)
                    size += 1
                if this >= kind.UPPER:
                    while after < stop and 97 <= data[np.uint64(after)] <= 122:
                        key = key * BASE + np.uint64(data[np.uint64(after)])
                        size += 1
                        after += 1
                        this = kind.LOWER
                last = last if this == kind.MARK else this
                at = after
                continue

            if count > first:
                slot = np.uint64(count - 1)
                gaps[slot] = max(gaps[slot], _gap(this, last, sizes[slot]))
            if this == kind.HASH:
                style = HASHTAG | IN_HASHTAG
            elif this == kind.AT:
                style = HANDLE | IN_HANDLE
            elif this != kind.UNDERSCORE:
                style = 0
            if at >= stop:
                if stop == end:
                    break
                after = links[link + 1]
                link += 2
                stop = min(end, links[link])
            at, last = after, this
            if at < stop and data[np.uint64(at)] == 32:  # It adds nothing to the gap.
                at, last, style = at + 1, kind.SPACE, 0
        bounds[row + 1] = count


@kernel(_nrt=False)
def _is_nt(data: Bytes, at: int, after: int, end: int) -> bool:
    """Whether this apostrophe is that of "don't", which is one word with or without it."""
    if after >= end or data[at - 1] | 32 != ord("n") or data[after] | 32 != ord("t"):
        return False
    return after + 1 == end or not 97 <= data[after + 1] | 32 <= 122


@kernel(_nrt=False)
def _gap(this: int, last: int, size: int) -> int:
    """The gap that a character makes, given the one before it and the size of the last word."""
    if this == kind.PERIOD:
        is_initial = size == 1 and last == kind.UPPER
        return kind.SPACE if is_initial else kind.STOP
    if this == kind.HYPHEN and last < kind.MARK:
        return kind.PAUSE
    return this if this <= kind.ASK else kind.SPACE

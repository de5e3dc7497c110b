"""Finding the candidates' aliases among words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pollwatch.errors import PollwatchError
from pollwatch.features.letters import JOINED, LINE, SPACE
from pollwatch.features.scanning import Bytes
from pollwatch.features.words import BASE, LONGEST, POWERS, SIGNS, Words, words_of
from pollwatch.jit import kernel
from pollwatch.race import Candidate

Keys = NDArray[np.uint64]
Ints = NDArray[np.int64]

_FILTER_BITS = 18
_SHIFT = np.uint64(64 - _FILTER_BITS)

# The columns of a table of hits. A hit covers the words from START up to END.
ROW, START, END, CANDIDATE, _EXCLUDES = range(5)


class Phrases(NamedTuple):
    """Aliases and exclusions, sorted by the key of their letters with the gaps left out."""

    keys: Keys
    gaps: Ints  # Bit n is set if a gap may follow the nth letter.
    marks: Ints  # The same for punctuation.
    signs: Bytes  # The # or @ that must come first.
    candidates: Ints
    excludes: NDArray[np.bool_]


class Matcher:
    """Looks each word up once, so the number of aliases hardly matters."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        listed = [
            (text, index, excludes)
            for index, candidate in enumerate(candidates)
            for excludes, texts in ((False, candidate.aliases), (True, candidate.exclude))
            for text in texts
        ]
        texts, owners, excludes = map(list, zip(*listed, strict=True))
        words = words_of(texts)
        for empty in np.flatnonzero(np.diff(words.bounds) == 0):
            raise PollwatchError(
                f'race.toml, candidate "{candidates[owners[empty]].name}": "{texts[empty]}" can '
                "never match, because it is a link or has no letters. Write the name as words."
            )
        signs = words.styles[words.bounds[:-1]] & SIGNS
        columns = (*_spell(words), signs, np.array(owners), np.array(excludes))
        order = np.argsort(columns[0], kind="stable")
        self._phrases = Phrases._make(column[order] for column in columns)
        beginnings = words_of([text[: n + 1] for text in set(texts) for n in range(len(text))])
        # A whole phrase is also entered with its key inverted, which spares most searches.
        places = np.r_[_spell(beginnings)[0], ~self._phrases.keys] * BASE >> _SHIFT
        self._beginnings = np.zeros(1 << _FILTER_BITS - 3, np.uint8)
        np.bitwise_or.at(self._beginnings, places >> 3, (1 << (places & 7)).astype(np.uint8))

    def find(self, words: Words) -> Ints:
        """A row for each alias in the words, in the order of the text."""
        room = 4 * len(words.bounds) + 64
        while True:
            hits = np.empty((room, 5), np.int64)
            count = _find(words, self._phrases, self._beginnings, hits)
            if count >= 0:
                return hits[:count]
            room *= 4


def _spell(words: Words) -> tuple[Keys, Ints, Ints]:
    count = len(words.bounds) - 1
    spelling = np.zeros(count, np.uint64), np.zeros(count, np.int64), np.zeros(count, np.int64)
    _join(words, *spelling)
    return spelling


@kernel(_nrt=False)
def _join(words: Words, keys: Keys, gaps: Ints, marks: Ints) -> None:
    for row in range(len(keys)):
        size = 0
        for at in range(words.bounds[row], words.bounds[row + 1]):
            keys[row] = keys[row] * POWERS[words.sizes[at]] + words.keys[at]
            size += words.sizes[at]
            gaps[row] |= (words.gaps[at] != JOINED) << (size & 63)
            marks[row] |= _is_punctuation(words.gaps[at]) << (size & 63)


@kernel(_nrt=False)
def _is_punctuation(gap: int) -> bool:
    return gap > SPACE and gap != LINE


@kernel(_nrt=False, inline="always")
def _may_begin(beginnings: Bytes, key: np.uint64) -> bool:
    place = key * BASE >> _SHIFT
    return bool(beginnings[place >> np.uint64(3)] >> (place & np.uint64(7)) & np.uint64(1))


@kernel(_nrt=False)
def _find(words: Words, phrases: Phrases, beginnings: Bytes, hits: Ints) -> int:
    """Fill `hits` and give their number, or -1 if they do not fit."""
    count = 0
    for row in range(len(words.bounds) - 1):
        first, end = count, words.bounds[row + 1]
        for start in range(words.bounds[row], end):
            key = words.keys[np.uint64(start)]
            at, size, gaps, marks = start, 0, 0, 0
            while _may_begin(beginnings, key):
                is_whole = _may_begin(beginnings, ~key)
                phrase = _first_at_least(phrases.keys, key) if is_whole else len(phrases.keys)
                while phrase < len(phrases.keys) and phrases.keys[phrase] == key:
                    if not (
                        gaps & ~phrases.gaps[phrase]
                        or marks & ~phrases.marks[phrase]
                        or phrases.signs[phrase] & ~words.styles[start]
                    ):
                        if count == len(hits):
                            return -1
                        hits[count, ROW], hits[count, START], hits[count, END] = row, start, at + 1
                        hits[count, CANDIDATE] = phrases.candidates[phrase]
                        hits[count, _EXCLUDES] = phrases.excludes[phrase]
                        count += 1
                    phrase += 1
                size += words.sizes[at]
                gaps |= (words.gaps[at] != JOINED) << (size & 63)
                marks |= _is_punctuation(words.gaps[at]) << (size & 63)
                at += 1
                if at == end or size > 3 * LONGEST:
                    break
                key = key * POWERS[words.sizes[at]] + words.keys[at]
        count = _drop_excluded(hits, first, count)
    return count


@kernel(_nrt=False)
def _first_at_least(keys: Keys, key: np.uint64) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low


@kernel(_nrt=False)
def _drop_excluded(hits: Ints, first: int, end: int) -> int:
    """Drop exclusions, and the aliases that they overlap unless the alias has more to it."""
    for ban in range(first, end):
        if not hits[ban, _EXCLUDES]:
            continue
        start, stop, hit = hits[ban, START], hits[ban, END], ban
        while hit > first and hits[hit - 1, START] > start - LONGEST:
            hit -= 1
        while hit < end and hits[hit, START] < stop:
            inside = hits[hit, START] <= start and stop <= hits[hit, END]
            longer = inside and hits[hit, END] - hits[hit, START] > stop - start
            if hits[hit, CANDIDATE] == hits[ban, CANDIDATE] and hits[hit, END] > start:
                hits[hit, ROW] = hits[hit, ROW] if longer else -1
            hit += 1
    count = first
    for hit in range(first, end):
        if hits[hit, ROW] >= 0:
            for column in range(hits.shape[1]):
                hits[count, column] = hits[hit, column]
            count += 1
    return count

"""What each Unicode character is to a reader of words, and how it looks without case or accents."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

# What may stand between two words, weakest first. Of several, the strongest counts.
JOINED, SPACE, HYPHEN, LINE, AMPERSAND, PAUSE, STOP, SHOUT, ASK = range(9)
# Other characters that end a word.
APOSTROPHE, UNDERSCORE, PERIOD, HASH, AT = range(9, 14)
# IGNORED is an accent or an invisible character. A MARK, such as a Hindi vowel sign, is part of
# the letter before it. A SOLO is a word by itself: an emoji, or a letter of a script whose words
# have no spaces between them (in Korean, between a name and its particle).
IGNORED, MARK, SOLO, DIGIT, UPPER, LOWER = range(14, 20)

TABLE_SIZE = 0x20000  # Above it are only rare Han characters and invisible tags.
BITS = 21  # A character folds to at most three code points, packed with this many bits each.

_ACCENTS = (
    r"[\p{Inherited}\p{Cf}\p{Emoji_Modifier}\u0640[\p{Mn}&&[\p{Hebrew}\p{Arabic}]]"
    r"--[\u200b\u3099\u309a]]"
)
_UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
# Later rows win. Whatever no row names is a PAUSE.
_KINDS = (
    (LOWER, r"\p{L}"),
    (UPPER, r"[\p{Lu}\p{Lt}]"),
    (DIGIT, r"\p{Nd}"),
    (SOLO, rf"[\p{{So}}ーｰ[\p{{L}}&&[{_UNSPACED}]]]"),
    (MARK, r"[\p{M}\u1160-\u11ff\uff9e\uff9f]"),
    (IGNORED, _ACCENTS),
    (SPACE, r'[\s\u200b"“”„«»*・･·]'),
    (LINE, r"[\n\r\u2028\u2029]"),
    (AMPERSAND, "[&/+]"),
    (STOP, "[;…。｡；।۔]"),
    (SHOUT, "[!！]"),
    (ASK, "[?？؟]"),
    (APOSTROPHE, "['’‘ʼʻ`´′＇]"),
    (HYPHEN, "[-‐‑]"),
    (UNDERSCORE, "_"),
    (PERIOD, r"\."),
    (HASH, "[#＃]"),
    (AT, "[@＠]"),
)
# Letters that people type as plain ones, though Unicode gives them no separate accent.
_PLAIN = dict(zip("ßæœþøłđðħıςيك", ["ss", "ae", "oe", "th", *"olddhiσیک"], strict=True))


@cache
def letter_tables() -> tuple[NDArray[np.uint8], NDArray[np.uint64]]:
    """Each code point's kind, and its folded form."""
    points = np.r_[1:0xD800, 0xE000:TABLE_SIZE].astype("<u4")
    everything = points.tobytes().decode("utf-32-le")
    kinds = np.full(TABLE_SIZE, PAUSE, np.uint8)
    one_text = pl.Series([everything])
    for kind, pattern in _KINDS:
        kinds[_points("".join(one_text.str.extract_all(f"{pattern}+")[0]))] = kind
    folds = np.arange(TABLE_SIZE, dtype=np.uint64)
    letters = points[kinds[points] >= MARK]
    folds[letters] = _fold(letters)
    return kinds, folds


def _points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _fold(letters: NDArray[np.uint32]) -> NDArray[np.uint64]:
    # One long text with a NUL after each letter folds much faster than a text per letter.
    text = np.column_stack([letters, np.zeros_like(letters)]).tobytes().decode("utf-32-le")
    bare = pl.Series([text]).str.normalize("NFKD").str.replace_all(_ACCENTS, "")[0].lower()
    for letter, plain in _PLAIN.items():
        bare = bare.replace(letter, plain)
    folded = _points(bare + "\0\0").astype(np.uint64)
    ends = np.flatnonzero(folded == 0)[: len(letters)]
    starts = np.r_[0, ends[:-1] + 1]
    packed = np.zeros(len(letters), np.uint64)
    for place in range(3):
        packed |= np.where(starts + place < ends, folded[starts + place], 0) << (BITS * place)
    return packed

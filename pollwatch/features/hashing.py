"""SipHash-2-4 over a text column. Stored hashes must never change, and Polars' own may."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.jit import kernel
from pollwatch.tables import utf8_buffers

KEY_BYTES = 16
_START = np.frombuffer(b"somepseudorandomlygeneratedbytes", ">u8").astype(np.uint64)

Word = np.uint64


def hash_text(column: pl.Series, key: bytes = bytes(KEY_BYTES)) -> NDArray[np.uint64]:
    """A 64-bit hash of each row. Without the key, a hash cannot be checked against a guess."""
    data, offsets = utf8_buffers(column)
    return _siphash(data, offsets, _START ^ np.tile(np.frombuffer(key, "<u8"), 2))


@kernel()
def _siphash(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], start: NDArray[np.uint64]
) -> NDArray[np.uint64]:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        a, b, c, d = start[0], start[1], start[2], start[3]
        begin, end = offsets[row], offsets[row + 1]
        for at in range(begin, end + 1, 8):
            word = Word(0)
            if at + 8 <= end:
                for byte in range(8):  # A fixed count compiles to one load.
                    word |= Word(data[Word(at) + Word(byte)]) << Word(8 * byte)
            else:
                word = Word(end - begin) << Word(56)
                for byte in range(end - at):
                    word |= Word(data[Word(at + byte)]) << Word(8 * byte)
            a, b, c, d = _mix(a, b, c, d ^ word, 2)
            a ^= word
        a, b, c, d = _mix(a, b, c ^ Word(0xFF), d, 4)
        hashes[row] = a ^ b ^ c ^ d
    return hashes


@kernel()
def _mix(a: Word, b: Word, c: Word, d: Word, rounds: int) -> tuple[Word, Word, Word, Word]:
    for _ in range(rounds):
        a, c = a + b, c + d
        b, d = _rotate(b, 13) ^ a, _rotate(d, 16) ^ c
        c, a = c + b, _rotate(a, 32) + d
        b, d = _rotate(b, 17) ^ c, _rotate(d, 21) ^ a
        c = _rotate(c, 32)
    return a, b, c, d


@kernel()
def _rotate(word: Word, bits: int) -> Word:
    return (word << Word(bits)) | (word >> Word(64 - bits))

"""Mentions (one post naming one candidate) in the packed form that is stored and sent.

Windows need only the fixed-width facts, so the text is compressed apart from them: recomputing an
hour never unpacks it, and retention can drop it.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np
import polars as pl
import zstandard
from numpy.typing import NDArray

from pollwatch.times import MINUTE

FACTS = np.dtype(
    [
        ("post", "<u8"),  # Hash of the post's id.
        ("author", "<u8"),  # Keyed hash; 0 where the author is not known.
        ("candidate", "<u4"),  # See candidate_code; 0 for a post that no alias matches any more.
        ("size", "<u4"),  # Bytes in this mention's text record.
        ("stance", "<i2"),  # Whole steps, so that a sum is the same in any order.
        ("second", "<u2"),  # Within the hour.
        ("flags", "u1"),
        ("author_size", "u1"),  # Orders two copies of a post without depending on the hash key.
    ]
)
Facts = NDArray[np.void]

REPOST, REPLY, DELETABLE, SHORT_ID = 1, 2, 4, 8
# An id this short may be a row number, which other files use for other posts.
SHORT_ID_BYTES = 7
STANCE_STEPS = 10_000
UNSCORED = -32_768
SEPARATOR = "\x1f"


class Chunk(msgspec.Struct, frozen=True, array_like=True):
    """Some of one hour's mentions. Two chunks join by concatenating their bytes."""

    hour: int
    facts: bytes
    records: bytes  # Zstandard frames of "id, language, text" for each fact; empty once dropped.

    def unpack_facts(self) -> Facts:
        return np.frombuffer(self.facts, FACTS)

    def unpack_records(self) -> list[bytes]:
        """One record for each fact; an empty one where the text was dropped."""
        unzip = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
        data = unzip.decompress(self.records) if self.records else b""
        ends = np.cumsum(self.unpack_facts()["size"]).tolist()
        return [data[begin:end] for begin, end in pairwise([0, *ends])]


def candidate_code(name: str) -> int:
    return zlib.crc32(name.encode()) or 1


def stance_steps(stance: pl.Series) -> NDArray[np.int16]:
    return (stance * STANCE_STEPS).round().fill_null(UNSCORED).cast(pl.Int16).to_numpy()


def pack_records(hour: int, facts: Facts, records: Sequence[bytes]) -> Chunk:
    facts["size"] = [len(record) for record in records]
    return Chunk(hour, facts.tobytes(), compressor().compress(b"".join(records)))


def split_record(record: bytes) -> tuple[str, str | None, str]:
    """A record's post id, language and text."""
    post_id, lang, text = record.decode().split(SEPARATOR, 2)
    return post_id, lang or None, text


def distinct(facts: Facts) -> NDArray[np.intp] | None:
    """The rows left after dropping repeats of a mention, or None if there are no repeats.

    Of two copies the one with more text stays, and no tie depends on which came first. Posts
    with a short id are copies only within one minute.
    """
    minute = facts["second"] // MINUTE * (facts["flags"] & SHORT_ID > 0)
    mentions = facts["post"] ^ facts["candidate"] ^ minute.astype(np.uint64) << np.uint64(32)
    ordered = np.sort(mentions)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    rank = (
        facts[field] for field in ("author", "second", "flags", "stance", "author_size", "size")
    )
    order = np.lexsort((-np.arange(len(facts)), *rank, mentions))
    return np.sort(order[np.append(ordered[1:] != ordered[:-1], True)])


def compressor() -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(level=1)

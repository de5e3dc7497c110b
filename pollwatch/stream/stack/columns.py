"""Tables as they travel in records."""

from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import zstandard

from pollwatch.tables import POSTS, utf8_buffers

MAX_UNPACKED = 128 << 20
_TEXTS = ("id", "text", "author", "lang")
_OPTIONAL = ("author", "lang")  # Null travels as empty.
LAST_TIME = 4_102_444_800  # The year 2100.

Columns = dict[str, list[Any]]


class _Posts(msgspec.Struct, array_like=True):
    time: bytes  # Little-endian int64.
    flags: bytes  # 1 for a repost, plus 2 for a reply.
    texts: dict[str, tuple[bytes, bytes]]  # Each row's size as little-endian uint32, then UTF-8.


def pack_posts(posts: pl.DataFrame) -> bytes:
    texts = {}
    for name in _TEXTS:
        data, offsets = utf8_buffers(posts[name])
        sizes = np.diff(offsets).astype("<u4")
        texts[name] = sizes.tobytes(), data[offsets[0] : offsets[-1]].tobytes()
    repost, reply = (posts[name].fill_null(False).to_numpy() for name in ("repost", "reply"))
    flags = (repost + 2 * reply).astype(np.uint8)
    return squeeze(_Posts(posts["time"].to_numpy().astype("<i8").tobytes(), flags.tobytes(), texts))


def unpack_posts(packed: bytes) -> pl.DataFrame:
    """Raises ValueError for anything that `pack_posts` did not make."""
    posts = msgspec.msgpack.decode(unsqueeze(packed), type=_Posts)
    time, flags = np.frombuffer(posts.time, "<i8"), np.frombuffer(posts.flags, np.uint8)
    texts = {
        name: _text_column(*buffers, name in _OPTIONAL) for name, buffers in posts.texts.items()
    }
    if set(texts) != set(_TEXTS) or {len(flags), *map(len, texts.values())} != {len(time)}:
        raise ValueError("the posts' columns are missing or differ in length")
    if ((time < 0) | (time > LAST_TIME)).any():
        raise ValueError("a post's time is out of range")
    table = pl.DataFrame({"time": time, "repost": flags & 1 > 0, "reply": flags & 2 > 0} | texts)
    return table[POSTS.names()]


def to_columns(table: pl.DataFrame) -> Columns:
    return table.cast({pl.Date: pl.Int32}).to_dict(as_series=False)


def from_columns(columns: Columns, schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, columns[name], kind) for name, kind in schema.items()])


def squeeze(value: object) -> bytes:
    return zstandard.ZstdCompressor(level=1).compress(msgspec.msgpack.encode(value))


def unsqueeze(packed: bytes) -> bytes:
    try:
        if not 0 <= zstandard.frame_content_size(packed) <= MAX_UNPACKED:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED >> 20} MiB, or to an unstated size")
        return zstandard.ZstdDecompressor().decompress(packed)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None


def _text_column(packed_sizes: bytes, data: bytes, optional: bool) -> pl.Series:
    sizes = np.frombuffer(packed_sizes, "<u4")
    offsets = np.concatenate([[0], sizes.cumsum(dtype=np.int64)])
    given = pa.py_buffer(np.packbits(sizes > 0, bitorder="little")) if optional else None
    buffers = [given, pa.py_buffer(offsets), pa.py_buffer(data)]
    array = pa.Array.from_buffers(pa.large_string(), len(sizes), buffers)
    array.validate(full=True)  # Kernels trust the offsets and the UTF-8.
    return pl.Series(array)

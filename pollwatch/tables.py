"""The tables that pass between the parts of pollwatch. Every `time` is as in `pollwatch.times`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

POSTS = pl.Schema(
    {
        # The same from every tool: a tweet's digits, a Bluesky at:// address, a Mastodon URL,
        # or a digest of the content where a file has no usable id. Never null.
        "id": pl.String,
        "time": pl.Int64,
        "text": pl.String,
        "author": pl.String,  # The network's user id, else the handle, else null.
        "repost": pl.Boolean,
        "reply": pl.Boolean,
        "lang": pl.String,  # A lower-case code such as "en"; null where the post is not marked.
    }
)

FEATURES = (
    "posts",
    "authors",
    "reposts",
    "replies",
    "supportive",
    "opposing",
    "supportive_authors",
    "opposing_authors",
    "stance",  # The mean over scored posts, from -1 to 1.
    "share",  # The candidate's percentage of all candidates' posts.
)
COUNT_FEATURES = FEATURES[:8]

# Ready-made series. A feature that is not given is null; a row with no `posts` is a gap.
COUNTS = pl.Schema(
    {"time": pl.Int64(), "candidate": pl.String()} | dict.fromkeys(FEATURES, pl.Float64())
)

# `time` is the start of the hour or day. `coverage` is "complete", "partial" or "missing".
WINDOWS = pl.Schema(
    {"time": pl.Int64(), "candidate": pl.String(), "coverage": pl.String()}
    | dict.fromkeys(COUNT_FEATURES, pl.Int64())
    | {"stance": pl.Float64(), "share": pl.Float64()}
)


Utf8 = tuple[NDArray[np.uint8], NDArray[np.int64]]


def utf8_buffers(column: pl.Series) -> Utf8:
    """A text column as bytes and offsets for kernels: row i is data[offsets[i]:offsets[i + 1]]."""
    column = column.fill_null("") if column.has_nulls() else column
    array = column.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    text = np.frombuffer(data or b"", np.uint8)
    # Numba compiles a kernel again for each mix of writable and read-only arrays.
    text.flags.writeable = bounds.flags.writeable = False
    return text, bounds

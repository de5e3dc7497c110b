"""Packing a batch's mentions. It is apart from `mentions`, whose readers need no compiler."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pollwatch.features.mentions import SEPARATOR, Chunk, Facts, compressor
from pollwatch.features.scanning import Bytes, copy_bytes
from pollwatch.jit import kernel
from pollwatch.tables import Utf8
from pollwatch.times import HOUR

_SEPARATOR_BYTE = ord(SEPARATOR)


def pack_posts(
    fields: tuple[Utf8, Utf8, Utf8], rows: NDArray[np.int64], times: NDArray[np.int64], facts: Facts
) -> list[Chunk]:
    """Chunks from a batch's ids, languages and texts, given mentions in order of their hour.

    Each mention has its row in the batch, its time and its fact.
    """
    sizes = sum(np.diff(offsets) for _, offsets in fields)[rows] + len(fields) - 1  # type: ignore[index]
    hours, facts["second"] = np.divmod(times, HOUR)
    facts["size"] = sizes
    bounds = [0, *(np.flatnonzero(np.diff(hours)) + 1).tolist(), len(facts)] if len(facts) else []
    # One hour's records at a time, so that they are compressed while still in the cache.
    records = np.empty(np.diff(np.r_[0, sizes.cumsum()][bounds]).max(initial=0), np.uint8)
    chunks, compress = [], compressor().compress
    for a, b in pairwise(bounds):
        packed = compress(records[: _write_records(fields, rows[a:b], records)].data)
        chunks.append(Chunk(int(hours[a]) * HOUR, facts[a:b].tobytes(), packed))
    return chunks


@kernel(_nrt=False)
def _write_records(fields: tuple[Utf8, Utf8, Utf8], rows: NDArray[np.int64], records: Bytes) -> int:
    size = 0
    for row in rows:
        for field in range(len(fields)):
            if field:
                records[size] = _SEPARATOR_BYTE
                size += 1
            data, offsets = fields[field]
            size = copy_bytes(records, size, data, offsets[row], offsets[row + 1])
    return size

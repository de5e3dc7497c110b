"""The shapelets' starting values: k-means centres of a sample of segments."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pollwatch.jit import kernel
from pollwatch.models.layout import Floats, Integers

SEGMENTS_PER_CENTRE = 32
ROUNDS = 5


def segment_centres(
    series: Floats, rows: Integers, length: int, count: int, rng: np.random.Generator
) -> Floats:
    """Cluster segments of the given rows into (count, length) centres."""
    wanted = count * SEGMENTS_PER_CENTRE
    windows = sliding_window_view(series, length, axis=1)
    segments = windows[
        rng.choice(rows, 2 * wanted), rng.integers(windows.shape[1], size=2 * wanted)
    ]
    fullest = np.argsort(np.isnan(segments).sum(axis=1), kind="stable")[:wanted]
    segments = segments[fullest]
    segments[np.isnan(segments)] = 0  # The mean, as the series are standardised.
    centres = segments[:count].copy()
    sums, members = np.empty_like(centres), np.empty(count, np.float32)
    for _ in range(ROUNDS):
        sums[:], members[:] = centres, 1  # A centre counts as a member, so no cluster is empty.
        _assign(segments, centres, sums, members)
        centres = sums / members[:, None]
    return centres


@kernel(fastmath={"reassoc", "contract"})
def _assign(segments: Floats, centres: Floats, sums: Floats, members: Floats) -> None:
    for n in range(len(segments)):
        best, nearest = 0, np.float32(np.inf)
        for k in range(len(centres)):
            distance = np.float32(0)
            for w in range(segments.shape[1]):
                difference = segments[n, w] - centres[k, w]
                distance += difference * difference
            if distance < nearest:
                best, nearest = k, distance
        members[best] += 1
        for w in range(segments.shape[1]):
            sums[best, w] += segments[n, w]

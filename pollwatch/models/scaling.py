"""From series as given to series as the kernels read them: pooled, standardised and padded."""

import math

import numpy as np

from pollwatch.jit import kernel
from pollwatch.models.layout import Floats, padded

LIMIT = 1e4  # Standard deviations. Values beyond it are clipped, so that squares stay finite.
TAIL = 0.002  # The share of values at each end that is too extreme to set the scale.
POOLED_POINTS = 192  # Work grows with the square of the length, so longer series may be pooled,
POOLING_LOSS = 0.05  # if that loses no more than this share of the variance between them.


def moments(series: Floats) -> tuple[float, float]:
    """One mean and standard deviation for all the values, which a stray spike does not move."""
    values = series[~np.isnan(series)].astype(np.float64)
    if not len(values):
        return 0.0, 1.0
    tail = int(TAIL * len(values))
    values.sort()
    if values[tail] < values[-1 - tail]:
        values = values[tail : len(values) - tail]
    if values[0] == values[-1]:
        return float(values[0]), 1.0
    size = max(-values[0], values[-1])  # Squares of very large or small values would not fit.
    values /= size
    return float(values.mean() * size), float(values.std() * size)


def choose_pool(series: Floats) -> int:
    """How many points to average into one, for (series, time) or (series, feature, time)."""
    pool: int = math.ceil(series.shape[-1] / POOLED_POINTS)
    if pool == 1:
        return 1
    sample = series[:: math.ceil(len(series) / 64)]
    for feature in sample.reshape(len(sample), -1, sample.shape[-1]).swapaxes(0, 1):
        standard = standardise(feature, *moments(feature))[:, : feature.shape[1]]
        apart = np.nan_to_num(standard - mean_present(standard))
        while pool > 1 and _pooling_loss(apart, pool) > POOLING_LOSS * (apart**2).mean():
            pool = pool * 3 // 4
    return pool


def _pooling_loss(series: Floats, pool: int) -> float:
    whole = series.shape[1] // pool * pool
    return float(series[:, :whole].reshape(-1, pool).var(axis=1).mean())


def mean_present(values: Floats) -> Floats:
    """Each column's mean without its gaps, or 0 if it is all gap."""
    present = ~np.isnan(values)
    totals = np.where(present, values, 0).sum(axis=0, dtype=np.float64)
    return np.asarray(totals / np.maximum(present.sum(axis=0), 1))


def standardise(series: Floats, mean: float, scale: float, pool: int = 1) -> Floats:
    """Scale in float64, where counts near a large offset keep their digits, then narrow and pad."""
    out = np.zeros((len(series), padded(math.ceil(series.shape[1] / pool))), np.float32)
    readable = np.ascontiguousarray(series, np.float64).view()
    readable.flags.writeable = False  # One compiled version then serves read-only input too.
    _standardise(readable, mean, 1 / scale, pool, out)
    return out


@kernel()
def _standardise(series: Floats, mean: float, gain: float, pool: int, out: Floats) -> None:
    points = series.shape[1]
    for row in range(len(series)):
        if pool == 1:
            for t in range(points):
                out[row, t] = _clip((series[row, t] - mean) * gain)
            continue
        for first in range(0, points, pool):
            total = present = 0.0
            for t in range(first, min(first + pool, points)):
                if not math.isnan(series[row, t]):
                    total += _clip((series[row, t] - mean) * gain)
                    present += 1
            out[row, first // pool] = total / present


@kernel(inline="always")
def _clip(value: float) -> float:
    return LIMIT if value > LIMIT else -LIMIT if value < -LIMIT else value

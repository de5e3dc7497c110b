"""The shapelets that might be precursors: plain shapes, and motifs that recur in the posts.

No label is used here, so the few poll moves that a race has are all left for choosing among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pollwatch.models.panel import Floats, Integers
from pollwatch.models.precursors import EVENT_DAYS, Pooled, match_scores
from pollwatch.times import DAY, HOUR

# The steps in a point, and the points in a shapelet.
_SCALES = {
    HOUR: ((2, 6), (2, 12), (4, 9), (4, 12), (6, 12), (8, 12), (12, 14)),
    DAY: ((1, 1), (1, 2), (1, 3), (1, 5), (1, 8)),
}
_MOTIFS = 12  # At each scale.
_NEIGHBOURS = 7  # Stretches in one motif.


@dataclass(frozen=True, eq=False)
class Proposal:
    width: int
    shapelet: Floats
    noise: Floats
    motif: bool


def propose(pooled: Pooled) -> Iterator[Proposal]:
    for width, length in _SCALES[pooled.panel.step]:
        points, _ = pooled.at(width)
        if points.shape[2] < 2 * length:
            continue
        noise = noise_of(points)
        for feature in np.flatnonzero(points.any(axis=(0, 2))):
            for shape in _plain_shapes(length):
                shapelet = np.zeros((len(noise), length), np.float32)
                shapelet[feature] = shape / np.linalg.norm(shape)
                yield Proposal(width, shapelet, noise, motif=False)
        for shapelet in _motifs(pooled, width, length, noise):
            yield Proposal(width, shapelet, noise, motif=True)


def noise_of(points: Floats) -> Floats:
    """Each feature's spread among pooled points, leaving out gaps."""
    sizes = [np.abs(series[series != 0]) for series in points.transpose(1, 0, 2)]
    spreads = [1.48 * np.median(size) if len(size) else 1 for size in sizes]
    return np.maximum(spreads, 0.05).astype(np.float32)


def _plain_shapes(length: int) -> list[Floats]:
    """A plateau, a hump, a rise, a decay, a step, a swing and twin peaks."""
    x = (np.arange(length) + 0.5) / length
    shapes: list[Floats] = [np.ones(length)]
    if length > 1:
        shapes += [x, 1 - x, np.sign(x - 0.5)]
    if length > 4:
        shapes += [np.sin(np.pi * x) ** 2, np.sin(2 * np.pi * x) ** 2, np.cos(2 * np.pi * x)]
    return shapes


def _motifs(pooled: Pooled, width: int, length: int, noise: Floats) -> Iterator[Floats]:
    """The most unusual stretches, each averaged with those most like it."""
    points = pooled.at(width)[0] / noise[:, None]
    padded = np.pad(points, ((0, 0), (0, 0), (length - 1, 0)))
    stretches = sliding_window_view(padded, length, axis=2).transpose(0, 2, 1, 3)
    # Later points weigh more, so that a motif ends with its pattern and is seen without delay.
    unusual = np.maximum(padded**2 - 2, 0).sum(axis=1)
    energy = sliding_window_view(unusual, length, axis=1) @ np.linspace(0.8, 1, length)
    apart = max(length, EVENT_DAYS * pooled.panel.per_day // width)
    for _ in range(_MOTIFS):
        places = _take_best(energy, 1, apart)
        for _ in range(2):
            if (shapelet := _denoised(stretches[*places])).any():
                likeness = match_scores(pooled, width, shapelet, noise)[1]
                places = _take_best(likeness, _NEIGHBOURS, apart)
        if (shapelet := _denoised(stretches[*places])).any():
            yield shapelet
        for candidate, point in places.T:  # So that the next motif is another pattern.
            energy[candidate, max(point - length, 0) : point + length] *= 0.3


def _take_best(scores: Floats, count: int, apart: int) -> Integers:
    """The candidates and points of the highest scores. Each is struck out with those around it."""
    places = []
    for _ in range(count):
        candidate, point = divmod(int(scores.argmax()), scores.shape[1])
        scores[candidate, max(point - apart, 0) : point + apart + 1] = 0
        places.append((candidate, point))
    return np.array(places).T


def _denoised(stretches: Floats) -> Floats:
    """The mean of some stretches, without the features in which it is no more than noise."""
    mean = stretches.mean(axis=0)
    power = (mean**2).mean(axis=1) * len(stretches)  # About 1 for noise.
    kept = (1 - 3 / np.maximum(power, 3)) * (power > 0.1 * power.max())
    shapelet = mean * kept[:, None]
    return np.ascontiguousarray(shapelet / max(np.linalg.norm(shapelet), 1e-9), np.float32)

"""The shapelets' starting values: the most telling of many k-means centres of segments."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pollwatch.jit import kernel
from pollwatch.models.layout import Floats, Shapes, new_scratch, pad_taps
from pollwatch.models.recipe import Recipe
from pollwatch.models.scaling import mean_present
from pollwatch.models.shapelet_model import match

CENTRES_PER_SHAPELET = 4
SEGMENTS_PER_CENTRE = 24
ROUNDS = 2
RIDGE = 0.3  # Keeps the choice from chasing small differences between near-copies.


def seed_shapelets(
    series: Floats, errors: Floats, recipe: Recipe, rng: np.random.Generator
) -> Shapes:
    """Start from the centres whose distances best explain the (series, output) errors."""
    groups, count = len(recipe.lengths), recipe.count * CENTRES_PER_SHAPELET
    centres = np.zeros((groups, count, max(recipe.lengths)), np.float32)
    for group, length in zip(centres, recipe.lengths, strict=True):
        group[:, :length] = _k_means(series[:, : recipe.points], length, count, rng)
    lengths = np.array(recipe.lengths, np.int64)
    shapes = Shapes(pad_taps(centres), lengths, count, recipe.points, recipe.alpha, False)
    distances, _ = match(series, shapes, new_scratch(shapes))
    chosen = _choose(distances, errors, groups, recipe.count)
    taps = pad_taps(centres[chosen].reshape(groups, recipe.count, -1))
    return shapes._replace(taps=taps, count=recipe.count, use_position=recipe.use_position)


def _k_means(series: Floats, length: int, count: int, rng: np.random.Generator) -> Floats:
    wanted = count * SEGMENTS_PER_CENTRE
    windows = sliding_window_view(series, length, axis=1)
    drawn = rng.integers(windows.shape[0] * windows.shape[1], size=wanted)
    segments = windows[np.divmod(drawn, windows.shape[1])]
    segments[np.isnan(segments)] = 0  # The mean, as the series are standardised.
    centres = segments[:count].copy()
    for _ in range(ROUNDS):
        # A centre counts as a member, so no cluster is empty.
        sums, members = centres.copy(), np.ones(count, np.float32)
        _assign(segments, centres.T.copy(), np.empty(count, np.float32), sums, members)
        centres = sums / members[:, None]
    return centres


@kernel(fastmath={"contract"})
def _assign(
    segments: Floats, columns: Floats, distances: Floats, sums: Floats, members: Floats
) -> None:
    length, count = columns.shape
    for n in range(len(segments)):
        for k in range(count):
            distances[k] = 0
        for w in range(length):
            value = segments[n, w]
            for k in range(count):
                distances[k] += (value - columns[w, k]) * (value - columns[w, k])
        best = 0
        for k in range(count):
            if distances[k] < distances[best]:
                best = k
        members[best] += 1
        for w in range(length):
            sums[best, w] += segments[n, w]


def _choose(distances: Floats, errors: Floats, groups: int, count: int) -> NDArray[np.bool_]:
    """Forward selection for a ridge regression, as a (group, centre) mask with `count` a group."""
    columns = np.nan_to_num(distances - mean_present(distances)).T
    columns = np.ascontiguousarray(columns / (np.linalg.norm(columns, axis=1)[:, None] + 1e-9))
    explained = np.einsum("ks,so->ok", columns, errors)
    unexplained = np.full(len(columns), 1 + RIDGE)
    factors = np.zeros((groups * count, len(columns)))
    chosen = np.zeros((groups, len(columns) // groups), bool)
    for step in range(groups * count):
        closed = chosen | (chosen.sum(axis=1, keepdims=True) == count)
        k = np.where(closed.ravel(), -1, (explained**2).sum(axis=0) / unexplained).argmax()
        chosen.flat[k] = True
        overlap = np.einsum("ks,s->k", columns, columns[k])
        overlap -= np.einsum("pk,p->k", factors[:step], factors[:step, k])
        root = np.sqrt(unexplained[k])
        factors[step] = overlap / root
        explained -= explained[:, k, None] / root * factors[step]
        unexplained = np.maximum(unexplained - factors[step] ** 2, RIDGE)
    return chosen

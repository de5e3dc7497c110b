"""Regression trees on one predictor, the day, grown from prefix sums over the days with polls."""

import numpy as np
from numpy.typing import NDArray

from pollwatch.jit import kernel
from pollwatch.models.poll_series import Floats, Ints

DEPTHS = 5
_NODES = 2 ** (DEPTHS + 1)


@kernel()
def draw_counts(polls: int, trees: int, seed: int) -> NDArray[np.uint8]:
    """How often each tree's bootstrap sample holds each poll."""
    counts = np.zeros((trees, polls), np.uint8)
    state = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15)
    for tree in range(trees):
        for _ in range(polls):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            counts[tree, ((state >> np.uint64(32)) * np.uint64(polls)) >> np.uint64(32)] += 1
    return counts


@kernel()
def _best_cut(weights: Floats, totals: Floats, low: int, high: int) -> int:
    """Where to cut days `low` to `high` so that the two sides' means explain the most."""
    weight, total = weights[high] - weights[low], totals[high] - totals[low]
    best, best_gap, best_size = low + 1, -1.0, 1.0
    for cut in range(low + 1, high):
        left = weights[cut] - weights[low]
        gap, size = (
            ((totals[cut] - totals[low]) * weight - total * left) ** 2,
            left * (weight - left),
        )
        if gap * best_size > best_gap * size:  # Gains are compared without dividing.
            best, best_gap, best_size = cut, gap, size
    return best


@kernel()
def grow(
    day: Ints, share: Floats, weight: Floats, counts: NDArray[np.uint8], first: int, last: int
) -> Floats:
    """Each depth's forest on the days from `first` to `last`: its mean, and its mean square.

    `day` is sorted. One tree of the greatest depth holds all the shallower ones, and a leaf is
    added as a step up and a step down, so a tree costs the same however many days are asked for.
    """
    steps = np.zeros((2, DEPTHS, last - first + 2))
    days, weights, totals = (
        np.empty(len(day), np.int64),
        np.zeros(len(day) + 1),
        np.zeros(len(day) + 1),
    )
    lows, highs = np.zeros(_NODES, np.int64), np.zeros(_NODES, np.int64)
    ends = np.append(np.flatnonzero(day[1:] != day[:-1]) + 1, len(day))
    weighted = weight * share
    for tree in counts:
        size, poll, running_weight, running_total = 0, 0, 0.0, 0.0
        for end in ends:
            while poll < end:
                running_weight += tree[poll] * weight[poll]
                running_total += tree[poll] * weighted[poll]
                poll += 1
            days[size], weights[size + 1], totals[size + 1] = (
                day[end - 1],
                running_weight,
                running_total,
            )
            size += running_weight > weights[size]
        highs[:] = 0
        highs[1], depth = size, 0
        for node in range(1, _NODES):  # Node n has the children 2n and 2n + 1.
            depth += node == 2 << depth
            low, high = lows[node], highs[node]
            if high <= low:
                continue
            # As in scikit-learn, a day just between two polled days goes with the earlier.
            begin = max((days[low - 1] + days[low]) // 2 + 1, first) if low else first
            stop = min((days[high - 1] + days[high]) // 2, last) if high < size else last
            if begin > stop:
                continue
            if depth:
                mean = (totals[high] - totals[low]) / (weights[high] - weights[low])
                steps[0, depth - 1, begin - first] += mean
                steps[0, depth - 1, stop - first + 1] -= mean
                steps[1, depth - 1, begin - first] += mean * mean
                steps[1, depth - 1, stop - first + 1] -= mean * mean
            if depth < DEPTHS:
                cut = _best_cut(weights, totals, low, high)
                lows[2 * node], highs[2 * node] = low, cut
                lows[2 * node + 1], highs[2 * node + 1] = cut, high
    for depth in range(DEPTHS):
        for at in range(1, steps.shape[2]):
            steps[0, depth, at] += steps[0, depth, at - 1]
            steps[1, depth, at] += steps[1, depth, at - 1]
    return steps

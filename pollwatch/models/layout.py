"""The arrays that the LTS kernels work on, padded so that whole vectors never leave them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pollwatch.models.lanes import WIDTH

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

TILE = 4  # Shapelets that share each load of a series.


class Shapes(NamedTuple):
    """Shapelets in groups of one length, and how they are matched to series of `points` points."""

    taps: Floats  # (group, shapelet, tap), zero beyond `count` and beyond the group's length
    lengths: Integers
    count: int  # type: ignore[assignment]
    points: int
    alpha: float
    use_position: bool

    @property
    def inputs(self) -> int:
        """How many inputs the linear layer has."""
        return len(self.lengths) * self.count * (1 + self.use_position)


class Layer(NamedTuple):
    """The linear layer, on (input − centre)·gain. One more input, 1, gives the intercept."""

    weights: Floats  # (output, input)
    gradient: Floats
    centre: Floats
    gain: Floats


class Rule(NamedTuple):
    """The optimiser's state. Taps and weights are views of `parameters`, and so for gradients."""

    parameters: Floats
    gradient: Floats
    tap_gradient: Floats
    penalty: Floats
    pace: Floats
    mean: Floats
    square: Floats
    adam: bool
    thinning: float


class Batches(NamedTuple):
    """A stretch of training: the rows to visit in order, and each step's learning rate."""

    series: Floats
    targets: Floats  # (series, output), 0 or 1
    offsets: Floats  # (series, output), added to the logits
    rows: Integers
    size: int
    rates: Floats
    steps_before: int


class Scratch(NamedTuple):
    """One thread's working memory, for one series at a time."""

    values: Floats  # by point
    present: Floats
    squares: Floats
    fours: Floats
    zeros: Floats
    norms: Floats  # by window
    stretch: Floats  # (group, window): the length over the points present
    fits: Floats  # (group, shapelet, window)
    weights: Floats
    squared_taps: Floats  # (group, shapelet, tap)
    pulled: Floats  # (values or presence, shapelet, tap)
    sums: Floats  # (group, shapelet, lane): a vector of weights, and one of weight times power
    tap_norms: Floats  # (group, shapelet)
    best: Floats
    shares: Floats  # one over the sum of the windows' weights
    mean_powers: Floats
    pull_sums: Floats
    inputs: Floats  # by input
    standard: Floats
    slopes: Floats
    odds: Floats  # by output, against


def padded(size: int, multiple: int = WIDTH) -> int:
    return -(-size // multiple) * multiple


def zeros(*shapes: tuple[int, ...]) -> list[Floats]:
    """Float32 arrays that each start on a cache line."""
    sizes = [math.prod(shape) for shape in shapes]
    memory = np.zeros(sum(sizes) + 16 * (len(sizes) + 1), np.float32)
    start = -memory.ctypes.data % 64 // 4
    arrays: list[Floats] = []
    for shape, size in zip(shapes, sizes, strict=True):
        arrays.append(memory[start : start + size].reshape(shape))
        start += padded(size, 16)
    return arrays


def pad_taps(shapelets: Floats) -> Floats:
    """Lay out (group, shapelet, tap) values for the kernels."""
    groups, count, longest = shapelets.shape
    [taps] = zeros((groups, padded(count, TILE), padded(longest)))
    taps[:, :count, :longest] = shapelets
    return taps


def new_scratch(shapes: Shapes, outputs: int = 1) -> Scratch:
    groups, rows, taps = shapes.taps.shape
    span = padded(shapes.points) + 2 * WIDTH
    arrays = zeros(
        *[(span,)] * 6,
        (groups, span),
        *[(groups, rows, padded(shapes.points - int(shapes.lengths.min()) + 1))] * 2,
        shapes.taps.shape,
        (2, rows, taps),
        (groups, rows, 2 * WIDTH),
        *[(groups, rows)] * 5,
        *[(padded(shapes.inputs + 1),)] * 3,
        (padded(outputs),),
    )
    scratch = Scratch._make(arrays)
    scratch.inputs[shapes.inputs] = 1
    return scratch

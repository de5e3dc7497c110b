"""The arrays that the LTS kernels work on, padded so that whole vectors never leave them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pollwatch.jit import kernel
from pollwatch.models.lanes import WIDTH

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

TILE = 4  # Shapelets that share each load of a series.
LIMIT = 1e4  # Standard deviations. Values beyond it are clipped, so that squares stay finite.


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
    """The linear layer, on (input − centre)·gain. The input after the last is 1: the intercept's."""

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
    eights: Floats
    window_norms: Floats  # by window
    pulls: Floats
    shares: Floats  # (group, window): one over the points present
    distances: Floats  # (group, shapelet, window)
    weights: Floats
    squared_taps: Floats
    tap_norms: Floats  # (group, shapelet)
    nearest: Floats
    weight_shares: Floats  # one over the sum of the windows' weights
    inputs: Floats  # by input
    standard: Floats
    slopes: Floats
    odds: Floats  # by output, against
    listed: Integers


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
    [taps] = zeros((groups, padded(count, TILE), padded(longest, 3 * WIDTH)))
    taps[:, :count, :longest] = shapelets
    return taps


def new_scratch(shapes: Shapes, outputs: int = 1) -> Scratch:
    groups, rows, _ = shapes.taps.shape
    span = padded(shapes.points) + 4 * WIDTH
    arrays = zeros(
        *[(span,)] * 6,
        (groups, span),
        *[(groups, rows, padded(shapes.points - int(shapes.lengths.min()) + 1, 2 * WIDTH))] * 2,
        shapes.taps.shape,
        *[(groups, rows)] * 3,
        *[(padded(shapes.inputs + 1),)] * 3,
        (padded(outputs),),
    )
    scratch = Scratch._make([*arrays, np.zeros(span, np.uint32)])
    scratch.inputs[shapes.inputs] = 1
    return scratch


@kernel()
def _standardise(series: Floats, mean: float, scale: float, out: Floats) -> None:
    gain = 1 / scale
    for row in range(series.shape[0]):
        for t in range(series.shape[1]):
            value = (series[row, t] - mean) * gain
            out[row, t] = LIMIT if value > LIMIT else -LIMIT if value < -LIMIT else value


def standardise(series: Floats, mean: float, scale: float) -> Floats:
    """Scale in float64, where counts near a large offset keep their digits, then narrow and pad."""
    out = np.zeros((len(series), padded(series.shape[1])), np.float32)
    readable = np.ascontiguousarray(series, np.float64).view()
    readable.flags.writeable = False  # One compiled version then serves read-only input too.
    _standardise(readable, mean, scale, out)
    return out

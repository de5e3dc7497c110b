"""SVG paths in a square of SIZE units a side, which the browser stretches over the plot."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pollwatch.web.charts.axes import Values

SIZE = 2_000


def runs(chosen: NDArray[np.bool_]) -> list[slice]:
    """Each unbroken stretch of true values."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
    return [slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]


def line_path(x: Values, y: Values) -> str:
    """A line that breaks at every gap. A value between two gaps is a dot."""
    return "".join(f"{_through(x[run], y[run])}h0" for run in runs(np.isfinite(y)))


def band_path(x: Values, low: Values, high: Values) -> str:
    return "".join(
        f"{_through(np.r_[x[run], x[run][::-1]], np.r_[high[run], low[run][::-1]])}z"
        for run in runs(np.isfinite(low + high))
    )


def dots_path(x: Values, y: Values) -> str:
    """Strokes of no length: their round caps stay round when the plot is stretched."""
    return "M%d %dh0" * len(x) % tuple(_units(x, y).ravel().tolist())


def spans_path(spans: Iterable[tuple[float, float]]) -> str:
    """Upright strips, none too thin to see."""
    edges = ((round(SIZE * start), round(SIZE * end)) for start, end in spans)
    return "".join(f"M{start} 0V{SIZE}H{max(end, start + 4)}V0z" for start, end in edges)


def _through(x: Values, y: Values) -> str:
    points = _units(x, y)
    steps = np.diff(points, axis=0).ravel().tolist()
    return f"M{points[0, 0]} {points[0, 1]}{'l' if steps else ''}{' '.join(map(str, steps))}"


def _units(x: Values, y: Values) -> NDArray[np.int64]:
    return np.asarray(np.rint(np.column_stack([x, 1 - y]) * SIZE), np.int64)

"""SVG paths in a square of SIZE units a side, which the browser stretches over the plot."""

from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray

from pollwatch.web.charts.axes import Values

SIZE = 2_000


def runs(chosen: NDArray[np.bool_]) -> list[slice]:
    """Each unbroken stretch of true values."""
    padded = np.concatenate([[False], chosen, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return [slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]


def line_path(x: Values, y: Values) -> str:
    """A line that breaks at every gap. A value between two gaps is a dot."""
    points = _units(x, y)
    return "".join(f"{_through(points[run])}h0" for run in runs(np.isfinite(y)))


def band_path(x: Values, low: Values, high: Values) -> str:
    lower, upper = _units(x, low), _units(x, high)
    return "".join(
        f"{_through(np.concatenate([upper[run], lower[run][::-1]]))}z"
        for run in runs(np.isfinite(low + high))
    )


def dots_path(x: Values, y: Values) -> str:
    """Strokes of no length: their round caps stay round when the plot is stretched."""
    return "M%d %dh0" * len(x) % tuple(_units(x, y).astype(np.int64).ravel().tolist())


def spans_path(spans: Iterable[tuple[float, float]]) -> str:
    """Upright strips, none too thin to see."""
    edges = ((round(SIZE * start), round(SIZE * end)) for start, end in spans)
    return "".join(f"M{start} 0V{SIZE}H{max(end, start + 4)}V0z" for start, end in edges)


def _through(points: Values) -> str:
    whole = points.astype(np.int64)
    steps = (whole[1:] - whole[:-1]).ravel().tolist()
    # A JSON encoder writes numbers several times faster than `str`.
    text = msgspec.json.encode(steps)[1:-1].decode().replace(",", " ")
    return f"M{whole[0, 0]} {whole[0, 1]}{'l' if steps else ''}{text}"


def _units(x: Values, y: Values) -> Values:
    return np.asarray(np.rint(np.array([x, 1 - y]).T * SIZE))

"""Placing a chart's parts for templates/chart.html: across in percent, and down in pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from pollwatch.web.charts.axes import Axis, Values, value_axis
from pollwatch.web.charts.chart import Chart, Dots, Line, Shade
from pollwatch.web.charts.paths import band_path, dots_path, line_path, spans_path
from pollwatch.web.formats import compact, number

_LABEL_HEIGHT = 17
_LANE_HEIGHT = 20
_AXIS_HEIGHT = 26
_MARKERS = 4
_OPACITIES = 8


@dataclass(frozen=True)
class Label:
    line: Line
    x: float  # Where the line ends.
    y: float
    value: str


class Layout:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.y = _vertical_axis(chart)
        self._x = chart.x.fraction(np.array(chart.grid) + chart.grid.step / 2).clip(0, 1)
        lanes = list(dict.fromkeys(pin.lane for pin in chart.pins))
        top = chart.height + _AXIS_HEIGHT
        self.lanes = {lane: top + _LANE_HEIGHT * (at + 0.6) for at, lane in enumerate(lanes)}
        self.height = top + _LANE_HEIGHT * len(lanes) + 4 * bool(lanes)

    def across(self, value: float) -> str:
        return f"{100 * min(max(self.chart.x.fraction(value), 0), 1):.2f}%"

    def down(self, value: float) -> float:
        return round(float(self.chart.height * (1 - self.y.fraction(value))), 1)

    def line(self, line: Line) -> str:
        return line_path(self._x, self.y.fraction(line.values))

    def fill(self, line: Line) -> str:
        """The line's band, or the area between it and zero."""
        low, high = line.band or (np.zeros_like(line.values), line.values)
        return band_path(self._x, self.y.fraction(low), self.y.fraction(high))

    def shade(self, shade: Shade) -> str:
        edges = self.chart.x.fraction(np.array(shade.spans, np.float64)).clip(0, 1)
        return spans_path(edges.tolist())

    def dots(self, dots: Dots) -> Iterator[tuple[float, str]]:
        """One path for each level of opacity, which draws far faster than an element a dot."""
        x, y = self.chart.x.fraction(dots.x), self.y.fraction(dots.y)
        levels = np.ceil(dots.weight * _OPACITIES).clip(1, _OPACITIES)
        for level in np.unique(levels):
            yield level / _OPACITIES, dots_path(x[levels == level], y[levels == level])

    def markers(self, line: Line, order: int) -> Iterator[tuple[str, float]]:
        """A few points along a line, staggered so that two lines' markers do not meet."""
        known = np.flatnonzero(np.isfinite(line.values))
        places = (np.arange(_MARKERS) + 0.15 + order % 8 / 11) / _MARKERS
        for at in np.unique(known[(places * len(known)).astype(int)]) if len(known) else ():
            yield f"{100 * self._x[at]:.2f}%", self.down(line.values[at])

    def labels(self) -> list[Label]:
        """Each line's name and last value, moved apart where they would overlap."""
        ends = [
            (self.down(line.values[known[-1]]), known[-1], line)
            for line in self.chart.lines
            if "faint" not in line.style and len(known := np.flatnonzero(np.isfinite(line.values)))
        ]
        ends.sort(key=lambda end: end[0])
        heights = spread([end[0] for end in ends], _LABEL_HEIGHT, self.chart.height)
        return [
            Label(line, float(self._x[at]), y, self._value(line.values[at]))
            for (_, at, line), y in zip(ends, heights, strict=True)
        ]

    def readout(self) -> str:
        """What static/readout.js shows at the pointer."""
        chart = self.chart

        def listed(values: Values) -> list[float]:
            rounded: list[float] = np.round(values, chart.digits).tolist()
            return rounded

        lines = [
            [line.name, listed(abs(line.values) if chart.mirrored else line.values)]
            + [listed(edge) for edge in line.band or ()]
            for line in chart.lines
            if line.style != "faint"
        ]
        dots = [
            [d.name, d.x.tolist(), listed(d.y), list(d.notes)] for d in chart.dots if len(d.notes)
        ]
        readout = {
            "x": [chart.x.low, chart.x.high],
            "y": [self.y.low, self.y.high, chart.height],
            "grid": [chart.grid.start, chart.grid.step, len(chart.grid)],
            "format": [chart.digits, chart.unit],
            "lines": lines,
            "dots": dots,
        }
        # Inside a script element, only "<" can end the data early.
        return msgspec.json.encode(readout).decode().replace("<", "\\u003c")

    def _value(self, value: float) -> str:
        return number(abs(value) if self.chart.mirrored else value, self.chart.digits)


def spread(wanted: list[float], gap: float, limit: float) -> list[float]:
    """Places in rising order, at least `gap` apart, and as near those wanted as can be."""
    groups: list[list[float]] = []
    for rank, place in enumerate(wanted):
        groups.append([place - rank * gap])
        while len(groups) > 1 and np.mean(groups[-2]) > np.mean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    room = limit - gap * (len(wanted) - 1)
    firsts = [max(0, min(float(np.mean(group)), room)) for group in groups for _ in group]
    return [round(first + rank * gap, 1) for rank, first in enumerate(firsts)]


def _vertical_axis(chart: Chart) -> Axis:
    parts = [np.array(chart.includes, np.float64), *(dots.y for dots in chart.dots)]
    parts += [values for line in chart.lines for values in (line.values, *(line.band or ()))]
    known = (values := np.concatenate(parts))[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)

    def label(value: float) -> str:
        return compact(abs(value) if chart.mirrored else value) + chart.unit

    return value_axis(float(low), float(high), label, min(chart.height // 32, 6))

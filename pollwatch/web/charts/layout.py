"""Placing a chart's parts for templates/chart.html: across in percent, and down in pixels."""

import html
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from markupsafe import Markup

from pollwatch.web.charts.axes import Axis, Values, value_axis
from pollwatch.web.charts.chart import Chart, Dots, Line, Shade
from pollwatch.web.charts.paths import band_path, dots_path, line_path, spans_path
from pollwatch.web.charts.spacing import spread, stack_lanes
from pollwatch.web.formats import compact, number

_LABEL_HEIGHT = 17
_AXIS_HEIGHT = 26
_NEAR_THE_EDGE = 0.75
_MARKERS = 4
_OPACITIES = 8
_MANY_DOTS = 250


@dataclass(frozen=True)
class Label:
    line: Line
    x: str | None  # Where the line ends, if that is well before the right edge.
    y: float
    value: str


class Layout:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.y = _vertical_axis(chart)
        starts = np.arange(chart.grid.start, chart.grid.stop, chart.grid.step, dtype=np.float64)
        self._x = chart.x.fraction(starts + chart.grid.step / 2).clip(0, 1)
        self.crowded = sum(len(dots.x) for dots in chart.dots) > _MANY_DOTS
        self.lanes, self.height = stack_lanes(chart, chart.height + _AXIS_HEIGHT)

    def across(self, value: float) -> str:
        return _percent(self.chart.x.fraction(value))

    def down(self, value: float) -> float:
        return round(float(self.chart.height * (1 - self.y.fraction(value))), 1)

    def ticks(self) -> Iterator[tuple[str, str, bool]]:
        """Each tick's place and text, and whether a narrow chart drops it. Dates outlast hours."""
        ticks = self.chart.x.ticks
        kept = next((at for at, (_, text) in enumerate(ticks) if ":" not in text), 0)
        for at, (value, text) in enumerate(ticks):
            yield self.across(value), text, len(ticks) > 4 and (at - kept) % 2 == 1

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
        for at in dict.fromkeys(
            known[(places * len(known)).astype(int)].tolist() if len(known) else ()
        ):
            yield _percent(self._x[at]), self.down(line.values[at])

    def labels(self) -> list[Label]:
        """Each line's name and last value, moved apart where they would overlap."""
        ends = [
            (self.down(line.values[known[-1]]), known[-1], line)
            for line in self.chart.lines
            if "faint" not in line.style and len(known := np.flatnonzero(np.isfinite(line.values)))
        ]
        ends.sort(key=lambda end: end[0])
        heights = spread([end[0] for end in ends], _LABEL_HEIGHT, self.chart.height)
        edge = max([_NEAR_THE_EDGE, *(self._x[end[1]] for end in ends)])
        return [
            Label(
                line,
                None if self._x[at] >= edge else _percent(self._x[at]),
                y,
                self._value(line.values[at]),
            )
            for (_, at, line), y in zip(ends, heights, strict=True)
        ]

    def readout(self) -> Markup:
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
        # An element's text needs no escaped quotes, and there are thousands.
        return Markup(html.escape(msgspec.json.encode(readout).decode(), quote=False))

    def _value(self, value: float) -> str:
        chart = self.chart
        return "" if chart.mirrored else number(value, chart.digits, chart.unit)


def _percent(fraction: float) -> str:
    return f"{100 * min(max(fraction, 0), 1):.2f}%"


def _vertical_axis(chart: Chart) -> Axis:
    parts = [np.array(chart.includes, np.float64), *(dots.y for dots in chart.dots)]
    parts += [values for line in chart.lines for values in (line.values, *(line.band or ()))]
    known = (values := np.concatenate(parts))[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)

    def label(value: float) -> str:
        return compact(abs(value) if chart.mirrored else value) + chart.unit

    return value_axis(float(low), float(high), label, int(chart.height**0.5 / 3.3))

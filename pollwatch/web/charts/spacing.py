"""Keeping labels and pins from covering one another."""

from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pollwatch.web.charts.chart import Chart, Pin

_PIN_WIDTH = 0.012  # Of a wide chart.
_ROW_HEIGHT = 12
_LANE_MARGIN = 8
_MOST_ROWS = 4


class Lane(NamedTuple):
    name: str
    y: float
    pins: list[tuple[Pin, float]]


def stack_lanes(chart: Chart, top: int) -> tuple[list[Lane], int]:
    """The lanes and where they end. A pin that would cover another drops to a lower row."""
    lanes, width = [], _PIN_WIDTH * (chart.x.high - chart.x.low)
    for name, pins in groupby(chart.pins, lambda pin: pin.lane):
        lane = Lane(name, top + (_LANE_MARGIN + _ROW_HEIGHT) / 2, [])
        taken_until = np.full(_MOST_ROWS, -np.inf)
        for pin in pins:
            row = int(np.maximum(taken_until, pin.time).argmin())
            taken_until[row] = pin.time + width
            lane.pins.append((pin, lane.y + row * _ROW_HEIGHT))
        lanes.append(lane)
        top += _LANE_MARGIN + _ROW_HEIGHT * int(np.isfinite(taken_until).sum())
    return lanes, top


def spread(wanted: list[float], gap: float, limit: float) -> list[float]:
    """Places in rising order, at least `gap` apart, and as near those wanted as can be."""
    groups: list[list[float]] = []
    for rank, place in enumerate(wanted):
        groups.append([place - rank * gap])
        while len(groups) > 1 and fmean(groups[-2]) > fmean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    room = limit - gap * (len(wanted) - 1)
    firsts = [max(0, min(fmean(group), room)) for group in groups for _ in group]
    return [round(first + rank * gap, 1) for rank, first in enumerate(firsts)]

"""What a chart is made of, in the data's own units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pollwatch.web.charts.axes import Axis, Values
from pollwatch.web.charts.looks import Look


@dataclass(frozen=True)
class Line:
    """One value for each step of the chart's grid."""

    name: str
    values: Values
    look: Look
    style: Literal["bold", "thin", "dashed", "dotted", "faint", "area", "faint-area"] = "bold"
    band: tuple[Values, Values] | None = None
    marked: bool = False  # It carries its look's shape, to be told from the lines that it crosses.
    href: str | None = None


@dataclass(frozen=True)
class Dots:
    name: str
    x: Values
    y: Values
    weight: Values  # From 0 to 1, and drawn as opacity.
    notes: Sequence[str]  # What a reader sees on pointing at each.
    look: Look


@dataclass(frozen=True)
class Shade:
    """Spans of time that are drawn behind the lines."""

    kind: str  # "missing", "partial" or "marked": a class in static/charts.css.
    spans: Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Pin:
    """An alert, on a lane below the plot."""

    lane: str
    name: str
    time: int
    direction: str
    look: Look
    hollow: bool
    note: str
    href: str


@dataclass(frozen=True)
class Chart:
    title: str  # What a screen reader says.
    x: Axis
    grid: range = range(0)  # The start of each step. A value is drawn in the middle of its step.
    lines: Sequence[Line] = ()
    dots: Sequence[Dots] = ()
    shades: Sequence[Shade] = ()
    pins: Sequence[Pin] = ()  # By lane, and then by time.
    height: int = 300
    unit: str = ""
    digits: int = 1
    includes: Sequence[float] = ()  # Values that the vertical axis must reach, such as zero.
    labelled: bool = True  # Lines are named at their ends.
    mirrored: bool = False  # Values below zero are sizes too, drawn downward.
    diagonal: bool = False

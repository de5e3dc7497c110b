"""Pieces that several views draw."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

from pollwatch.store.alerts import Alert
from pollwatch.times import DAY, HOUR
from pollwatch.web import words
from pollwatch.web.charts.axes import time_axis
from pollwatch.web.charts.chart import Chart, Dots, Line, Pin, Shade
from pollwatch.web.charts.looks import Look
from pollwatch.web.formats import day
from pollwatch.web.page import NotFound, Page
from pollwatch.web.places import Period
from pollwatch.web.series import on_grid
from pollwatch.web.snapshot import Snapshot

ROWS_A_PAGE = 100
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Sheet(Generic[_Row]):
    """One page of a long list."""

    rows: Sequence[_Row]
    number: int
    first: int
    total: int


def pick_sheet(page: Page, rows: Sequence[_Row]) -> Sheet[_Row]:
    number = page.place.page or 1
    first = (number - 1) * ROWS_A_PAGE
    if number < 1 or first >= max(len(rows), 1):
        raise NotFound(f"This list has no page {number}.")
    return Sheet(rows[first : first + ROWS_A_PAGE], number, first, len(rows))


def average_line(name: str, curve: pl.DataFrame, days: range, look: Look) -> Line:
    """One candidate's average with its band."""
    estimate, low, high = (on_grid(curve, column, days) for column in ("estimate", "low", "high"))
    return Line(name, estimate, look, band=(low, high))


def poll_dots(data: Snapshot, period: Period, name: str) -> Dots:
    polls = data.used_polls(period.steps(DAY))
    polls = polls.filter(pl.col("time").is_between(*period), candidate=name)
    note = pl.format("{}, {}", "pollster", pl.col("date").dt.strftime("%-d %b"))
    x, y, weight, notes = polls.select("time", "share", "weight", note)
    return Dots(name, x.to_numpy(), y.to_numpy(), weight.to_numpy(), list(notes), data.look(name))


def alert_pins(page: Page, alerts: Iterable[Alert]) -> list[Pin]:
    def pin(alert: Alert) -> Pin:
        tested = alert.origin == "backtest"
        note = f"{'Backtest, ' if tested else ''}{day(alert.time)}: {alert.summary}"
        lane = "Backtest" if tested else words.KINDS[alert.kind]
        look = page.data.look(alert.candidate)
        href = page.alert_link(alert)
        return Pin(lane, alert.candidate, alert.time, alert.direction, look, tested, note, href)

    kinds = list(words.KINDS)
    lanes = sorted(alerts, key=lambda a: (kinds.index(a.kind), a.origin != "live", a.time))
    return [pin(alert) for alert in lanes]


def feature_chart(
    windows: pl.DataFrame, feature: str, grid: range, look: Look, shades: Sequence[Shade]
) -> Chart:
    name = words.FEATURES[feature]
    averaged = grid.step > HOUR and windows.height > len(grid)
    return Chart(
        name,
        time_axis(grid.start, grid.stop),
        grid,
        [Line(name, on_grid(windows, feature, grid), look, "thin")],
        shades=shades,
        height=110,
        unit="%" if feature == "share" else "",
        digits={"stance": 2, "share": 1}.get(feature, int(averaged)),
        includes=[0],
        labelled=False,
    )

"""Pieces of charts that several views draw."""

from collections.abc import Iterable, Sequence

import polars as pl

from pollwatch.store.alerts import Alert
from pollwatch.times import HOUR
from pollwatch.web import words
from pollwatch.web.charts.axes import time_axis
from pollwatch.web.charts.chart import Chart, Dots, Line, Pin, Shade
from pollwatch.web.charts.looks import Look
from pollwatch.web.formats import day
from pollwatch.web.page import Page
from pollwatch.web.places import Period
from pollwatch.web.series import on_grid
from pollwatch.web.snapshot import Snapshot


def average_line(name: str, curve: pl.DataFrame, days: range, look: Look) -> Line:
    """One candidate's average with its band."""
    estimate, low, high = (on_grid(curve, column, days) for column in ("estimate", "low", "high"))
    return Line(name, estimate, look, band=(low, high))


def poll_dots(data: Snapshot, period: Period, name: str) -> Dots:
    polls = data.used_polls(name, period)
    x, y, weight = (polls[column].to_numpy() for column in ("time", "share", "weight"))
    return Dots(name, x, y, weight, polls["note"].to_list(), data.look(name))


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

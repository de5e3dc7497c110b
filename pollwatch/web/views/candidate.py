"""One candidate: the average three ways, the forecasts, and every feature."""

from typing import Any, get_args

from pollwatch.race.polls import Method
from pollwatch.store.alerts import Alert, Origin
from pollwatch.tables import FEATURES
from pollwatch.times import DAY
from pollwatch.web import words
from pollwatch.web.charts.axes import time_axis
from pollwatch.web.charts.chart import Chart, Line
from pollwatch.web.charts.looks import DOWN, INK, UP
from pollwatch.web.page import NotFound, Page
from pollwatch.web.places import Period
from pollwatch.web.series import gap_shades, on_grid
from pollwatch.web.views.parts import alert_pins, average_line, feature_chart, poll_dots


def candidate(page: Page) -> dict[str, Any]:
    name = page.place.name or ""
    if name not in page.data.standings:
        raise NotFound(f'This race has no candidate named "{name}".')
    alerts = [alert for alert in page.alerts if alert.candidate == name]
    values = {"title": name, "name": name, "alerts": alerts}
    if not page.period:
        return values | dict.fromkeys(("average", "methods", "history", "features"))
    return values | {
        "average": _average_chart(page, name, alerts),
        "methods": _methods_chart(page, name),
        "history": _history_chart(page, name, alerts),
        "features": _feature_charts(page, name),
    }


def _average_chart(page: Page, name: str, alerts: list[Alert]) -> Chart | None:
    data, days = page.data, page.period.steps(DAY)
    curve = data.average(name, days)
    if curve.is_empty():
        return None
    lines = [
        average_line("Hindsight", curve, days, data.look(name)),
        Line("As known", on_grid(curve, "as_known", days), INK, "dashed"),
    ]
    return Chart(
        f"The poll average of {name}, in hindsight and as known at the time",
        time_axis(*page.period),
        days,
        lines,
        [poll_dots(data, page.period, name)],
        pins=alert_pins(page, alerts),
        unit="%",
    )


def _methods_chart(page: Page, name: str) -> Chart | None:
    data, days = page.data, page.period.steps(DAY)
    curves = {m: data.average(name, days, m) for m in get_args(Method)}
    if any(curve.is_empty() for curve in curves.values()):
        return None
    lines = [
        average_line(words.METHODS[method], curve, days, data.look(name))
        if method == data.method
        else Line(words.METHODS[method], on_grid(curve, "estimate", days), INK, "dotted")
        for method, curve in curves.items()
    ]
    title = f"The poll average of {name} by each method"
    return Chart(title, time_axis(*page.period), days, lines, height=200, unit="%")


def _history_chart(page: Page, name: str, alerts: list[Alert]) -> Chart | None:
    """The chance of a rise above the axis, and of a fall below it."""
    data = page.data
    start, end = page.period  # The latest forecast is issued at the very end.
    issued = {o: data.chances(name, o, Period(start, end + 1)) for o in get_args(Origin)}
    issued = {origin: table for origin, table in issued.items() if table.height}
    if not issued:
        return None
    times = [table["time"][at] for table in issued.values() for at in (0, -1)]
    period = Period(min(times), max(times) + data.step)
    # It lines up with the averages above it, unless that would squeeze it into a corner.
    fills = 3 * (period.end - period.start) > end - start
    grid = period.grid(data.step)
    lines = [
        Line(
            label if origin == "live" else f"{label} (backtest)",
            scale * on_grid(table, column, grid),
            look,
            "area" if origin == "live" else "faint-area",
        )
        for origin, table in issued.items()
        for label, column, scale, look in (("Up", "p_up", 100, UP), ("Down", "p_down", -100, DOWN))
    ]
    return Chart(
        f"Forecasts for {name}: the chance of a rise and of a fall",
        time_axis(*page.period if fills else period),
        grid,
        lines,
        pins=alert_pins(page, (alert for alert in alerts if alert.kind == "trend-change")),
        height=220,
        unit="%",
        includes=[-100, 100],
        mirrored=True,
    )


def _feature_charts(page: Page, name: str) -> list[Chart]:
    data, period = page.data, page.period.within(page.data.span)
    if not period:
        return []
    steps = period.steps(data.step)
    windows = data.windows(name, steps)
    shades = gap_shades(data.gaps(steps, [name]), steps)
    return [
        feature_chart(windows, feature, period.grid(data.step), data.look(name), shades)
        for feature in FEATURES
        if windows[feature].count()  # Ready-made counts may have only some.
    ]

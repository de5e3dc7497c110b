"""The list of alerts, and one alert with its evidence."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from pollwatch.store.alerts import Alert, find_alert
from pollwatch.store.examples import read_examples
from pollwatch.times import DAY, floor
from pollwatch.web import words
from pollwatch.web.charts.axes import time_axis
from pollwatch.web.charts.chart import Chart, Line, Shade
from pollwatch.web.charts.looks import INK, Look
from pollwatch.web.page import NotFound, Page
from pollwatch.web.places import Period
from pollwatch.web.series import gap_shades
from pollwatch.web.snapshot import Snapshot
from pollwatch.web.views.parts import average_line, feature_chart, poll_dots
from pollwatch.web.views.sheets import pick_sheet


def alerts(page: Page) -> dict[str, Any]:
    origin, kind = page.place.origin or "live", page.place.kind
    chosen = [a for a in page.alerts if a.origin == origin and kind in (None, a.kind)]
    kinds = Counter(a.kind if a.origin == "live" else a.origin for a in page.alerts)
    return {"title": "Alerts", "sheet": pick_sheet(page, chosen), "kinds": kinds}


def alert(page: Page) -> dict[str, Any]:
    data = page.data
    found = find_alert(data.db, page.place.id or "", page.place.origin or "live")
    if not found:
        raise NotFound("This race has no such alert. A new backtest replaces the last one's.")
    references, look = found.details.get("examples", ()), data.look(found.candidate)
    matches = found.details.get("matches", ())
    return {
        "title": f"{words.KINDS[found.kind]} alert",
        "alert": found,
        "matches": [_match_chart(match, look) for match in matches],
        "has_level": any(len(set(match["shapelet"])) == 1 for match in matches),
        "surge": _surge_chart(data, found) if found.kind == "surge" else None,
        "examples": read_examples(data.db, found.candidate, references),
        "outcome": _outcome_chart(data, found),
        "grades": Counter((a.origin, a.outcome) for a in data.alerts if a.kind == found.kind),
    }


def _match_chart(match: dict[str, Any], look: Look) -> Chart:
    """A shapelet, drawn over the stretch of the window that it fitted best."""
    step, start, name = match["step"], match["window_start"], words.FEATURES[match["feature"]]
    window = np.array(match["window"], np.float64)
    grid = range(start, start + step * len(window), step)
    first, length = grid.index(match["start"]), len(match["shapelet"])
    shapelet = np.full(len(window), np.nan)
    shapelet[first : first + length] = match["shapelet"]
    return Chart(
        name,
        time_axis(grid.start, grid.stop),
        grid,
        [Line("Shapelet", shapelet, INK), Line("Observed", window, look, "thin")],
        shades=[Shade("marked", [(match["start"], match["start"] + step * length)])],
        height=150,
        labelled=False,
    )


def _surge_chart(data: Snapshot, surge: Alert) -> Chart | None:
    around = Period(surge.time - 96 * data.step, surge.time + 24 * data.step).within(data.span)
    if not around:
        return None
    steps, name = around.steps(data.step), surge.candidate
    shades = gap_shades(data.gaps(steps, [name]), steps)
    shades.append(Shade("marked", [(surge.time - data.step, surge.time)]))
    windows = data.windows(name, steps)
    chart = feature_chart(windows, surge.details["measure"], steps, data.look(name), shades)
    return replace(chart, height=200)


def _outcome_chart(data: Snapshot, alert: Alert) -> Chart | None:
    """The average from three weeks before an alert until a week after its horizon."""
    issued, horizon = floor(alert.time, DAY), alert.details.get("horizon_days", 0) * DAY
    period = Period(issued - 21 * DAY, issued + horizon + 8 * DAY)
    days = period.steps(DAY)
    curve = data.average(alert.candidate, days)
    if curve.is_empty():
        return None
    return Chart(
        f"The poll average of {alert.candidate} around the alert",
        time_axis(*period),
        days,
        [average_line("Average", curve, days, data.look(alert.candidate))],
        [poll_dots(data, period, alert.candidate)],
        [
            Shade(
                "marked",
                [(alert.time, alert.time + horizon) if horizon else (issued, issued + DAY)],
            )
        ],
        height=200,
        unit="%",
        labelled=False,
    )

"""The overview: who leads, who is moving, and what is being said."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from pollwatch.store.status import read_next_steps
from pollwatch.stream.health import read_health
from pollwatch.times import DAY, midnight
from pollwatch.web.charts.axes import time_axis
from pollwatch.web.charts.chart import Chart, Line
from pollwatch.web.charts.looks import OTHER
from pollwatch.web.formats import number
from pollwatch.web.page import Page
from pollwatch.web.series import gap_shades, shares
from pollwatch.web.views.parts import alert_pins, average_line, feature_chart, poll_dots

_MOST_SHARES = 130  # Steps. With more, the candidates' lines are a tangle.
_LEAST_MOVE = 0.5  # Points. However narrow the band, less is no news.


def overview(page: Page) -> dict[str, Any]:
    data = page.data
    (last,) = data.db.execute("SELECT max(end_date) FROM polls WHERE left_out IS NULL").fetchone()
    return {
        "title": "Overview",
        "headline": headline(data.standings),
        "steps": read_next_steps(data.db),
        "last_poll": last and midnight(date.fromisoformat(last)),
        "health": read_health(data.db, data.race, data.now),
        "average": _average_chart(page),
        "conversation": _conversation_chart(page),
    }


def headline(standings: Mapping[str, Mapping[str, Any] | None]) -> str | None:
    """The state of the race, which claims no lead and no move that the bands do not bear out."""
    rows = [row for row in standings.values() if row]
    if not rows:
        return None
    first, name = rows[0], rows[0]["candidate"]
    leads = len(rows) == 1 or first["low"] > rows[1]["high"]
    if len(rows) == 1:
        state = f"{name} at {number(first['estimate'], 1)}%"
    elif leads:
        state = f"{name} ahead by {number(first['estimate'] - rows[1]['estimate'], 1)} points"
    else:
        state = f"No clear lead between {name} and {rows[1]['candidate']}"
    movers = [row for row in rows if has_moved(row)]
    if not movers:
        return state
    mover = max(movers, key=lambda row: abs(row["change"]))
    who = "," if leads and mover is first else f"; {mover['candidate']}"
    direction = "up" if mover["change"] > 0 else "down"
    return f"{state}{who} {direction} {number(abs(mover['change']), 1)} in a week"


def has_moved(row: Mapping[str, Any]) -> bool:
    """Whether the week's change is more than the band's margin."""
    return bool(abs(row["change"] or 0) > max((row["high"] - row["low"]) / 2, _LEAST_MOVE))


def _average_chart(page: Page) -> Chart | None:
    data, period = page.data, page.period
    days = period.steps(DAY)
    curves = {name: data.average(name, days) for name in data.standings}
    if not period or all(curve.is_empty() for curve in curves.values()):
        return None
    lines = [
        _among_rivals(page, average_line(name, curve, days, data.look(name)))
        for name, curve in curves.items()
    ]
    return Chart(
        "Each candidate's poll average, with polls and alerts",
        time_axis(*period),
        days,
        lines,
        [poll_dots(data, period, line.name) for line in lines if line.look != OTHER],
        pins=alert_pins(page, page.alerts),
        height=360,
        unit="%",
    )


def _conversation_chart(page: Page) -> Chart | None:
    data, period = page.data, page.period.within(page.data.span)
    if not period:
        return None
    names = list(data.standings)
    grid = period.grid(data.step, _MOST_SHARES)
    steps = period.steps(data.step)
    shades = gap_shades(data.gaps(steps, names), steps)
    if len(names) == 1:  # A lone candidate's share is always the whole.
        windows = data.windows(names[0], steps)
        return replace(feature_chart(windows, "posts", grid, data.look(*names), shades), height=220)
    sums = data.post_sums(period, min(grid.step, DAY))
    lines = [
        _among_rivals(page, Line(name, values, data.look(name), "thin"))
        for name, values in zip(names, shares(sums, grid, names), strict=True)
    ]
    return Chart(
        "Share of conversation",
        time_axis(*period),
        grid,
        lines,
        shades=shades,
        height=220,
        unit="%",
        includes=[0],
    )


def _among_rivals(page: Page, line: Line) -> Line:
    """Leading candidates are marked and named. The rest of a large field stays faint."""
    if line.look == OTHER:
        return replace(line, style="faint", band=None)
    rivals = len(page.data.standings) > 1
    return replace(line, marked=rivals, href=page.link("candidate", name=line.name))

"""The track record: the backtest, live grades, and what the model has learned."""

from typing import Any

import numpy as np

from pollwatch.store.models import ShapeletSummary, read_active_model, read_model_problem
from pollwatch.store.reports import Backtest, read_track_record
from pollwatch.web import words
from pollwatch.web.charts.axes import Axis, value_axis
from pollwatch.web.charts.chart import Chart, Dots, Line
from pollwatch.web.charts.looks import DOWN, INK, UP
from pollwatch.web.formats import compact, counted, percent
from pollwatch.web.page import Page

_MOST_SHAPELETS = 12
_WORST_SKILL = -1.0  # A rival that fails badly runs off the scale, so the rest stay legible.


def record(page: Page) -> dict[str, Any]:
    data, backtest = page.data, page.data.backtest
    model = read_active_model(data.store)
    shapelets = model.shapelets[:_MOST_SHAPELETS] if model else []
    return {
        "title": "Track record",
        "skills": _skill_axis(backtest) if backtest else None,
        "calibration": _calibration_chart(backtest) if backtest and backtest.calibration else None,
        "live": read_track_record(data.db),
        "alerts": [a for a in data.alerts if a.kind == "trend-change" and a.origin == "live"],
        "model": model,
        "problem": read_model_problem(data.db),
        "has_level": any(len(set(shapelet.values)) == 1 for shapelet in shapelets),
        "shapelets": [(shapelet, _shapelet_chart(shapelet)) for shapelet in shapelets],
    }


def _skill_axis(backtest: Backtest) -> Axis:
    ends = [end for rival in backtest.rivals for end in (rival.skill.low, rival.skill.high)]
    return value_axis(max(min(-0.05, *ends, 0), _WORST_SKILL), max(0.05, *ends, 0), compact, 4)


def _calibration_chart(backtest: Backtest) -> Chart:
    bins = backtest.calibration
    forecast, observed, count = np.array([(b.forecast, b.observed, b.count) for b in bins]).T
    notes = [f"{counted(b.count, 'forecast')} of about {percent(b.forecast)}" for b in bins]
    weight = 0.2 + 0.8 * np.sqrt(count / count.max())
    return Chart(
        "Calibration: how often a move followed, by the chance that was forecast",
        Axis(0, 100, tuple((chance, f"{chance}%") for chance in (0, 50, 100))),
        dots=[Dots("Came true", 100 * forecast, 100 * observed, weight, notes, INK)],
        height=280,
        unit="%",
        digits=0,
        includes=[0, 100],
        labelled=False,
        diagonal=True,
    )


def _shapelet_chart(shapelet: ShapeletSummary) -> Chart:
    name, length = words.FEATURES[shapelet.feature], len(shapelet.values)
    line = Line(name, np.array(shapelet.values), UP if shapelet.direction == "up" else DOWN)
    axis = Axis(0, length, tuple((at, str(at)) for at in (0, length // 2, length)))
    title = f"A shapelet of {name.lower()}"
    return Chart(title, axis, range(length), [line], height=80, includes=[-1, 1], labelled=False)

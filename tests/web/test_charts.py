from datetime import date
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pollwatch.race import parse_race
from pollwatch.store.alerts import Alert
from pollwatch.times import DAY, HOUR
from pollwatch.web import formats
from pollwatch.web.charts.axes import Axis, time_axis, value_axis
from pollwatch.web.charts.chart import Chart, Dots, Line, Pin
from pollwatch.web.charts.layout import Layout
from pollwatch.web.charts.looks import INK, PALETTE, pick_looks
from pollwatch.web.charts.paths import line_path
from pollwatch.web.charts.spacing import spread
from pollwatch.web.places import Period
from pollwatch.web.words import heading, split_summary
from tests.web.races import END


def test_a_line_breaks_at_a_gap_and_keeps_a_lone_value():
    x, y = np.array([0, 0.25, 0.5, 1]), np.array([0, 0.5, np.nan, 1])
    assert line_path(x, y) == "M0 2000l500 -1000h0M2000 0h0"


def test_a_line_that_ends_early_is_named_where_it_ends():
    lines = [Line("Stayed", np.ones(10), INK), Line("Left", np.r_[np.zeros(9), np.nan], INK)]
    labels = Layout(Chart("", Axis(0, 10), range(10), lines)).labels()
    assert [(label.line.name, label.x) for label in labels] == [
        ("Stayed", None),
        ("Left", "85.00%"),
    ]


def test_alerts_at_the_same_time_do_not_cover_one_another():
    pins = [Pin("Surge", "A", time, "up", INK, False, "", "") for time in (0, 0, 50 * DAY)]
    (lane,) = Layout(Chart("", time_axis(0, 100 * DAY), pins=pins)).lanes
    assert [y - lane.y for _, y in lane.pins] == [0, 12, 0]


def test_the_latest_week_is_whole():
    assert Period(END - 20 * DAY, END).grid(DAY, most=10) == range(END - 21 * DAY, END, 7 * DAY)


def test_a_polls_opacity_is_its_weight():
    dots = Dots("A", np.array([0.0, DAY]), np.array([0.0, 1.0]), np.array([0.25, 1.0]), [], INK)
    layout = Layout(Chart("", time_axis(0, DAY), dots=[dots]))
    assert list(layout.dots(dots)) == [(0.25, "M0 2000h0"), (1.0, "M2000 0h0")]


@given(st.lists(st.floats(0, 300), min_size=1, max_size=10).map(sorted))
def test_labels_never_overlap_or_leave_the_chart(wanted):
    places = spread(wanted, 17, 300)
    assert all(lower - upper >= 16.8 for upper, lower in pairwise(places))
    assert 0 <= places[0] <= places[-1] <= 300


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6))
def test_a_value_axis_holds_its_values_with_a_few_distinct_ticks(low, size):
    axis = value_axis(low, low + size, str)
    assert axis.low - 1e-3 <= low <= low + size <= axis.high + 1e-3
    assert 2 <= len(set(axis.ticks)) == len(axis.ticks) <= 9


@given(st.integers(0, 400), st.integers(2, 24) | st.integers(24, 30 * 365 * 24))
def test_a_time_axis_has_a_few_ticks_inside_it(day, hours):
    start = END + day * DAY
    ticks = time_axis(start, start + hours * HOUR).ticks
    assert 2 <= len(ticks) <= 9
    assert all(start <= time < start + hours * HOUR for time, _ in ticks)


def test_an_alerts_headline_is_its_first_sentence_whatever_the_name():
    summary = "Posts about J. Birch Jr. rose by 1.5. This is not a forecast."
    alert = Alert("a", END, "surge", "J. Birch Jr.", "up", summary)
    assert split_summary(alert) == (
        "Posts about J. Birch Jr. rose by 1.5.",
        "This is not a forecast.",
    )


def test_a_forecast_gives_its_odds_and_the_verdict_once():
    claim = "A: B's support is forecast to rise"
    summary = f"{claim}: 62% likely. The backtest found skill on this race."
    alert = Alert("a", END, "trend-change", "A: B", "up", summary)
    assert split_summary(alert) == (f"{claim}: 62% likely.", "")
    assert heading(alert) == f"{claim}."


def test_colours_follow_race_toml_and_each_has_its_own_shape():
    tables = '[[candidates]]\nname = "A"\n[[candidates]]\nname = "B"\ncolor = "#d71920"\n'
    race = parse_race(f'name = "Race"\nsources = []\n{tables}')
    assert pick_looks(race, ["A", "B"]) == pick_looks(race, ["B", "A"])
    assert pick_looks(race, ["A", "B"])["B"].color == "#d71920"
    assert len({look.shape for look in PALETTE}) == len(PALETTE)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (formats.number(None), "–"),
        (formats.signed(-0.04), "0.0"),
        (formats.signed(-1.25, 2), "−1.25"),
        (formats.percent(0.998), ">99%"),
        (formats.percent(0.001), "<1%"),
        (formats.compact(1500), "1.5k"),
        (formats.duration(47 * HOUR), "47 hours"),
        (formats.days(date(2019, 6, 30), date(2019, 7, 2)), "30 Jun – 2 Jul 2019"),
    ],
)
def test_numbers_are_written_without_false_certainty(written, expected):
    assert written == expected

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.race import parse_race
from pollwatch.race.forecast import ForecastSettings
from pollwatch.store.forecasts import Forecast
from pollwatch.stream.policy import trend_changes
from pollwatch.times import DAY


def alert_days(chances, **fields):
    """The days that alert, from each day's probability of up; None is a gap."""
    forecasts = [
        Forecast(
            at * DAY, "A", up or 0.1, 0.9 - (up or 0.1), 0.1, 0.1, 0.1, "steady", "", "m"
        )._replace(basis="posts" if up else "gap", **fields)
        for at, up in enumerate(chances)
    ]
    return [found.time // DAY for found, _ in trend_changes(forecasts, {}, ForecastSettings())]


def test_a_probability_that_hovers_at_the_threshold_alerts_once():
    assert alert_days([0.5, 0.7] * 15) == [1]


def test_an_episode_lasts_for_the_horizon_even_if_the_probability_collapses():
    assert alert_days([0.7, 0.1, 0.7, 0.1, 0.1, 0.1, 0.1, 0.1, 0.7]) == [0, 8]


def test_a_gap_does_not_end_an_episode():
    assert alert_days([0.7, *[None] * 10, 0.7]) == [0]


def test_a_trend_that_goes_on_is_no_change():
    assert alert_days([0.8], trend="up") == []
    assert alert_days([0.8], trend="down") == [0]


def test_a_move_that_polls_alone_foretell_raises_no_alert():
    assert alert_days([0.8], polls_up=0.75) == []


def test_an_episode_cannot_be_set_to_clear_above_its_alert():
    with pytest.raises(PollwatchError, match="clear_probability is above alert_probability"):
        parse_race('name = "R"\ncandidates = [{name = "A"}]\n[forecast]\nclear_probability = 0.9')

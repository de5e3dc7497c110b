"""When a forecast becomes a trend-change alert: thresholds, hysteresis, one alert per episode."""

from collections.abc import Iterable, Iterator

from pollwatch.race.forecast import ForecastSettings
from pollwatch.store.forecasts import Forecast
from pollwatch.times import DAY

# What the posts must add to the polls-only probability. A move that polls foretell is no news.
LEAST_LIFT = 0.15

Episodes = dict[str, int]  # When each open episode began, by direction and candidate.


def trend_changes(
    forecasts: Iterable[Forecast], episodes: Episodes, settings: ForecastSettings
) -> Iterator[tuple[Forecast, str]]:
    """The forecasts that open an episode, with its direction. Updates `episodes` as it goes.

    An episode lasts for the horizon, and then until the probability has fallen back.
    """
    for forecast in forecasts:
        if forecast.basis == "gap":
            continue
        for direction in "up", "down":
            chance, polls_only = chances_of(forecast, direction)
            key = f"{direction} {forecast.candidate}"
            if key in episodes:
                over = forecast.time >= episodes[key] + settings.horizon_days * DAY
                if over and chance < settings.clear_probability:
                    del episodes[key]
            elif (
                chance >= settings.alert_probability
                and chance - polls_only >= LEAST_LIFT
                and direction != forecast.trend
            ):
                episodes[key] = forecast.time
                yield forecast, direction


def chances_of(forecast: Forecast, direction: str) -> tuple[float, float]:
    """The probability of up or down, and the same from polls alone."""
    if direction == "up":
        return forecast.p_up, forecast.polls_up
    return forecast.p_down, forecast.polls_down

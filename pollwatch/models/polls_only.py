"""The forecast from polls alone: the rival that posts must beat, and what they fall back to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pollwatch.models.labels import STEADY, UNKNOWN, by_day, to_labels
from pollwatch.models.logit import LEAN, STIR
from pollwatch.models.panel import Floats, Integers
from pollwatch.times import DAY

_PAST_DAYS = 42
_MOMENTUM_DAYS = (3, 7, 21)

# A mean and a spread for each input of `make_standing`.
PRIOR = np.array([(-2.0, 3.0), (0, 0.3), (0, 0.3), (0, 0.15), *[(0, 0.25)] * 4])


@dataclass(frozen=True)
class Standing:
    """What the polls said when each day began, by day and candidate."""

    first_day: int
    support: Floats  # NaN before a candidate's first poll.
    trend: Integers
    inputs: Floats  # By input, day, candidate and direction.

    def rows(self, times: Integers) -> Integers:
        return times // DAY - self.first_day


def midnights_needed(first: int, last: int, horizon_days: int) -> list[int]:
    """The times at which `make_standing` must know the average, to serve `first` to `last`."""
    reach = max(_PAST_DAYS, horizon_days)
    return list(range((first // DAY - reach) * DAY, last + 1, DAY))


def make_standing(
    known: pl.DataFrame,
    midnights: Sequence[int],
    names: Sequence[str],
    horizon_days: int,
    threshold: float,
) -> Standing:
    """From the average as it was known at each of `midnights_needed`."""
    days, reach = np.array(midnights) // DAY, max(_PAST_DAYS, horizon_days)
    history = by_day(known.with_columns(date=pl.col("time") // DAY), "as_known", days, names)
    support = history[reach:]

    def before(lag: int) -> Floats:
        return history[reach - lag : len(history) - lag]

    def squashed(change: Floats) -> Floats:
        return 2 * np.tanh(np.nan_to_num(change) / threshold / 2)

    weeks = range(0, _PAST_DAYS, 7)
    restless = np.mean([np.abs(squashed(before(lag) - before(lag + 7))) for lag in weeks], axis=0)
    stretched = np.mean([squashed(support - before(lag + 7)) for lag in weeks], axis=0)
    share = np.clip(np.nan_to_num(support, nan=20) / 100, 0.005, 0.995)
    stirs = [np.ones_like(share), np.log(share * (1 - share) / 0.16), 2 * restless - 1]
    momentum = [squashed(support - before(lag)) for lag in _MOMENTUM_DAYS]
    leans = [np.ones_like(share), *momentum, stretched]
    inputs = [x[..., None] * STIR for x in stirs] + [x[..., None] * LEAN for x in leans]
    trend = to_labels(support - before(horizon_days), threshold)
    trend[trend == UNKNOWN] = STEADY
    return Standing(int(days[reach]), support, trend, np.stack(inputs))

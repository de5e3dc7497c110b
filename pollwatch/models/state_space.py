"""The default poll average: a robust random walk with house effects."""

import numpy as np

from pollwatch.models import poll_kernels as kernels
from pollwatch.models.poll_series import Z90, Floats, Hindsight, History, Series

OTHER_NOISE = 0.7  # The variance that no sample is large enough to remove.
PARTISAN_WEIGHT = 0.5
PARTISAN_LEAN = 4.0  # Their house effects vary this many times as much, and have as much less say.


def to_scale(share: Floats) -> Floats:
    """The arcsine scale, on which a sample's noise is the same at any level of support.

    One unit is one point at 50%, and less toward either end, so no band leaves 0 to 100.
    """
    return 100 * np.arcsin(np.sqrt(np.clip(share, 0.2, 99.8) / 100))


def to_share(value: Floats) -> Floats:
    return 100 * np.square(np.sin(np.clip(value / 100, 0, np.pi / 2)))


def hindsight(series: Series, last: int) -> Hindsight:
    """The curve through all the polls, up to day `last`."""
    polls, days = _polls(series), last - series.day[0] + 1
    fit = kernels.start_fit(polls, days)
    kernels.improve(polls, fit, np.arange(len(polls.day)), days - 1, kernels.SWEEPS)
    margin, level = Z90 * np.sqrt(fit.level_var + fit.centre_var), fit.level[polls.day]
    estimate, low, high = (to_share(fit.level + side * margin) for side in (0, -1, 1))
    return Hindsight(
        estimate,
        low,
        high,
        weight=polls.weight * np.minimum(fit.trust, 1) / polls.noise,
        effect=to_share(level + fit.effect) - to_share(level),
        effect_sd=np.sqrt(fit.effect_var) * _slope(level),
    )


def history(series: Series, last: int) -> History:
    polls, days = _polls(series), last - series.day[0] + 1
    eve = series.start - series.day[0] - 1
    fit = kernels.start_fit(polls, days)
    (level, var), (expected, miss) = kernels.follow(polls, fit, eve, np.argsort(eve))
    interval = (to_share(expected + side * Z90 * np.sqrt(miss)) for side in (0, -1, 1))
    return History(to_share(level), np.sqrt(var) * _slope(level), *interval)


def _slope(value: Floats) -> Floats:
    """Points of support in one unit of the scale."""
    return np.abs(np.sin(value / 50))


def _polls(series: Series) -> kernels.Polls:
    value = to_scale(series.share)
    rounding = 1 / 12 / _slope(value) ** 2
    # Overlap counts by its root, since a tracker is weighted anew each day and errs anew in part.
    weight = np.sqrt(series.fresh) * np.where(series.partisan, PARTISAN_WEIGHT, 1)
    return kernels.Polls(
        day=series.day - series.day[0],
        published=series.published - series.day[0],
        house=np.unique(series.house, return_inverse=True)[1],
        value=value,
        noise=2500 / series.sample_size + rounding + OTHER_NOISE,
        lean=np.where(series.partisan, PARTISAN_LEAN, 1.0),
        weight=weight,
    )

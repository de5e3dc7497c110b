"""The published poll average: a weighted random forest on the date, then a running mean.

From the ground-truth method of benlevyx/twitter-polling (2019).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pollwatch.models.forest_kernels import DEPTHS, draw_counts, grow
from pollwatch.models.poll_series import Z90, Floats, Hindsight, History, Ints, Series

TREES = 100
FOLDS = 5
SMOOTHING_DAYS = 3  # Either side.
ALPHAS = tuple(tenths / 10 for tenths in range(11))
LAMBDAS = (0, 0.01, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3)
WORST_GRADE = 8  # C-.
USUAL_GRADE = 5  # B-, for a poll without one.
WINDOW_DAYS = 365  # Of polls behind each as-known value, so that the history's cost is linear.
RETUNE_DAYS = 7

# The same trees for every cell of the search, so that only the weights differ between cells.
_counts = lru_cache(maxsize=32)(draw_counts)


@dataclass(frozen=True)
class Weighting:
    """A poll weighs α·√n + (1−α)·exp(−λ·grade). The defaults are the published optimum."""

    alpha: float = 0.4
    lambda_: float = 0.075

    def of(self, series: Series) -> Floats:
        by_grade = np.exp(-self.lambda_ * np.nan_to_num(series.grade, nan=USUAL_GRADE))
        weights: Floats = self.alpha * np.sqrt(series.sample_size) + (1 - self.alpha) * by_grade
        return weights


PUBLISHED = Weighting()


def admitted(series: Series) -> Ints:
    """The polls that count: those graded C- or better, or all where most have no such grade."""
    good = series.grade <= WORST_GRADE
    return np.flatnonzero(good | (good.mean() < 0.5))


def predict(
    day: Ints, share: Floats, weight: Floats, first: int, last: int, seed: int = 0
) -> Floats:
    """The trees' mean and mean square, by depth and day."""
    return grow(day, share, weight, _counts(len(day), TREES, seed), first, last)[:, :, :-1] / TREES


def depth_errors(series: Series, weight: Floats, seed: int = 0) -> Floats:
    """Each depth's weighted squared error, over unshuffled folds in date order."""
    count, errors = len(weight), np.zeros(DEPTHS)
    if count < FOLDS:
        return errors
    for number, fold in enumerate(np.array_split(np.arange(count), FOLDS)):
        held, kept = slice(fold[0], fold[-1] + 1), np.r_[: fold[0], fold[-1] + 1 : count]
        days = series.day[held]
        trained = series.day[kept], series.share[kept], weight[kept]
        curves = predict(*trained, days[0], days[-1], seed * FOLDS + number)[0]
        misses = curves[:, days - days[0]] - series.share[held]
        errors += (misses**2 * weight[held]).sum(axis=1) / weight[held].sum() / FOLDS
    return errors


def cost(candidates: Sequence[Series], weighting: Weighting, seed: int = 0) -> float:
    """One cell of the search: the error at each candidate's best depth, summed."""
    kept = (series[admitted(series)] for series in candidates)
    return float(sum(depth_errors(series, weighting.of(series), seed).min() for series in kept))


def hindsight(series: Series, last: int, weighting: Weighting = PUBLISHED) -> Hindsight:
    """The band is the spread of the trees, which leaves out the error of too shallow a forest."""
    kept = series[rows := admitted(series)]
    weight = np.zeros(len(series.day))
    weight[rows] = weighting.of(kept)
    depth = depth_errors(kept, weight[rows]).argmin()
    mean, square = predict(kept.day, kept.share, weight[rows], series.day[0], last)[:, depth]
    estimate, margin = running_mean(mean), Z90 * running_mean(_sd(mean, square))
    estimate, low, high = ((estimate + side * margin).clip(0, 100) for side in (0, -1, 1))
    return Hindsight(estimate, low, high, weight)


def history(series: Series, last: int) -> History:
    """Always with the published weighting, since a searched one has seen later polls."""
    first = series.day[0]
    as_known, sd = np.full((2, last - first + 1), np.nan)
    news = np.unique(series.published)
    depth, tuned = 0, None
    for today, following in zip(news, [*news[1:], last + 1], strict=True):
        rows = np.flatnonzero(series.published <= today)
        known = series[rows[series.day[rows] >= series.day[rows[-1]] - WINDOW_DAYS]]
        known = known[admitted(known)]
        weight = PUBLISHED.of(known)
        if tuned is None or today - tuned >= RETUNE_DAYS:
            depth, tuned = int(depth_errors(known, weight).argmin()), today
        span = today - SMOOTHING_DAYS, today + SMOOTHING_DAYS
        mean, square = predict(known.day, known.share, weight, *span)[:, depth]
        as_known[today - first : following - first] = mean.mean()
        sd[today - first : following - first] = _sd(mean, square)[-1]
    return History(as_known, sd)


def running_mean(values: Floats) -> Floats:
    window, middle = np.ones(2 * SMOOTHING_DAYS + 1), slice(SMOOTHING_DAYS, -SMOOTHING_DAYS)
    return (np.convolve(values, window) / np.convolve(np.ones_like(values), window))[middle]


def _sd(mean: Floats, square: Floats) -> Floats:
    return np.sqrt(np.maximum(square - mean**2, 0))

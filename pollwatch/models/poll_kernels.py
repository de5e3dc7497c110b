"""The state-space model of one candidate's polls.

    poll = level[day] + house[pollster, day] + noise

The level is a random walk with heavy-tailed steps, each house effect drifts slowly about zero, and
the noise is heavy-tailed. A sweep smooths the level given the houses, then the houses given the
level (Gaussian belief propagation), then learns the weights and variances from what is left.
Everything is on the scale of `state_space.to_scale`, and days count from 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pollwatch.jit import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

WINDOW_DAYS = 365
SWEEPS = 40
P = np.array([5.0, 3.0, 0.05, 1.0, 2.0, 600.0, 90.0, 1.0, 2.0, 3, 0, 0, 0, 0])


class Polls(NamedTuple):
    """One candidate's polls, in order of `day`."""

    day: Ints  # The middle of the fieldwork.
    published: Ints
    house: Ints
    value: Floats
    sampling: Floats  # Variances, as are the next two.
    excess: Floats  # A multiple of the usual excess.
    lean: Floats  # Of its house effect, before any poll.
    weight: Floats  # Under 1 for overlapping fieldwork and for partisans.


class Fit(NamedTuple):
    """What sweeps improve. A cavity is the estimate that a poll's own value took no part in."""

    level: Floats  # By day, as are the next two.
    level_var: Floats
    step_scale: Floats
    effect: Floats  # By poll, as are the next five.
    effect_var: Floats
    cavity: Floats  # Of the house effect.
    cavity_var: Floats
    trust: Floats  # Near 0 for an outlier.
    say: Floats  # Its part in deciding where house effects are centred.
    variances: Floats  # Of a usual day's step, and of a usual poll beyond sampling.
    P: Floats


def start_fit(polls: Polls, days: int) -> Fit:
    count = len(polls.day)
    return Fit(
        *(np.zeros(days), np.zeros(days), np.ones(days)),
        *(np.zeros(count), polls.lean.copy(), np.zeros(count), polls.lean.copy()),
        *(np.ones(count), np.ones(count), np.array([P[2], P[3]]), P),
    )


@kernel()
def _smooth(before: Ints, keep: Floats, step: Floats, precision: Floats, total: Floats) -> Floats:
    """Kalman-smooth chains in which node i is `keep[i]` of node `before[i]`, plus a random step.

    A node's observations come as their summed precision and precision-weighted total. The rows of
    the result are each node's mean and variance, its step, and how well that step is known (0-1).
    """
    out = np.empty((4, len(before)))
    mean, var, moved, known = out[0], out[1], out[2], out[3]
    for i in range(len(before)):
        j = before[i]
        moved[i] = keep[i] * mean[j] if j >= 0 else 0.0
        prior = step[i] + (keep[i] ** 2 * var[j] if j >= 0 else 0.0)
        known[i] = 1 / prior
        var[i] = prior / (1 + prior * precision[i])
        mean[i] = moved[i] + var[i] * (total[i] - precision[i] * moved[i])
    for i in range(len(before) - 1, -1, -1):
        pull, firmness = (mean[i] - moved[i]) * known[i], (1 - var[i] * known[i]) * known[i]
        moved[i], known[i] = step[i] * pull, step[i] * firmness
        j = before[i]
        if j >= 0:
            mean[j] += keep[i] * var[j] * pull
            var[j] -= (keep[i] * var[j]) ** 2 * firmness
    return out


@kernel()
def _spread(before: Ints, keep: Floats, values: Floats) -> Floats:
    """Each node's sum over its whole chain, fading with distance both ways."""
    behind, ahead = values.copy(), np.zeros(len(values))
    for i in range(len(values)):
        if before[i] >= 0:
            behind[i] += keep[i] * behind[before[i]]
    for i in range(len(values) - 1, -1, -1):
        behind[i] += ahead[i]
        if before[i] >= 0:
            ahead[before[i]] = keep[i] * (values[i] + ahead[i])
    return behind


@kernel()
def _link(polls: Polls, fit: Fit, active: Ints) -> tuple[Ints, Floats, Floats]:
    """Chain each house's polls, and share one say among them however many they are."""
    P = fit.P
    count = len(active)
    before, keep, step = np.empty(count, np.int64), np.ones(count), np.empty(count)
    latest, fading, weight = np.zeros(len(polls.day), np.int64), np.ones(count), np.empty(count)
    for i, p in enumerate(active):
        j = before[i] = latest[polls.house[p]] - 1
        latest[polls.house[p]] = i + 1
        step[i], weight[i] = polls.lean[p], polls.weight[p]
        if j >= 0:
            gap = polls.day[p] - polls.day[active[j]]
            keep[i], fading[i] = np.exp(-gap / P[5]), np.exp(-gap / P[6])
            step[i] *= 1 - keep[i] ** 2
    nearby = _spread(before, fading, weight)
    for i, p in enumerate(active):
        fit.say[p] = weight[i] / polls.lean[p] / (nearby[i] + P[8]) ** P[7]
    return before, keep, step


@kernel()
def improve(polls: Polls, fit: Fit, active: Ints, last: int, sweeps: int) -> None:
    """Sweep over the `active` polls, and the days from the first of them to `last`."""
    P = fit.P
    first, count = polls.day[active[0]], len(active)
    days = last - first + 1
    before, keep, drift = _link(polls, fit, active)
    yesterday, ones, fading = (
        np.arange(-1, days - 1),
        np.ones(days),
        np.full(days, np.exp(-1 / P[6])),
    )
    noise, rest, rest_var = np.empty(count), np.empty(count), np.empty(count)
    precision, total = np.empty(count), np.empty(count)
    says = np.zeros(days)
    for p in active:
        says[polls.day[p] - first] += fit.say[p]
    says = _spread(yesterday, fading, says)
    for _ in range(sweeps):
        step, daily_precision, daily_total = np.empty(days), np.zeros(days), np.zeros(days)
        for day in range(days):
            step[day] = fit.variances[0] * fit.step_scale[first + day]
        step[0] = 1e7
        for i, p in enumerate(active):
            usual = polls.sampling[p] + fit.variances[1] * polls.excess[p]
            noise[i] = usual / (polls.weight[p] * fit.trust[p])
            precision[i] = 1 / (noise[i] + fit.cavity_var[p])
            total[i] = precision[i] * (polls.value[p] - fit.cavity[p])
            daily_precision[polls.day[p] - first] += precision[i]
            daily_total[polls.day[p] - first] += total[i]
        level = _smooth(yesterday, ones, step, daily_precision, daily_total)

        for i, p in enumerate(active):
            mean, var = level[0, polls.day[p] - first], level[1, polls.day[p] - first]
            rest_var[i] = var / max(1 - var * precision[i], 1e-7)
            rest[i] = polls.value[p] - mean - rest_var[i] * (mean * precision[i] - total[i])
            precision[i] = 1 / (noise[i] + rest_var[i])
            total[i] = precision[i] * rest[i]
        house = _smooth(before, keep, drift, precision, total)

        centre = np.zeros(days)
        for i, p in enumerate(active):
            centre[polls.day[p] - first] += fit.say[p] * house[0, i]
        centre = _spread(yesterday, fading, centre)
        for day in range(days):
            centre[day] /= says[day] + 1e-300
            fit.level[first + day] = level[0, day] + centre[day]
            fit.level_var[first + day] = level[1, day]

        seen, expected = 5.0 * P[3] / fit.variances[1], 5.0
        for i, p in enumerate(active):
            mean, var = house[0, i], house[1, i]
            cavity_var = fit.cavity_var[p] = var / (1 - var * precision[i])
            cavity = mean + cavity_var * (mean * precision[i] - total[i])
            shift = centre[polls.day[p] - first]
            fit.effect[p], fit.effect_var[p], fit.cavity[p] = mean - shift, var, cavity - shift
            miss, doubt = rest[i] - cavity, rest_var[i] + cavity_var
            own = noise[i] * polls.weight[p]
            part = own / (own + doubt)
            usual = own * fit.trust[p]
            fit.trust[p] = (P[0] + 1) / (P[0] + ((miss * part) ** 2 + doubt * part) / usual)
            evidence = polls.weight[p] * part * (1 - polls.sampling[p] / usual)
            seen += evidence * miss**2 / (own + doubt)
            expected += evidence
        fit.variances[1] *= seen / expected

        seen, expected = P[4] * P[2], P[4]
        for day in range(1, days):
            moved, known = level[2, day] ** 2, level[3, day]
            seen += moved / fit.step_scale[first + day]
            expected += known
            fit.step_scale[first + day] = (P[1] + moved / fit.variances[0]) / (P[1] + known)
        fit.variances[0] = seen / expected


@kernel()
def follow(polls: Polls, fit: Fit, asked: Ints) -> tuple[Floats, Floats]:
    """Fit again on each day that a poll was published, on the last year's polls known by then.

    Returns each day's level and its variance; and for each poll, as known on the day that is
    `asked` of it, the level, its house effect, and the variance of its miss. NaN where none is known.
    """
    P = fit.P
    count, days = len(polls.day), len(fit.level)
    known, foretold = np.full((2, days), np.nan), np.full((3, count), np.nan)
    newest = np.full(days, -1)
    for p in range(count):
        newest[polls.published[p]] = p
    due, due_at = np.full(days, -1), np.empty(count, np.int64)
    for p in range(count):
        if asked[p] >= 0:
            due_at[p], due[asked[p]] = due[asked[p]], p
    latest, active = np.full(count, -1), np.empty(count, np.int64)
    low, high, level, var, step = 0, -1, np.nan, np.nan, np.nan
    for today in range(days):
        var += step
        if newest[today] >= 0:
            high, size = max(high, newest[today]), 0
            while polls.day[low] < polls.day[high] - WINDOW_DAYS:
                low += 1
            for p in range(low, high + 1):
                if polls.published[p] <= today:
                    active[size], latest[polls.house[p]] = p, p
                    size += 1
            last = polls.day[high]
            improve(polls, fit, active[:size], last, max(int(P[9]), min(SWEEPS, 1000 // size)))
            step = fit.variances[0] * (1 + P[10])
            level, var = fit.level[last], fit.level_var[last] + step * (today - last)
        known[0, today], known[1, today] = level, var
        p = due[today]
        while p >= 0:
            effect, doubt = 0.0, polls.lean[p]
            q = latest[polls.house[p]]
            if q >= 0:
                keep = np.exp(-abs(polls.day[p] - polls.day[q]) / P[5])
                effect, doubt = keep * fit.effect[q], doubt + keep**2 * (fit.effect_var[q] - doubt)
            noise = polls.sampling[p] + fit.variances[1] * polls.excess[p]
            foretold[0, p], foretold[1, p] = level, effect
            foretold[2, p] = var + step * (polls.day[p] - today) + doubt + noise
            p = due_at[p]
    return known, foretold

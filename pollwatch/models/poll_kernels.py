"""The state-space model of one candidate's polls.

    poll = level[day] + house[pollster, day] + noise

The level is a random walk with heavy-tailed steps, each house effect drifts slowly about zero, and
the noise is heavy-tailed. A sweep smooths the level given the houses, then the houses given the
level (Gaussian belief propagation), then learns the weights and variances from what is left.
Everything is on the scale of `state_space.to_scale`, and days count from 0.
"""

from typing import NamedTuple

import numpy as np

from pollwatch.jit import kernel
from pollwatch.models.poll_series import Floats, Ints

NOISE_TAILS, STEP_TAILS = 8.0, 5.0  # Degrees of freedom of the two Student's t distributions.
# The variances that are learned: of a day's step, a poll (as a multiple), and a house effect.
STEP, NOISE, HOUSE = 0, 1, 2
GUESSES = (0.08, 1.0, 9.0)
GUESS_WORTH = (2.0, 5.0, 4.0)  # In observations.
HOUSE_DAYS = 500  # A house effect keeps 1/e of itself over this time.
CENTRE_DAYS = 120  # The reach of the mean that house effects are measured from.
WINDOW_DAYS = 365  # Of polls behind each as-known value, so that the history's cost is linear.
SWEEPS = 40


class Polls(NamedTuple):
    """One candidate's polls, in order of `day`."""

    day: Ints  # The middle of the fieldwork.
    published: Ints
    house: Ints
    value: Floats
    noise: Floats  # Its variance on paper, from the sample size.
    lean: Floats  # Its house effect's variance, as a multiple of the usual.
    weight: Floats  # Under 1 for overlapping fieldwork and for partisans.


class Fit(NamedTuple):
    """What sweeps improve. A cavity is the estimate that a poll's own value took no part in."""

    level: Floats  # By day, as are the next three.
    level_var: Floats
    step_scale: Floats
    centre_var: Floats  # How far the mean of the pollsters may be from the truth.
    effect: Floats  # By poll, as are the next four.
    effect_var: Floats
    cavity: Floats  # Of the house effect.
    cavity_var: Floats
    trust: Floats  # Near 0 for an outlier.
    variances: Floats


def start_fit(polls: Polls, days: int) -> Fit:
    count, unknown = len(polls.day), polls.lean * GUESSES[HOUSE]
    by_day = np.zeros(days), np.zeros(days), np.ones(days), np.zeros(days)
    by_poll = np.zeros(count), unknown, np.zeros(count), unknown.copy(), np.ones(count)
    return Fit(*by_day, *by_poll, np.array(GUESSES))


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
def _by_day(day: Ints, values: Floats, days: int) -> Floats:
    sums = np.zeros(days)
    for i in range(len(day)):
        sums[day[i]] += values[i]
    return sums


@kernel()
def _around(day: Ints, values: Floats, days: int) -> Floats:
    """For each day, the sum of the polls' values, fading with their distance from it."""
    fading = np.full(days, np.exp(-1 / CENTRE_DAYS))
    return _spread(np.arange(-1, days - 1), fading, _by_day(day, values, days))


@kernel()
def _link(polls: Polls, active: Ints) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """Chain each house's polls. Also each poll's say in the centre, and its whole house's."""
    count = len(active)
    before, latest = np.empty(count, np.int64), np.full(len(polls.day), -1)
    keep, fading, drift, say = np.ones(count), np.ones(count), np.empty(count), np.empty(count)
    for i, p in enumerate(active):
        before[i], latest[polls.house[p]] = latest[polls.house[p]], i
        drift[i], say[i] = polls.lean[p], polls.weight[p]
        if before[i] >= 0:
            gap = polls.day[p] - polls.day[active[before[i]]]
            keep[i], fading[i] = np.exp(-gap / HOUSE_DAYS), np.exp(-gap / CENTRE_DAYS)
            drift[i] *= 1 - keep[i] ** 2
    nearby = _spread(before, fading, say)
    for i, p in enumerate(active):
        # A house's say grows with its first few polls, then only as their fourth root.
        root = np.sqrt(nearby[i] + 4)
        say[i] /= polls.lean[p] * root * np.sqrt(root)
    return before, keep, drift, say, _spread(before, fading, say)


@kernel()
def _learn(fit: Fit, which: int, seen: float, worth: float) -> None:
    """Set a variance from squares that are worth so many observations, and from its guess."""
    guessed = GUESS_WORTH[which]
    fit.variances[which] = (seen + guessed * GUESSES[which]) / (worth + guessed)


@kernel()
def _fit_level(
    polls: Polls, fit: Fit, active: Ints, day: Ints, days: int, noise: Floats
) -> tuple[Floats, Floats]:
    """Smooth the level. Returns what it leaves of each poll when made without it, and the doubt."""
    first, count = polls.day[active[0]], len(active)
    precision, total, step = np.empty(count), np.empty(count), np.empty(days)
    for i, p in enumerate(active):
        precision[i] = 1 / (noise[i] + fit.cavity_var[p])
        total[i] = precision[i] * (polls.value[p] - fit.cavity[p])
    for at in range(days):
        step[at] = fit.variances[STEP] * fit.step_scale[first + at]
    step[0] = 1e7  # Nothing is known of where it starts.
    daily_precision, daily_total = _by_day(day, precision, days), _by_day(day, total, days)
    level = _smooth(np.arange(-1, days - 1), np.ones(days), step, daily_precision, daily_total)

    seen, worth = 0.0, 0.0
    for at in range(days):
        fit.level[first + at], fit.level_var[first + at] = level[0, at], level[1, at]
        moved, known = (level[2, at] ** 2, level[3, at]) if at else (0.0, 0.0)
        seen, worth = seen + moved / fit.step_scale[first + at], worth + known
        fit.step_scale[first + at] = (STEP_TAILS + moved / fit.variances[STEP]) / (
            STEP_TAILS + known
        )
    _learn(fit, STEP, seen, worth)

    rest, rest_var = np.empty(count), np.empty(count)
    for i, p in enumerate(active):
        mean, var = level[0, day[i]], level[1, day[i]]
        rest_var[i] = var / max(1 - var * precision[i], 1e-7)
        rest[i] = polls.value[p] - mean - rest_var[i] * (mean * precision[i] - total[i])
    return rest, rest_var


@kernel()
def _reweigh(polls: Polls, fit: Fit, active: Ints, rest: Floats, rest_var: Floats) -> None:
    """Trust each poll by how far it is from the others, and learn how noisy polls are."""
    seen, worth, scale = 0.0, 0.0, fit.variances[NOISE]
    for i, p in enumerate(active):
        miss, doubt = rest[i] - fit.cavity[p], rest_var[i] + fit.cavity_var[p]
        usual = polls.noise[p] * scale
        own = usual / fit.trust[p]
        part = own / (own + doubt)
        fit.trust[p] = (NOISE_TAILS + 1) / (
            NOISE_TAILS + ((miss * part) ** 2 + doubt * part) / usual
        )
        evidence = polls.weight[p] * part
        seen, worth = seen + evidence * scale * miss**2 / (own + doubt), worth + evidence
    _learn(fit, NOISE, seen, worth)


@kernel()
def improve(polls: Polls, fit: Fit, active: Ints, last: int, sweeps: int) -> None:
    """Sweep over the `active` polls, and the days from the first of them to `last`."""
    first, count = polls.day[active[0]], len(active)
    day, days = polls.day[active] - first, last - first + 1
    before, keep, drift, say, house_say = _link(polls, active)
    says = _around(day, say, days) + 1e-300
    noise, precision, total = np.empty(count), np.empty(count), np.empty(count)
    for _ in range(sweeps):
        for i, p in enumerate(active):
            noise[i] = (polls.noise[p] * fit.variances[NOISE]) / (polls.weight[p] * fit.trust[p])
        rest, rest_var = _fit_level(polls, fit, active, day, days, noise)
        for i in range(count):
            precision[i] = 1 / (noise[i] + rest_var[i])
            total[i] = precision[i] * rest[i]
        house = _smooth(before, keep, drift * fit.variances[HOUSE], precision, total)
        # Polls cannot tell a higher level from higher houses, so the houses' mean joins the level.
        centre = _around(day, say * house[0], days)
        for at in range(days):
            centre[at] /= says[at]
            fit.level[first + at] += centre[at]
        seen, worth = 0.0, 0.0
        for i, p in enumerate(active):
            mean, var = house[0, i], house[1, i]
            fit.effect[p], fit.effect_var[p] = mean - centre[day[i]], var
            fit.cavity_var[p] = var / (1 - var * precision[i])
            fit.cavity[p] = fit.effect[p] + fit.cavity_var[p] * (mean * precision[i] - total[i])
            rest[i] -= centre[day[i]]
            seen, worth = seen + house[2, i] ** 2 / (drift[i] + 1e-12), worth + house[3, i]
        _learn(fit, HOUSE, seen, worth)
        _reweigh(polls, fit, active, rest, rest_var)
    for i in range(count):
        total[i] = say[i] * house_say[i] / says[day[i]]
    crowding = _around(day, total, days)
    for at in range(days):
        fit.centre_var[first + at] = fit.variances[HOUSE] * crowding[at] / says[at]


@kernel()
def _foretell(polls: Polls, fit: Fit, poll: int, latest: int) -> tuple[float, float]:
    """A poll's house effect and its variance about the level, from its house's `latest` poll."""
    effect, doubt = 0.0, polls.lean[poll] * fit.variances[HOUSE]
    if latest >= 0:
        keep = np.exp(-abs(polls.day[poll] - polls.day[latest]) / HOUSE_DAYS)
        effect, doubt = (
            keep * fit.effect[latest],
            doubt + keep**2 * (fit.effect_var[latest] - doubt),
        )
    return effect, doubt + polls.noise[poll] * fit.variances[NOISE]


@kernel()
def follow(polls: Polls, fit: Fit, eve: Ints, by_eve: Ints) -> tuple[Floats, Floats]:
    """Fit again on each day that a poll was published, on the last year's polls known by then.

    Returns each day's level and its variance, which stand until the next publication; and each
    poll's expected value and its variance as known on its `eve`, or NaN where no poll was out.
    `by_eve` lists the polls in that order.
    """
    count, days = len(polls.day), len(fit.level)
    known, foretold = np.full((2, days), np.nan), np.empty((2, count))
    newest, latest, active = np.full(days, -1), np.full(count, -1), np.empty(count, np.int64)
    for p in range(count):
        newest[polls.published[p]] = p
    low, high, due, heard, level, var, step = 0, -1, 0, 0, np.nan, np.nan, np.nan
    for today in range(days):
        while due < count and eve[by_eve[due]] < today:
            p, due = by_eve[due], due + 1
            effect, spread = _foretell(polls, fit, p, latest[polls.house[p]])
            foretold[0, p] = level + effect
            foretold[1, p] = var + step * (polls.day[p] - heard) + spread
        if newest[today] >= 0:
            high, heard, size = max(high, newest[today]), today, 0
            last = polls.day[high]
            while polls.day[low] < last - WINDOW_DAYS:
                low += 1
            for p in range(low, high + 1):
                if polls.published[p] <= today:
                    active[size], latest[polls.house[p]] = p, p
                    size += 1
            # Yesterday's fit is nearly right, the more so the more polls it has.
            improve(polls, fit, active[:size], last, max(2, min(SWEEPS, 1000 // size)))
            step = fit.variances[STEP] * STEP_TAILS / (STEP_TAILS - 2)
            level, var = fit.level[last], fit.level_var[last] + step * (today - last)
        known[0, today], known[1, today] = level, var
    return known, foretold

"""The LTS kernels: soft-minimum distances, their gradients, and the descent that uses both.

They call each other, so they share a file (see `kernel`). Training and scoring both go through
`_match`. The arrays are laid out and padded by `pollwatch.models.layout`.

Equation 6 is (|s|² − 2·fit) / W, where a window x has fit = x·s − |x|²/2. So nearly all the work,
forward and back, is one sliding dot product: `_correlate`.
"""

import math

import numpy as np

from pollwatch.jit import kernel
from pollwatch.models import lanes as v
from pollwatch.models.lanes import WIDTH
from pollwatch.models.layout import TILE, Batches, Floats, Integers, Layer, Rule, Scratch, Shapes

HUGE = np.float32(1e30)
UNFIT = -HUGE  # The fit of a window that is mostly gap, or runs past the end.
LEAST_POWER = np.float32(-40)  # Weights stop at 2⁻⁴⁰ of the best window's, far from subnormals.
LOG2_E = np.float32(math.log2(math.e))
ZERO, ONE, NAN = np.float32(0), np.float32(1), np.float32(np.nan)

# Nothing here allocates, and counting references to array views would cost more than the sums.
entry = kernel(_nrt=False)
inner = kernel(
    _nrt=False, cache=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@inner
def _read(series: Floats, points: int, scratch: Scratch) -> bool:
    """Split a series into values (0 in a gap), presence and −x²/2. Tell whether it has gaps."""
    gaps = v.spread(0)
    for t in range(0, points, WIDTH):
        raw = v.load(series, t)
        value, present = v.if_below(raw, HUGE, raw, 0), v.if_below(raw, HUGE, 1, 0)
        v.store(scratch.values, t, value)
        v.store(scratch.present, t, present)
        v.store(scratch.squares, t, -0.5 * value * value)
        gaps += 1 - present
    return bool(v.total(gaps) > 0)


@inner
def _window_sums(values: Floats, length: int, windows: int, fours: Floats, out: Floats) -> None:
    """Sum each window. Differences of running sums would lose the digits that follow a spike."""
    whole = length - length % 4
    for t in range(0, windows + whole, WIDTH):
        pair = v.load(values, t) + v.load(values, t + 1)
        v.store(fours, t, pair + (v.load(values, t + 2) + v.load(values, t + 3)))
    for j in range(0, windows, WIDTH):
        window = v.spread(0)
        for w in range(0, whole, 4):
            window += v.load(fours, j + w)
        for w in range(whole, length):
            window += v.load(values, j + w)
        v.store(out, j, v.if_below(v.lane_numbers(), windows - j, window, UNFIT))


@inner
def _correlate(
    values: Floats, taps: Floats, length: int, size: int, base: Floats, out: Floats
) -> None:
    """out[k, j] = base[j] + Σ taps[k, w]·values[j + w], for j < size and w < length.

    Eight running sums hide the latency of a multiply-add: four rows by two vectors of j or, for a
    last odd vector, by even and odd w.
    """
    for k in range(0, len(taps), TILE):
        a, b, c, d = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
        for j in range(0, size, 2 * WIDTH):
            a0 = b0 = c0 = d0 = v.load(base, j)
            if j + WIDTH < size:
                a1 = b1 = c1 = d1 = v.load(base, j + WIDTH)
                for w in range(length):
                    x, y = v.load(values, j + w), v.load(values, j + w + WIDTH)
                    a0, a1 = v.multiply_add(a[w], x, a0), v.multiply_add(a[w], y, a1)
                    b0, b1 = v.multiply_add(b[w], x, b0), v.multiply_add(b[w], y, b1)
                    c0, c1 = v.multiply_add(c[w], x, c0), v.multiply_add(c[w], y, c1)
                    d0, d1 = v.multiply_add(d[w], x, d0), v.multiply_add(d[w], y, d1)
                v.store_rows(out, k, j + WIDTH, (a1, b1, c1, d1))
            else:
                a1 = b1 = c1 = d1 = v.spread(0)
                for pair in range((length + 1) // 2):
                    w, u = 2 * pair, 2 * pair + 1
                    x, y = v.load(values, j + w), v.load(values, j + u)
                    a0, a1 = v.multiply_add(a[w], x, a0), v.multiply_add(a[u], y, a1)
                    b0, b1 = v.multiply_add(b[w], x, b0), v.multiply_add(b[u], y, b1)
                    c0, c1 = v.multiply_add(c[w], x, c0), v.multiply_add(c[u], y, c1)
                    d0, d1 = v.multiply_add(d[w], x, d0), v.multiply_add(d[u], y, d1)
                a0, b0, c0, d0 = a0 + a1, b0 + b1, c0 + c1, d0 + d1
            v.store_rows(out, k, j, (a0, b0, c0, d0))


@inner
def _measure_shapelets(shapes: Shapes, scratch: Scratch) -> None:
    for group in range(len(shapes.lengths)):
        for k in range(shapes.count):
            norm = v.spread(0)
            for w in range(0, shapes.lengths[group], WIDTH):
                tap = v.load(shapes.taps[group, k], w)
                v.store(scratch.squared_taps[group, k], w, tap * tap)
                norm += tap * tap
            scratch.tap_norms[group, k] = v.total(norm)


@inner
def _allow_for_gaps(shapes: Shapes, group: int, scratch: Scratch) -> None:
    """Change the fits so that they give the mean square over the points that each window has."""
    length = shapes.lengths[group]
    windows = shapes.points - length + 1
    stretch, seen = scratch.stretch[group], scratch.weights[group]
    _window_sums(scratch.present, length, windows, scratch.fours, stretch)
    _correlate(scratch.present, scratch.squared_taps[group], length, windows, scratch.zeros, seen)
    for j in range(0, windows, WIDTH):
        present = v.load(stretch, j)
        factor = v.if_below(present + present, length, 0, length / present)
        v.store(stretch, j, factor)
        for k in range(shapes.count):
            fit = v.multiply_add(v.load(seen[k], j), -0.5, v.load(scratch.fits[group, k], j))
            fit = v.multiply_add(fit, factor, np.float32(0.5) * scratch.tap_norms[group, k])
            v.store(scratch.fits[group, k], j, v.if_below(0, factor, fit, UNFIT))


@inner
def _best_fits(shapes: Shapes, scratch: Scratch) -> None:
    for group in range(len(shapes.lengths)):
        for k in range(shapes.count):
            best = v.spread(UNFIT)
            for j in range(0, shapes.points - shapes.lengths[group] + 1, WIDTH):
                best = v.maximum(best, v.load(scratch.fits[group, k], j))
            scratch.best[group, k] = v.greatest(best)


@inner
def _weigh_windows(shapes: Shapes, scratch: Scratch) -> None:
    """Equation 5's weights, relative to the best window's. Each fit becomes its weight's log₂."""
    for group in range(len(shapes.lengths)):
        length = shapes.lengths[group]
        sharpness = np.float32(2 * shapes.alpha * LOG2_E / length)
        for k in range(shapes.count):
            fits, weights = scratch.fits[group, k], scratch.weights[group, k]
            best = scratch.best[group, k]
            mass = powers = v.spread(0)
            for j in range(0, shapes.points - length + 1, WIDTH):
                power = v.maximum((best - v.load(fits, j)) * sharpness, LEAST_POWER)
                weight = v.exp2(power)
                v.store(fits, j, power)
                v.store(weights, j, weight)
                mass += weight
                powers = v.multiply_add(weight, power, powers)
            v.store(scratch.sums[group, k], 0, mass)
            v.store(scratch.sums[group, k], WIDTH, powers)


@inner
def _soft_minima(shapes: Shapes, scratch: Scratch) -> None:
    """Equation 5, as the true minimum plus the weighted mean of each window's excess over it."""
    per_power = np.float32(1 / (shapes.alpha * LOG2_E))
    for group in range(len(shapes.lengths)):
        per_point = np.float32(1 / shapes.lengths[group])
        for k in range(shapes.count):
            sums, best = scratch.sums[group, k], scratch.best[group, k]
            share = scratch.shares[group, k] = ONE / v.total(v.load(sums, 0))
            mean_power = scratch.mean_powers[group, k] = v.total(v.load(sums, WIDTH)) * share
            nearest = max((scratch.tap_norms[group, k] - best - best) * per_point, ZERO)
            soft_minimum = nearest + mean_power * per_power
            scratch.inputs[group * shapes.count + k] = soft_minimum if best > UNFIT else NAN


@inner
def _soft_positions(shapes: Shapes, scratch: Scratch) -> None:
    """Where each shapelet matches, by equation 5's weights: 0 at the start and 1 at the end."""
    for group in range(len(shapes.lengths)):
        last = shapes.points - shapes.lengths[group]
        for k in range(shapes.count):
            place = v.spread(0)
            for j in range(0, last + 1, WIDTH):
                place += v.load(scratch.weights[group, k], j) * (v.lane_numbers() + j)
            position = v.total(place) * scratch.shares[group, k] / np.float32(max(last, 1))
            i = (len(shapes.lengths) + group) * shapes.count + k
            scratch.inputs[i] = position if scratch.best[group, k] > UNFIT else NAN


@inner
def _match(series: Floats, shapes: Shapes, scratch: Scratch) -> bool:
    """Fill `scratch.inputs` for one series, with NaN where a shapelet has no window to match."""
    gaps = _read(series, shapes.points, scratch)
    for group in range(len(shapes.lengths)):
        length, fits = shapes.lengths[group], scratch.fits[group]
        windows = shapes.points - length + 1
        _window_sums(scratch.squares, length, windows, scratch.fours, scratch.norms)
        _correlate(scratch.values, shapes.taps[group], length, windows, scratch.norms, fits)
        if gaps:
            _allow_for_gaps(shapes, group, scratch)
    # Each stage covers all shapelets, so that the processor overlaps their chains of sums.
    _best_fits(shapes, scratch)
    _weigh_windows(shapes, scratch)
    _soft_minima(shapes, scratch)
    if shapes.use_position:
        _soft_positions(shapes, scratch)
    return gaps


@entry
def match(
    series: Floats, shapes: Shapes, scratch: Scratch, inputs: Floats, starts: Integers
) -> None:
    """Each series' inputs to the linear layer and, if `starts` has rows, its best windows."""
    _measure_shapelets(shapes, scratch)
    for row in range(len(series)):
        _match(series[row], shapes, scratch)
        for i in range(inputs.shape[1]):
            inputs[row, i] = scratch.inputs[i]
        for i in range(starts.shape[1] if len(starts) else 0):
            group, k = divmod(i, shapes.count)
            start = 0
            while (
                scratch.fits[group, k, start] < 0 and start < shapes.points - shapes.lengths[group]
            ):
                start += 1
            starts[row, i] = start if scratch.best[group, k] > UNFIT else -1


@inner
def _layer_gradient(layer: Layer, targets: Floats, offsets: Floats, scratch: Scratch) -> float:
    """Equations 4 and 8, forward and back into `scratch.slopes`. Returns the total error."""
    size, odds = len(layer.centre), scratch.odds
    for i in range(0, size, WIDTH):
        standard = (v.load(scratch.inputs, i) - v.load(layer.centre, i)) * v.load(layer.gain, i)
        v.store(scratch.standard, i, v.if_below(standard, HUGE, standard, 0))
        v.store(scratch.slopes, i, v.spread(0))
    for c in range(len(targets)):
        logit = v.spread(0)
        for i in range(0, size, WIDTH):
            logit = v.multiply_add(v.load(layer.weights[c], i), v.load(scratch.standard, i), logit)
        odds[c] = min(max((v.total(logit) + offsets[c]) * -LOG2_E, LEAST_POWER), -LEAST_POWER)
    for c in range(0, len(targets), WIDTH):
        v.store(odds, c, v.exp2(v.load(odds, c)))
    errors = 0.0
    for c in range(len(targets)):
        error = ONE / (ONE + odds[c]) - targets[c]
        errors += abs(error)
        weights, gradient = layer.weights[c], layer.gradient[c]
        for i in range(0, size, WIDTH):
            v.store(gradient, i, v.load(gradient, i) + error * v.load(scratch.standard, i))
            slope = v.load(weights, i) * v.load(layer.gain, i)
            v.store(scratch.slopes, i, v.multiply_add(error, slope, v.load(scratch.slopes, i)))
    return errors


@inner
def _window_pulls(shapes: Shapes, group: int, gaps: bool, boost: float, scratch: Scratch) -> None:
    """Replace each window's weight by its pull: 2/W times the loss's slope in its distance."""
    length, alpha = shapes.lengths[group], np.float32(shapes.alpha)
    windows = shapes.points - length + 1
    for k in range(shapes.count):
        i, matched = group * shapes.count + k, scratch.best[group, k] > UNFIT
        share = np.float32(2 * boost / length) * scratch.shares[group, k] if matched else ZERO
        slope = scratch.slopes[i] * share
        base, tilt = slope - slope / LOG2_E * scratch.mean_powers[group, k], ZERO
        if shapes.use_position and matched:
            i += len(shapes.lengths) * shapes.count
            base -= alpha * share * scratch.slopes[i] * scratch.inputs[i]
            tilt = alpha * share * scratch.slopes[i] / np.float32(max(windows - 1, 1))
        powers, weights = scratch.fits[group, k], scratch.weights[group, k]
        pulls, line = v.spread(0), v.multiply_add(v.lane_numbers(), tilt, base)
        for j in range(0, windows, WIDTH):
            pull = v.multiply_add(v.load(powers, j), slope / LOG2_E, line) * v.load(weights, j)
            if gaps:
                pull *= v.load(scratch.stretch[group], j)
            v.store(weights, j, pull)
            pulls += pull
            line += tilt * np.float32(WIDTH)
        scratch.pull_sums[group, k] = v.total(pulls)


@inner
def _shapelet_gradient(
    shapes: Shapes, gaps: bool, boost: float, scratch: Scratch, out: Floats
) -> None:
    """Add Σ pull[j]·(s[w] − x[j + w]), over the points present, to each tap's gradient."""
    for group in range(len(shapes.lengths)):
        _window_pulls(shapes, group, gaps, boost, scratch)
        length, pulls = shapes.lengths[group], scratch.weights[group]
        windows = shapes.points - length + 1
        _correlate(scratch.values, pulls, windows, length, scratch.zeros, scratch.pulled[0])
        if gaps:
            _correlate(scratch.present, pulls, windows, length, scratch.zeros, scratch.pulled[1])
        for k in range(shapes.count):
            taps, gradient = shapes.taps[group, k], out[group, k]
            for w in range(0, length, WIDTH):
                pull = (
                    v.load(scratch.pulled[1, k], w)
                    if gaps
                    else v.spread(scratch.pull_sums[group, k])
                )
                change = v.load(taps, w) * pull - v.load(scratch.pulled[0, k], w)
                change = v.if_below(v.lane_numbers(), length - w, change, 0)
                v.store(gradient, w, v.load(gradient, w) + change)


@inner
def _update(rule: Rule, step: int, batch: int, rate: float) -> None:
    """One step of Adam or plain descent on equation 7, which also clears the gradient."""
    if rule.adam:
        rate *= math.sqrt(1 - 0.999 ** (step + 1.0)) / (1 - 0.9 ** (step + 1.0))
    for i in range(0, len(rule.parameters), WIDTH):
        parameter = v.load(rule.parameters, i)
        move = v.load(rule.gradient, i) * (1 / batch) + v.load(rule.penalty, i) * parameter
        if rule.adam:
            # The small numbers keep idle moments from decaying into slow subnormal ones.
            mean = 0.9 * v.load(rule.mean, i) + 0.1 * move
            mean = v.if_below(v.maximum(mean, 0 - mean), 1e-15, 0, mean)
            square = 0.999 * v.load(rule.square, i) + 0.001 * move * move + 1e-19
            v.store(rule.mean, i, mean)
            v.store(rule.square, i, square)
            move = mean / v.sqrt(square)
        v.store(rule.parameters, i, parameter - rate * v.load(rule.pace, i) * move)
        v.store(rule.gradient, i, v.spread(0))


@entry
def descend(batches: Batches, shapes: Shapes, layer: Layer, rule: Rule, scratch: Scratch) -> None:
    """Take one step for each of `batches.rates`, on the next `batches.size` of its rows.

    A series with a small error barely moves the shapelets, yet its gradient costs as much. So
    series under `rule.thinning` times the mean error take turns, in proportion to their error,
    and are boosted to keep the gradient unbiased.
    """
    bar = owed = 0.0
    for step in range(len(batches.rates)):
        first = step * batches.size
        last = min(first + batches.size, len(batches.rows))
        _measure_shapelets(shapes, scratch)
        for n in range(first, last):
            row = batches.rows[n]
            gaps = _match(batches.series[row], shapes, scratch)
            error = _layer_gradient(layer, batches.targets[row], batches.offsets[row], scratch)
            owed += error / bar if error < bar else 1
            if owed >= 1:
                owed -= 1
                boost = bar / error if error < bar else 1.0
                _shapelet_gradient(shapes, gaps, boost, scratch, rule.tap_gradient)
            bar += (rule.thinning * error - bar) / 64
        _update(rule, batches.steps_before + step, last - first, batches.rates[step])

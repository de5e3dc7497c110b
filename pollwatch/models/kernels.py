"""The LTS kernels: soft-minimum distances, their gradients, and the descent that uses both.

They call each other, so they share a file (see `kernel`). Training and scoring both go through
`_match`. The arrays are laid out and padded by `pollwatch.models.layout`.
"""

import math

import numpy as np

from pollwatch.jit import kernel
from pollwatch.models import lanes as v
from pollwatch.models.lanes import WIDTH, Lanes
from pollwatch.models.layout import TILE, Batches, Floats, Integers, Layer, Rule, Scratch, Shapes

FAR = np.float32(1e30)  # The distance to a window that is mostly gap, or runs past the end.
NEGLIGIBLE = np.float32(
    1e-5
)  # A window with less weight than this, beside the best, has no gradient.
LOG2_E = np.float32(math.log2(math.e))
ZERO, ONE = np.float32(0), np.float32(1)

# Nothing here allocates, and counting references to array views would cost more than the sums.
entry = kernel(_nrt=False)
inner = kernel(
    _nrt=False, cache=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@inner
def _read(series: Floats, points: int, scratch: Scratch) -> bool:
    """Split a series into values (0 in a gap), presence and squares. Tell whether it has gaps."""
    gaps = v.spread(0)
    for t in range(0, points, WIDTH):
        raw = v.load(series, t)
        value, present = v.if_below(raw, FAR, raw, 0), v.if_below(raw, FAR, 1, 0)
        v.store(scratch.values, t, value)
        v.store(scratch.present, t, present)
        v.store(scratch.squares, t, value * value)
        gaps += 1 - present
    return bool(v.total(gaps) > 0)


@inner
def _window_sums(values: Floats, length: int, windows: int, eights: Floats, out: Floats) -> None:
    """Sum each window. Differences of running sums would lose the digits that follow a spike."""
    whole = length - length % 8
    for t in range(0, windows + whole, WIDTH):
        block = v.load(values, t)
        for w in range(1, 8):
            block += v.load(values, t + w)
        v.store(eights, t, block)
    for j in range(0, windows, WIDTH):
        window = v.spread(0)
        for w in range(0, whole, 8):
            window += v.load(eights, j + w)
        for w in range(whole, length):
            window += v.load(values, j + w)
        v.store(out, j, window)


@inner
def _correlate(values: Floats, taps: Floats, length: int, windows: int, out: Floats) -> None:
    """out[k, j] = Σ taps[k, w]·values[j + w], four rows by two vectors of windows at a time."""
    for k in range(0, len(taps), TILE):
        a, b, c, d = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
        for j in range(0, windows, 2 * WIDTH):
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = v.spread(0)
            for w in range(np.uintp(length)):
                x0, x1 = v.load(values, j + np.intp(w)), v.load(values, j + WIDTH + np.intp(w))
                a0, a1 = v.multiply_add(a[w], x0, a0), v.multiply_add(a[w], x1, a1)
                b0, b1 = v.multiply_add(b[w], x0, b0), v.multiply_add(b[w], x1, b1)
                c0, c1 = v.multiply_add(c[w], x0, c0), v.multiply_add(c[w], x1, c1)
                d0, d1 = v.multiply_add(d[w], x0, d0), v.multiply_add(d[w], x1, d1)
            for row, (first, second) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
                v.store(out[k + row], j, first)
                v.store(out[k + row], j + WIDTH, second)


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
def _distances(shapes: Shapes, group: int, gaps: bool, scratch: Scratch) -> None:
    """Equation 6 as (|x|² − 2x·s + |s|²) / W, over the points that each window has."""
    length = shapes.lengths[group]
    windows = shapes.points - length + 1
    shares, norms = scratch.shares[group], scratch.window_norms
    _window_sums(scratch.squares, length, windows, scratch.eights, norms)
    _correlate(scratch.values, shapes.taps[group], length, windows, scratch.distances[group])
    if gaps:
        _window_sums(scratch.present, length, windows, scratch.eights, shares)
        _correlate(
            scratch.present, scratch.squared_taps[group], length, windows, scratch.weights[group]
        )
    for j in range(0, windows, WIDTH):
        present = v.load(shares, j) if gaps else v.spread(length)
        present = v.if_below(v.lane_numbers(), windows - j, present, 0)
        share = 1 / v.maximum(present, 1)
        v.store(shares, j, share)
        v.store(norms, j, v.if_below(present + present, length, FAR, v.load(norms, j) * share))
    for k in range(shapes.count):
        distances, tap_norm = scratch.distances[group, k], scratch.tap_norms[group, k]
        nearest = v.spread(FAR)
        for j in range(0, windows, WIDTH):
            taps = v.load(scratch.weights[group, k], j) if gaps else v.spread(tap_norm)
            rest = v.multiply_add(v.load(distances, j), -2, taps)
            distance = v.multiply_add(rest, v.load(shares, j), v.load(norms, j))
            v.store(distances, j, distance)
            nearest = v.minimum(nearest, distance)
        scratch.nearest[group, k] = v.least(nearest)


@inner
def _soft_minima(shapes: Shapes, group: int, scratch: Scratch) -> None:
    """Equation 5, shifted by the true minimum, and the place of the match by the same weights."""
    windows = shapes.points - shapes.lengths[group] + 1
    sharpness = np.float32(shapes.alpha) * LOG2_E
    for k in range(shapes.count):
        distances, weights = scratch.distances[group, k], scratch.weights[group, k]
        nearest, position = scratch.nearest[group, k], v.lane_numbers()
        mass = excess = place = v.spread(0)
        for j in range(0, windows, WIDTH):
            above = v.load(distances, j) - nearest
            power = above * sharpness
            weight = v.if_below(power, -40, 0, v.exp2(power))
            v.store(weights, j, weight)
            mass += weight
            excess = v.multiply_add(weight, above, excess)
            place = v.multiply_add(weight, position, place)
            position += WIDTH
        share = ONE / v.total(mass) if nearest < FAR else np.float32(np.nan)
        i = group * shapes.count + k
        scratch.weight_shares[group, k] = share
        scratch.inputs[i] = max(nearest, ZERO) + v.total(excess) * share
        if shapes.use_position:
            place_share = share / np.float32(max(windows - 1, 1))
            scratch.inputs[len(shapes.lengths) * shapes.count + i] = v.total(place) * place_share


@inner
def _match(series: Floats, shapes: Shapes, scratch: Scratch) -> bool:
    """Fill `scratch.inputs` for one series, with NaN where a shapelet has no window to match."""
    gaps = _read(series, shapes.points, scratch)
    for group in range(len(shapes.lengths)):
        _distances(shapes, group, gaps, scratch)
        _soft_minima(shapes, group, scratch)
    return gaps


@inner
def _first_window(distances: Floats, nearest: float) -> int:
    j = 0
    while distances[j] > nearest:
        j += 1
    return j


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
            nearest = scratch.nearest[group, k]
            found = _first_window(scratch.distances[group, k], nearest)
            starts[row, i] = found if nearest < FAR else -1


@inner
def _layer_gradient(layer: Layer, targets: Floats, offsets: Floats, scratch: Scratch) -> None:
    """Equations 4 and 8 forward and back. The loss's slope in each input goes to `scratch.slopes`."""
    size = len(layer.centre)
    for i in range(0, size, WIDTH):
        standard = (v.load(scratch.inputs, i) - v.load(layer.centre, i)) * v.load(layer.gain, i)
        v.store(scratch.standard, i, v.if_below(standard, FAR, standard, 0))
        v.store(scratch.slopes, i, v.spread(0))
    for c in range(len(targets)):
        logit = v.spread(0)
        for i in range(0, size, WIDTH):
            logit = v.multiply_add(v.load(layer.weights[c], i), v.load(scratch.standard, i), logit)
        scratch.odds[c] = v.total(logit) + offsets[c]
    for c in range(0, len(targets), WIDTH):
        v.store(
            scratch.odds,
            c,
            v.exp2(v.minimum(v.maximum(v.load(scratch.odds, c) * -LOG2_E, -40), 40)),
        )
    for c in range(len(targets)):
        error = ONE / (ONE + scratch.odds[c]) - targets[c]
        weights, gradient = layer.weights[c], layer.gradient[c]
        for i in range(0, size, WIDTH):
            v.store(
                gradient, i, v.multiply_add(error, v.load(scratch.standard, i), v.load(gradient, i))
            )
            slope = v.load(weights, i) * v.load(layer.gain, i)
            v.store(scratch.slopes, i, v.multiply_add(error, slope, v.load(scratch.slopes, i)))


@inner
def _window_pulls(shapes: Shapes, group: int, k: int, scratch: Scratch) -> tuple[int, float]:
    """List the windows that count, each with 2/W times the loss's slope in its distance.

    Returns how many they are and the sum of their pulls.
    """
    windows = shapes.points - shapes.lengths[group] + 1
    i, alpha = group * shapes.count + k, np.float32(shapes.alpha)
    share = np.float32(2) * scratch.weight_shares[group, k]
    slope, soft_minimum = scratch.slopes[i] * share, scratch.inputs[i]
    base, tilt = slope, ZERO
    if shapes.use_position:
        i += len(shapes.lengths) * shapes.count
        base -= alpha * share * scratch.slopes[i] * scratch.inputs[i]
        tilt = alpha * share * scratch.slopes[i] / np.float32(max(windows - 1, 1))
    distances, weights = scratch.distances[group, k], scratch.weights[group, k]
    listed, pull_sum, line = 0, v.spread(0), v.multiply_add(v.lane_numbers(), tilt, base)
    for first in range(0, windows, 64):
        bits = 0
        for j in range(first, min(first + 64, windows), WIDTH):
            weight = v.load(weights, j)
            bits |= v.bits_below(NEGLIGIBLE, weight) << (j - first)
            pull = v.multiply_add(v.load(distances, j) - soft_minimum, alpha * slope, line)
            pull = v.if_below(
                NEGLIGIBLE, weight, pull * weight * v.load(scratch.shares[group], j), 0
            )
            v.store(scratch.pulls, j, pull)
            pull_sum += pull
            line += tilt * np.float32(WIDTH)
        while bits:
            scratch.listed[np.uintp(listed)] = first + v.lowest_bit(bits)
            listed += 1
            bits &= bits - 1
    return listed, v.total(pull_sum)


@inner
def _pulled(values: Floats, w: int, listed: int, scratch: Scratch) -> tuple[Lanes, Lanes, Lanes]:
    """Σ pull[j]·values[j + w] over the listed windows, for three vectors of taps."""
    first = second = third = v.spread(0)
    for n in range(np.uintp(listed)):
        j = scratch.listed[n]
        pull = scratch.pulls[j]
        first = v.multiply_add(pull, v.load(values, j + w), first)
        second = v.multiply_add(pull, v.load(values, j + w + WIDTH), second)
        third = v.multiply_add(pull, v.load(values, j + w + 2 * WIDTH), third)
    return first, second, third


@inner
def _shapelet_gradient(shapes: Shapes, gaps: bool, scratch: Scratch, out: Floats) -> None:
    for group in range(len(shapes.lengths)):
        length = shapes.lengths[group]
        for k in range(shapes.count):
            if scratch.nearest[group, k] >= FAR:
                continue
            listed, pull_sum = _window_pulls(shapes, group, k, scratch)
            taps, gradient, everywhere = shapes.taps[group, k], out[group, k], v.spread(pull_sum)
            for first in range(0, length, 3 * WIDTH):
                values = _pulled(scratch.values, first, listed, scratch)
                present = (everywhere, everywhere, everywhere)
                if gaps:
                    present = _pulled(scratch.present, first, listed, scratch)
                for part in range(3):
                    w = first + part * WIDTH
                    change = v.load(taps, w) * present[part] - values[part]
                    change = v.if_below(v.lane_numbers(), length - w, change, 0)
                    v.store(gradient, w, v.load(gradient, w) + change)


@inner
def _update(rule: Rule, step: int, batch: int, rate: float) -> None:
    """One step of Adam or plain descent on equation 7, which also clears the gradient."""
    if rule.adam:
        rate *= math.sqrt(1 - 0.999 ** (step + 1)) / (1 - 0.9 ** (step + 1))
    for i in range(0, len(rule.parameters), WIDTH):
        parameter = v.load(rule.parameters, i)
        move = v.load(rule.gradient, i) * (1 / batch) + v.load(rule.penalty, i) * parameter
        if rule.adam:
            # The small terms keep idle moments from decaying into slow subnormal numbers.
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
    """Take one step for each of `batches.rates`, on the next `batches.size` of its rows."""
    for step in range(len(batches.rates)):
        first = step * batches.size
        last = min(first + batches.size, len(batches.rows))
        _measure_shapelets(shapes, scratch)
        for n in range(first, last):
            row = batches.rows[n]
            gaps = _match(batches.series[row], shapes, scratch)
            _layer_gradient(layer, batches.targets[row], batches.offsets[row], scratch)
            _shapelet_gradient(shapes, gaps, scratch, rule.tap_gradient)
        _update(rule, batches.steps_before + step, last - first, batches.rates[step])

"""The kernels against equations 4 to 8 in plain NumPy, and against finite differences."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from pollwatch.models import ShapeletClassifier, kernels
from pollwatch.models.descent import new_parameters
from pollwatch.models.layout import Batches, Shapes, new_scratch, pad_taps
from pollwatch.models.recipe import make_recipe
from pollwatch.models.scaling import standardise
from pollwatch.models.shapelet_model import match


def plain_distances(series, shapelet):
    """Equation 6 over the points present, and infinite where under half of them are."""
    squares = (sliding_window_view(series, len(shapelet)) - shapelet) ** 2
    present = (~np.isnan(squares)).sum(axis=1)
    means = np.nansum(squares, axis=1) / np.maximum(present, 1)
    return np.where(2 * present >= len(shapelet), means, np.inf)


def plain_match(series, shapelet, alpha):
    """Equation 5, and the position by the same weights."""
    distances = plain_distances(series, shapelet)
    usable = np.flatnonzero(np.isfinite(distances))
    if not len(usable):
        return np.nan, np.nan
    weights = np.exp(alpha * (distances[usable] - distances.min()))
    weights /= weights.sum()
    return weights @ distances[usable], weights @ usable / max(len(distances) - 1, 1)


def shapelets_of(case, taps):
    return [s[:length] for group, length in zip(taps, case.lengths, strict=True) for s in group]


def plain_inputs(case, taps):
    shapelets = shapelets_of(case, taps)
    found = np.array([[plain_match(x, s, case.alpha) for s in shapelets] for x in case.series])
    return np.hstack([found[..., 0], found[..., 1]]) if case.use_position else found[..., 0]


def plain_objective(case, taps, weights):
    """Equations 4, 7 and 8. The last weight is the intercept."""
    standard = np.nan_to_num((plain_inputs(case, taps) - case.centre) * case.gain)
    logits = standard @ weights[:, :-1].T + weights[:, -1] + case.offsets
    losses = np.logaddexp(0, logits) - case.targets * logits
    return losses.sum(axis=1).mean() + case.l2 * (weights[:, :-1] ** 2).sum()


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    points, count = int(rng.integers(1, 200)), int(rng.integers(1, 7))
    lengths = rng.integers(1, points + 1, size=rng.integers(1, 4))
    outputs, use_position = draw(st.sampled_from([1, 3, 19])), draw(st.booleans())
    series = rng.normal(size=(3, points))
    if draw(st.booleans()):
        series = series.cumsum(axis=1) / np.sqrt(points)
    series[1:][rng.random((2, points)) < draw(st.sampled_from([0, 0.1, 0.6, 1]))] = np.nan
    taps = rng.normal(size=(len(lengths), count, lengths.max()))
    inputs = len(lengths) * count * (1 + use_position)
    return SimpleNamespace(
        rng=rng,
        series=series,
        lengths=lengths,
        taps=taps * (np.arange(lengths.max()) < lengths[:, None, None]),
        alpha=draw(st.sampled_from([-1.0, -30.0, -100.0])),
        use_position=use_position,
        weights=rng.normal(size=(outputs, inputs + 1)) / np.sqrt(inputs),
        centre=rng.random(inputs),
        gain=rng.uniform(0.5, 2, inputs),
        targets=rng.integers(2, size=(3, outputs)).astype(np.float32),
        offsets=rng.normal(size=(3, outputs)).astype(np.float32),
        l2=0.01,
    )


def shapes_of(case):
    count, points = case.taps.shape[1], case.series.shape[1]
    return Shapes(pad_taps(case.taps), case.lengths, count, points, case.alpha, case.use_position)


def take_steps(case, rates, optimizer, thinning=0.0):
    """The taps and weights after a step of three series at each rate."""
    options = ShapeletClassifier(l2=case.l2, optimizer=optimizer)
    recipe, (outputs, width) = make_recipe(options, case.series, 2), case.weights.shape
    shapes, layer, rule = new_parameters(shapes_of(case), outputs, recipe)
    rule = rule._replace(thinning=thinning)
    layer.weights[:, :width] = case.weights
    layer.centre[: width - 1], layer.gain[: width - 1] = case.centre, case.gain
    series, rows = standardise(case.series, 0.0, 1.0), np.tile(np.arange(3), len(rates))
    if len(rates) > 2:
        rows = np.random.default_rng(0).permutation(rows)
    batches = Batches(series, case.targets, case.offsets, rows, 3, np.array(rates), 0)
    kernels.descend(batches, shapes, layer, rule, new_scratch(shapes, outputs))
    _, count, longest = case.taps.shape
    return shapes.taps[:, :count, :longest].astype(float), layer.weights[:, :width].astype(float)


def only(case, row):
    rows = {name: getattr(case, name)[[row] * 3] for name in ("series", "targets", "offsets")}
    return SimpleNamespace(**vars(case) | rows)


def gradients(case):
    taps, weights = take_steps(case, [1024.0], "sgd")
    return (case.taps - taps) / 1024, (case.weights - weights) / 1024


@given(cases())
def test_soft_minima_and_positions_match_plain_numpy(case):
    shapes = shapes_of(case)
    inputs, _ = match(standardise(case.series, 0.0, 1.0), shapes, new_scratch(shapes))
    np.testing.assert_allclose(inputs, plain_inputs(case, case.taps), rtol=2e-5, atol=2e-5)


@given(cases())
def test_the_best_match_is_the_nearest_window(case):
    shapes = shapes_of(case)
    _, starts = match(standardise(case.series, 0.0, 1.0), shapes, new_scratch(shapes), locate=True)
    for series, found in zip(case.series, starts, strict=True):
        for shapelet, start in zip(shapelets_of(case, case.taps), found, strict=True):
            distances = plain_distances(series, shapelet)
            assert (start == -1) == np.isinf(distances).all()
            assert distances[start] == pytest.approx(distances.min(), abs=1e-5)


@given(cases())
def test_gradients_match_finite_differences(case):
    by_tap, by_weight = gradients(case)
    for along_taps, along_weights in ((1, 0), (1, 0), (0, 1)):
        taps = along_taps * case.rng.normal(size=by_tap.shape)
        weights = along_weights * case.rng.normal(size=by_weight.shape)
        above, below = (
            plain_objective(case, case.taps + h * taps, case.weights + h * weights)
            for h in (1e-6, -1e-6)
        )
        slope = (by_tap * taps).sum() + (by_weight * weights).sum()
        size = np.linalg.norm(by_tap if along_taps else by_weight)
        assert slope == pytest.approx((above - below) / 2e-6, abs=2e-3 * size + 1e-6)


@given(cases())
def test_shapelet_gradients_match_the_papers_formula(case):
    case.use_position, inputs = False, len(case.lengths) * case.taps.shape[1]
    case.centre, case.gain = case.centre[:inputs], case.gain[:inputs]
    case.weights = case.weights[:, : inputs + 1]
    minima = plain_inputs(case, case.taps)
    standard = np.nan_to_num((minima - case.centre) * case.gain)
    logits = standard @ case.weights[:, :-1].T + case.weights[:, -1] + case.offsets
    slopes = (1 / (1 + np.exp(-logits)) - case.targets) @ case.weights[:, :-1] * case.gain
    expected = np.zeros((inputs, case.lengths.max()))
    for i, k in np.argwhere(~np.isnan(minima)):
        shapelet = shapelets_of(case, case.taps)[k]
        distances = plain_distances(case.series[i], shapelet)
        usable = np.isfinite(distances)
        weights = np.exp(case.alpha * (distances[usable] - distances.min()))
        pulls = weights / weights.sum() * (1 + case.alpha * (distances[usable] - minima[i, k]))
        apart = shapelet - sliding_window_view(case.series[i], len(shapelet))[usable]
        by_window = 2 * np.nan_to_num(apart) / (~np.isnan(apart)).sum(axis=1, keepdims=True)
        expected[k, : len(shapelet)] += slopes[i, k] * pulls @ by_window / 3
    found = gradients(case)[0].reshape(expected.shape)
    np.testing.assert_allclose(found, expected, atol=2e-3 * np.abs(expected).max() + 1e-7)


@given(cases())
def test_adam_follows_its_published_update(case):
    taps, weights = take_steps(case, [0.01, 0.01], "adam")
    first = gradients(case)[1]
    case.taps, case.weights = take_steps(case, [0.01], "adam")
    second = gradients(case)[1]
    mean = (0.09 * first + 0.1 * second) / (1 - 0.9**2)
    square = (0.000999 * first**2 + 0.001 * second**2) / (1 - 0.999**2)
    clear = square > 1e-7
    expected = case.weights[clear] - 0.01 * mean[clear] / np.sqrt(square[clear])
    np.testing.assert_allclose(weights[clear], expected, atol=1e-4)
    assert np.abs(taps - case.taps).max() < 0.011


@given(cases())
def test_thinning_skips_series_without_biasing_the_gradient(case):
    # The taps move so little that every step sees the same gradient.
    case.alpha, case.taps = -1.0, 0 * case.taps
    rates = [1e-9] * 4000
    exact, thinned = (take_steps(case, rates, "sgd", thinning)[0] for thinning in (0.0, 3.0))
    # The series' gradients may cancel, so the sampling error is judged against their own sizes.
    sizes = [np.linalg.norm(gradients(only(case, row))[0]) for row in range(3)]
    assert np.linalg.norm(thinned - exact) <= 0.05 * sum(rates) * np.mean(sizes)
    assert not np.array_equal(thinned, exact) or not exact.any()


def test_the_kernels_agree_with_numpy_on_a_processor_without_wide_vectors():
    tests = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "plain_numpy or finite"]
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run(tests, env=generic, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout

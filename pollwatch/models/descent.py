"""Training one shapelet model: its parameters, and the order and pace of the steps."""

import math
from collections.abc import Iterator

import numpy as np

from pollwatch.models import kernels
from pollwatch.models.layout import (
    Batches,
    Floats,
    Integers,
    Layer,
    Rule,
    Shapes,
    new_scratch,
    padded,
    zeros,
)
from pollwatch.models.recipe import Recipe
from pollwatch.models.scaling import mean_present, moments, standardise
from pollwatch.models.seeding import seed_shapelets
from pollwatch.models.shapelet_model import ShapeletModel, match

SAMPLE = 256  # Series that set the scales and the starting shapelets.
STRETCH = 2**14  # Visits in one call of the kernel, so that memory is bounded and Ctrl-C is heard.
SHAPELET_PACE = 16  # The taps' learning rate over the layer's, per unit of spread between series.
THINNING = 3.0  # At most one visit in this many needs the shapelets' gradient, on average.


def train(
    series: Floats,
    labels: Integers,
    weights: Floats,
    offsets: Floats,
    recipe: Recipe,
    rng: np.random.Generator,
) -> ShapeletModel:
    """Fit a model whose logits, added to the (series, output) offsets, predict the labels."""
    outputs = offsets.shape[1]
    targets = (labels[:, None] == (np.arange(outputs) if outputs > 1 else 1)).astype(np.float32)
    offsets = np.array(offsets, np.float32, order="C")
    drawn = _draw(weights, min(len(series), SAMPLE), 1, rng)
    varied = np.fmin.reduce(series[drawn], axis=None) < np.fmax.reduce(series[drawn], axis=None)
    mean, scale = moments(series[drawn] if varied else series)
    standard = standardise(series, mean, scale, recipe.pool)

    sample, errors = standard[drawn], targets[drawn] - 1 / (1 + np.exp(-offsets[drawn]))
    shapes, layer, rule = new_parameters(
        seed_shapelets(sample, errors, recipe, rng), outputs, recipe
    )
    scratch = new_scratch(shapes, outputs)
    _standardise_inputs(layer, match(sample, shapes, scratch)[0])
    if recipe.adam:
        spread = np.median(_deviations(sample[:, : recipe.points]))
        rule.pace[: shapes.taps.size] = SHAPELET_PACE * np.clip(spread, 0.02, 1)
    for stretch in _stretches(weights, recipe, rng):
        kernels.descend(Batches(standard, targets, offsets, *stretch), shapes, layer, rule, scratch)
    if not np.abs(rule.parameters).max() < 1e9:
        raise ValueError(f"Training diverged at learning_rate={recipe.learning_rate}. Lower it.")

    centre = mean_present(match(sample, shapes, scratch)[0])
    coef = (layer.weights * layer.gain)[:, : shapes.inputs].astype(np.float64)
    drift = (coef * (centre - layer.centre[: shapes.inputs])).sum(axis=1)
    return ShapeletModel(
        taps=shapes.taps[:, : recipe.count, : max(recipe.lengths)].copy(),
        lengths=shapes.lengths,
        centre=centre,
        coef=coef,
        intercept=layer.weights[:, shapes.inputs] + drift,
        mean=mean,
        scale=scale,
        points=series.shape[1],
        pool=recipe.pool,
        alpha=recipe.alpha,
        use_position=recipe.use_position,
    )


def new_parameters(shapes: Shapes, outputs: int, recipe: Recipe) -> tuple[Shapes, Layer, Rule]:
    """Put the taps and a layer of zeros in one vector, for the optimiser to sweep."""
    split, width = shapes.taps.size, padded(shapes.inputs + 1)
    parameters, gradient, penalty, pace, mean, square = zeros(*[(split + outputs * width,)] * 6)
    parameters[:split] = shapes.taps.ravel()
    penalty[split:].reshape(outputs, width)[:, : shapes.inputs] = 2 * recipe.l2
    pace[:] = 1
    centre, gain = zeros((width,), (width,))
    gain[: shapes.inputs + 1] = 1
    taps, tap_gradient = (a[:split].reshape(shapes.taps.shape) for a in (parameters, gradient))
    weights, weight_gradient = (a[split:].reshape(outputs, width) for a in (parameters, gradient))
    return (
        shapes._replace(taps=taps),
        Layer(weights, weight_gradient, centre, gain),
        Rule(
            parameters,
            gradient,
            tap_gradient,
            penalty,
            pace,
            mean,
            square,
            recipe.adam,
            THINNING * recipe.adam,
        ),
    )


def _deviations(values: Floats) -> Floats:
    return np.sqrt(mean_present((values - mean_present(values)) ** 2))


def _standardise_inputs(layer: Layer, inputs: Floats) -> None:
    """An input that barely varies at the start is not blown up to match the others."""
    deviations = _deviations(inputs)
    layer.centre[: len(deviations)] = mean_present(inputs)
    layer.gain[: len(deviations)] = 1 / (deviations + deviations.mean() / 2 + 1e-4)


def _draw(weights: Floats, size: int, rounds: int, rng: np.random.Generator) -> Integers:
    """Shuffled rounds of rows, in proportion to weight. Equal weights give every row its turn."""
    edges = np.cumsum(weights)
    marks = (np.arange(size) + rng.uniform(0.001, 0.999, (rounds, 1))) * (edges[-1] / size)
    return rng.permuted(np.searchsorted(edges, marks), axis=1).ravel()


def _stretches(
    weights: Floats, recipe: Recipe, rng: np.random.Generator
) -> Iterator[tuple[Integers, int, Floats, int]]:
    """The rows, batch size, learning rates and steps taken so far, for each call of the kernel."""
    size, visits = recipe.schedule(len(weights))
    steps, per_stretch = math.ceil(visits / size), max(STRETCH // size, 1)
    waiting: Integers = np.empty(0, np.int64)
    for before in range(0, steps, per_stretch):
        wanted = min(per_stretch * size, visits - before * size)
        if len(waiting) < wanted:
            epochs = math.ceil((wanted - len(waiting)) / len(weights))
            waiting = np.concatenate([waiting, _draw(weights, len(weights), epochs, rng)])
        rows, waiting = waiting[:wanted], waiting[wanted:]
        left = 1 - np.arange(before, min(before + per_stretch, steps)) / steps
        # Adam's steps do not shrink by themselves, so its rate falls to zero over the last third.
        fading = np.minimum(1, 3 * left) if recipe.adam else np.ones_like(left)
        yield rows, size, recipe.learning_rate * fading, before

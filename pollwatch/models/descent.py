"""Training one shapelet model: scaling, starting values, and the order and pace of the steps."""

import math
from collections.abc import Iterator

import numpy as np

from pollwatch.models import kernels
from pollwatch.models.kmeans import segment_centres
from pollwatch.models.layout import (
    Batches,
    Floats,
    Integers,
    Layer,
    Rule,
    Shapes,
    new_scratch,
    pad_taps,
    padded,
    standardise,
    zeros,
)
from pollwatch.models.recipe import Recipe
from pollwatch.models.shapelet_model import ShapeletModel, match

SAMPLE = 256  # Series that set the scales and the starting shapelets.
STRETCH = 2**15  # Visits in one call of the kernel, so that memory is bounded and Ctrl-C is heard.


def train(
    series: Floats,
    labels: Integers,
    weights: Floats,
    offsets: Floats,
    recipe: Recipe,
    rng: np.random.Generator,
) -> ShapeletModel:
    """Fit shapelets and a layer whose logits, added to the (series, output) offsets, fit the labels."""
    sample = _draw(weights, min(len(series), SAMPLE), 1, rng)
    mean, scale = _moments(series[sample])
    standard = standardise(series, mean, scale)
    points, outputs = series.shape[1], offsets.shape[1]
    start = np.zeros((len(recipe.lengths), recipe.count, max(recipe.lengths)), np.float32)
    for group, length in zip(start, recipe.lengths, strict=True):
        group[:, :length] = segment_centres(standard[:, :points], sample, length, recipe.count, rng)
    shapes = Shapes(
        pad_taps(start),
        np.array(recipe.lengths),
        recipe.count,
        points,
        recipe.alpha,
        recipe.use_position,
    )
    shapes, layer, rule = new_parameters(shapes, outputs, recipe)
    scratch = new_scratch(shapes, outputs)
    _standardise_inputs(layer, match(standard[sample], shapes, scratch)[0])

    targets = (labels[:, None] == (np.arange(outputs) if outputs > 1 else 1)).astype(np.float32)
    offsets = np.array(offsets, np.float32, order="C")
    for rows, size, rates, before in _stretches(weights, recipe, rng):
        kernels.descend(
            Batches(standard, targets, offsets, rows, size, rates, before),
            shapes,
            layer,
            rule,
            scratch,
        )
    if not np.abs(rule.parameters).max() < 1e9:
        raise ValueError(f"Training diverged at learning_rate={recipe.learning_rate}. Lower it.")

    inputs = shapes.inputs
    coef = (layer.weights * layer.gain)[:, :inputs].astype(np.float64)
    found = match(standard[sample], shapes, scratch)[0]
    centre = _mean(found, layer.centre[:inputs])
    return ShapeletModel(
        taps=shapes.taps[:, : recipe.count, : max(recipe.lengths)].copy(),
        lengths=shapes.lengths,
        centre=centre,
        coef=coef,
        intercept=layer.weights[:, inputs] + (coef * (centre - layer.centre[:inputs])).sum(axis=1),
        mean=mean,
        scale=scale,
        points=points,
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
        Rule(parameters, gradient, tap_gradient, penalty, pace, mean, square, recipe.adam),
    )


def _moments(series: Floats) -> tuple[float, float]:
    values = series[~np.isnan(series)].astype(np.float64)
    if not len(values):
        return 0.0, 1.0
    return float(values.mean()), float(values.std()) or 1.0


def _mean(inputs: Floats, otherwise: Floats | float) -> Floats:
    counts = (~np.isnan(inputs)).sum(axis=0)
    return np.where(
        counts, np.nansum(inputs, axis=0, dtype=np.float64) / np.maximum(counts, 1), otherwise
    )


def _standardise_inputs(layer: Layer, inputs: Floats) -> None:
    centre = _mean(inputs, 0.0)
    deviation = np.sqrt(_mean((inputs - centre) ** 2, 0.0))
    layer.centre[: len(centre)] = centre
    layer.gain[: len(centre)] = 1 / (deviation + 1e-4)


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
        done = np.arange(before, min(before + per_stretch, steps)) / steps
        rates = recipe.learning_rate * (
            np.minimum(1, 3 * (1 - done)) if recipe.adam else np.ones_like(done)
        )
        yield rows, size, rates, before

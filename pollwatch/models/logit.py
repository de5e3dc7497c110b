"""A small logistic model of up, steady and down, with a normal prior on each coefficient."""

import numpy as np

from pollwatch.models.panel import Floats, Integers
from pollwatch.models.shapelet_model import softmax

LEAN = np.array([1.0, 0.0, -1.0])  # An input that favours a rise tells as much against a fall.
STIR = np.array([1.0, 0.0, 1.0])  # An input that favours a move, either way.


def combine(inputs: Floats, coefficients: Floats) -> Floats:
    """Logits from inputs whose first axis is the input and whose last is the direction."""
    # Unlike BLAS, this adds in one order however many forecasts are made at once.
    return np.asarray(sum(c * column for c, column in zip(coefficients, inputs, strict=True)))


def fit_logit(
    inputs: Floats, offset: Floats, labels: Integers, weight: float, prior: Floats
) -> Floats:
    """The likeliest coefficients. `prior` has a mean and a spread for each.

    Rows overlap in time, so each counts as `weight` of an independent one.
    """
    mean, precision = prior[:, 0], prior[:, 1] ** -2.0
    truth = labels[:, None] == np.arange(3)
    point = np.zeros(len(prior))
    for _ in range(100):
        chances = softmax(offset + combine(inputs, point))
        gradient = weight * np.einsum("prd,rd->p", inputs, chances - truth)
        centred = (inputs - (inputs * chances).sum(axis=2, keepdims=True)) * np.sqrt(chances)
        flat = centred.reshape(len(point), -1)
        curvature = weight * flat @ flat.T + np.diag(precision)
        step = np.linalg.solve(curvature, gradient + precision * (point - mean))
        point -= step / max(1, 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return point

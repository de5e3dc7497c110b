"""Non-negative feature weights from out-of-fold evidence, shrunk by how well they hold up."""

import numpy as np
from scipy.optimize import nnls

from pollwatch.models.layout import Floats, Integers
from pollwatch.models.shapelet_model import softmax

RIDGE = 1.0  # A half-normal prior on each weight, of scale 1, against the sum of the losses.


def stack(
    evidence: Floats, base: Floats, labels: Integers, weights: Floats, blocks: Integers
) -> tuple[Floats, Floats]:
    """The features' weights, and each row's probabilities by weights that never saw its block.

    Rows may overlap in time, so their number says little about how sure the weights are. The
    blocks do: the weights shrink by 1 − 1/t², where t is the mean gain in log loss on a held-out
    block over its standard error, and they are zero unless t exceeds 1.
    """
    log_base = np.log(base)
    weights = weights / weights[weights > 0].mean()
    fitted = fit_weights(evidence, log_base, labels, weights, np.zeros(evidence.shape[1]))
    moves = np.zeros_like(log_base)
    for block in np.unique(blocks):
        held, rest = blocks == block, blocks != block
        others = fit_weights(evidence[rest], log_base[rest], labels[rest], weights[rest], fitted)
        moves[held] = np.einsum("sfc,f->sc", evidence[held], others)
    gains = weights * (_losses(log_base, labels) - _losses(log_base + moves, labels))
    trust = _trust(np.bincount(blocks, gains), np.bincount(blocks, weights))
    return trust * fitted, softmax(log_base + trust * moves)


def fit_weights(
    evidence: Floats, log_base: Floats, labels: Integers, weights: Floats, start: Floats
) -> Floats:
    """Minimise the penalised log loss over non-negative weights, by Newton's method."""

    def objective(point: Floats) -> tuple[float, Floats]:
        logits = log_base + np.einsum("sfc,f->sc", evidence, point)
        return float((weights * _losses(logits, labels)).sum() + RIDGE / 2 * point @ point), logits

    observed = np.einsum("s,sf->f", weights, evidence[np.arange(len(labels)), :, labels])
    point, (loss, logits) = start, objective(start)
    for _ in range(50):
        chances = softmax(logits)
        expected = np.einsum("sfc,sc->sf", evidence, chances)
        gradient = np.einsum("s,sf->f", weights, expected) - observed + RIDGE * point
        scaled = (evidence - expected[..., None]) * np.sqrt(weights[:, None] * chances)[:, None]
        columns = scaled.transpose(1, 0, 2).reshape(len(point), -1)
        root = np.linalg.cholesky(
            np.einsum("fn,gn->fg", columns, columns) + RIDGE * np.eye(len(point))
        )
        step = nnls(root.T, root.T @ point - np.linalg.solve(root, gradient))[0] - point
        while np.abs(step).max() > 1e-4 and (trial := objective(point + step))[0] > loss:
            step /= 2
        point = point + step
        if np.abs(step).max() <= 1e-4:
            break
        loss, logits = trial
    return point


def _losses(logits: Floats, labels: Integers) -> Floats:
    return np.asarray(-np.log(np.maximum(softmax(logits)[np.arange(len(labels)), labels], 1e-300)))


def _trust(gains: Floats, sizes: Floats) -> float:
    gains, sizes = gains[sizes > 0], sizes[sizes > 0]
    if len(gains) < 2 or gains.sum() <= 0:
        return 0.0
    residuals = gains - gains.sum() * sizes / sizes.sum()
    variance = (residuals**2).sum() * len(gains) / (len(gains) - 1)
    return max(0.0, float(1 - variance / gains.sum() ** 2))

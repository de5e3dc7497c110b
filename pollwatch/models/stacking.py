"""Non-negative feature weights from out-of-fold evidence, shrunk by how well they hold up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from pollwatch.models.layout import Floats, Integers
from pollwatch.models.shapelet_model import softmax

RIDGE = 1.0  # A half-normal prior on each weight, of scale 1, against the sum of the losses.
TOLERANCE = 1e-4


class Rows(NamedTuple):
    """The series that the folds tested, and what each feature said about them."""

    evidence: Floats  # (series, feature, class)
    log_base: Floats  # (series, class)
    labels: Integers
    sample_weight: Floats

    def where(self, kept: NDArray[np.bool_]) -> "Rows":
        return Rows._make(column[kept] for column in self)

    def moves(self, weights: Floats) -> Floats:
        return np.asarray(np.einsum("sfc,f->sc", self.evidence, weights))

    def losses(self, moves: Floats | float) -> Floats:
        chances = softmax(self.log_base + moves)[np.arange(len(self.labels)), self.labels]
        return np.asarray(-self.sample_weight * np.log(np.maximum(chances, 1e-300)))

    def derivatives(self, weights: Floats) -> tuple[Floats, Floats]:
        """The gradient and Hessian of the summed losses."""
        chances = softmax(self.log_base + self.moves(weights))
        apart = self.evidence - np.einsum("sfc,sc->sf", self.evidence, chances)[..., None]
        observed = apart[np.arange(len(self.labels)), :, self.labels]
        scaled = apart * np.sqrt(self.sample_weight[:, None] * chances)[:, None]
        columns = scaled.transpose(1, 0, 2).reshape(len(weights), chances.size)
        gradient = -np.einsum("s,sf->f", self.sample_weight, observed)
        return gradient, np.einsum("fn,gn->fg", columns, columns)


def stack(rows: Rows, blocks: Integers) -> tuple[Floats, Floats]:
    """The features' weights, and each row's probabilities by weights fitted on the other blocks.

    Rows may overlap in time, and then their number says little about how sure the weights are.
    The blocks do: the weights shrink by 1 − 1/t², where t is the gain in log loss on held-out
    blocks over its standard error, and they are zero unless t exceeds 1.
    """
    rows = rows._replace(sample_weight=rows.sample_weight / rows.sample_weight.mean())
    weights = _sparse_weights(rows, np.zeros(rows.evidence.shape[1]))
    moves = np.zeros_like(rows.log_base)
    for block in np.unique(blocks):
        held = blocks == block
        moves[held] = rows.where(held).moves(_sparse_weights(rows.where(~held), weights))
    gains = rows.losses(0.0) - rows.losses(moves)
    trust = _trust(gains, blocks, rows.sample_weight)
    return trust * weights, softmax(rows.log_base + trust * moves)


def _sparse_weights(rows: Rows, start: Floats) -> Floats:
    """A feature earns weight only past one standard error of its slope, which noise rarely is."""
    free = fit_weights(rows, np.zeros_like(start), start)
    return fit_weights(rows, np.sqrt(rows.derivatives(free)[1].diagonal()), free)


def fit_weights(rows: Rows, costs: Floats, start: Floats) -> Floats:
    """Minimise losses + costs·w + ridge over non-negative weights w, by Newton's method."""

    def objective(point: Floats) -> float:
        return float(rows.losses(rows.moves(point)).sum() + (costs + RIDGE / 2 * point) @ point)

    point, loss = start, objective(start)
    for _ in range(50):
        gradient, hessian = rows.derivatives(point)
        root = np.linalg.cholesky(hessian + RIDGE * np.eye(len(point)))
        slope = np.linalg.solve(root, gradient + costs + RIDGE * point)
        step = nnls(root.T, root.T @ point - slope)[0] - point
        if np.abs(step).max() <= TOLERANCE:
            return np.asarray(point + step)
        while (trial := objective(point + step)) > loss and np.abs(step).max() > TOLERANCE:
            step /= 2
        point, loss = point + step, trial
    return point


def _trust(gains: Floats, blocks: Integers, sample_weight: Floats) -> float:
    gain, count = gains.sum(), len(np.unique(blocks))
    if count < 2 or gain <= 0:
        return 0.0
    apart = np.bincount(blocks, gains - gain * sample_weight / sample_weight.sum())
    return max(0.0, float(1 - (apart**2).sum() * count / (count - 1) / gain**2))

"""A fitted shapelet ensemble as plain arrays, and scoring from it. Nothing here imports sklearn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pollwatch.models.layout import Floats, Integers
from pollwatch.models.shapelet_model import (
    Arrays,
    ShapeletModel,
    rest_logits,
    rest_probabilities,
    softmax,
)

FORMAT = 1
DOUBT = 0.02  # Probability spread over the classes, which bounds what one feature can claim.


def checked_offset(offset: ArrayLike, series: int, classes: int) -> Floats:
    """The probabilities that a caller's logits stand for."""
    logits = np.asarray(offset, np.float64)
    if logits.shape != (series, classes) or not np.isfinite(logits).all():
        raise ValueError(
            f"offset must hold a finite logit for each series and class, shape "
            f"{(series, classes)}, but has shape {logits.shape} or holds NaN or infinity."
        )
    return np.maximum(softmax(logits), 1e-300)


def opinions(logits: Floats, base: Floats) -> Floats:
    """Each feature's probabilities, from (series, feature, output) logits on top of the base."""
    return rest_probabilities(logits + rest_logits(base)[:, None])


def evidence(logits: Floats, base: Floats) -> Floats:
    """How far each feature moves each class's log probability from the base, less the mean."""
    doubt = DOUBT / base.shape[1]
    moved = np.log((opinions(logits, base) + doubt) / (base[:, None] + doubt))
    return np.asarray(moved - moved.mean(axis=2, keepdims=True))


def votes(logits: Floats, base: Floats) -> Floats:
    """One vote a feature. A millionth of it follows the probabilities, to settle ties."""
    chances = opinions(logits, base)
    chosen = chances.argmax(axis=2)[..., None] == np.arange(base.shape[1])
    return np.asarray(chosen + 1e-6 * (chances - chosen))


@dataclass(frozen=True, eq=False)
class EnsembleModel:
    """Scores (series, feature, time) arrays, with NaN in gaps. Threads may share one."""

    members: Sequence[ShapeletModel]
    weights: Floats
    frequencies: Floats
    classes: list[Any]
    majority: bool
    needs_offset: bool

    def predict_proba(self, X: Floats, offset: ArrayLike | None = None) -> Floats:
        base = self._base(len(X), offset)
        total = self._contributions(X, base).sum(axis=1)
        return total if self.majority else softmax(np.log(base) + total)

    def contributions(self, X: Floats, offset: ArrayLike | None = None) -> Floats:
        """What each feature adds to each class's logit (or vote), as (series, feature, class)."""
        return self._contributions(X, self._base(len(X), offset))

    def locate(self, X: Floats) -> Integers:
        """Where each best match starts, as (series, feature, shapelet); -1 if there is none."""
        self._check(X)
        return np.stack([m.locate(X[:, f]) for f, m in enumerate(self.members)], axis=1)

    def to_arrays(self) -> tuple[Arrays, dict[str, Any]]:
        """Arrays for `np.savez` and a description for `json.dumps`."""
        members = [member.to_arrays() for member in self.members]
        arrays = {name: np.stack([member[name] for member in members]) for name in members[0]}
        description = {
            "format": FORMAT,
            "classes": self.classes,
            "majority": self.majority,
            "needs_offset": self.needs_offset,
        }
        return arrays | {"weights": self.weights, "frequencies": self.frequencies}, description

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], description: Mapping[str, Any]) -> Self:
        if description.get("format") != FORMAT:
            raise ValueError("The shapelet ensemble was saved in another format. Train it again.")
        stacked = {name: arrays[name] for name in ShapeletModel.names()}
        members = [
            ShapeletModel.from_arrays({name: array[f] for name, array in stacked.items()})
            for f in range(len(arrays["weights"]))
        ]
        return cls(
            members,
            arrays["weights"],
            arrays["frequencies"],
            description["classes"],
            description["majority"],
            description["needs_offset"],
        )

    def _base(self, series: int, offset: ArrayLike | None) -> Floats:
        if (offset is not None) != self.needs_offset:
            how = (
                "with an offset, so give one"
                if self.needs_offset
                else "with no offset, so give none"
            )
            raise ValueError(f"The ensemble was fitted {how}.")
        if offset is None:
            return np.tile(self.frequencies, (series, 1))
        return checked_offset(offset, series, len(self.classes))

    def _contributions(self, X: Floats, base: Floats) -> Floats:
        self._check(X)
        logits = np.zeros((len(X), len(self.members), len(self.members[0].intercept)))
        for f in np.flatnonzero(self.weights).tolist():
            logits[:, f] = self.members[f].logits(X[:, f])
        return (votes if self.majority else evidence)(logits, base) * self.weights[:, None]

    def _check(self, X: Floats) -> None:
        wanted = len(self.members), self.members[0].points
        if X.shape[1:] != wanted:
            raise ValueError(
                f"X has shape {X.shape}, but the ensemble was fitted on series of "
                f"{wanted[0]} features and {wanted[1]} points."
            )

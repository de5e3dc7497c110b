"""Fitted shapelet models as plain arrays, and scoring from them. Nothing here imports sklearn."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from pollwatch.models import kernels
from pollwatch.models.layout import (
    Floats,
    Integers,
    Scratch,
    Shapes,
    new_scratch,
    pad_taps,
)
from pollwatch.models.scaling import standardise

Arrays = dict[str, Any]


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def rest_logits(probabilities: Floats) -> Floats:
    """Each class's log odds against the rest. Two classes need only the second's."""
    chance = np.clip(probabilities, 1e-6, 1 - 1e-6)
    logits = np.log(chance / (1 - chance))
    return logits[..., 1:] if logits.shape[-1] == 2 else logits


def rest_probabilities(logits: Floats) -> Floats:
    """Equation 9's sigmoids, scaled to sum to one."""
    if logits.shape[-1] == 1:
        logits = np.concatenate([-logits, logits], axis=-1)
    return softmax(np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits))))


def match(
    series: Floats, shapes: Shapes, scratch: Scratch, locate: bool = False
) -> tuple[Floats, Integers]:
    """The layer's inputs for standardised series and, if asked, where the best windows start."""
    inputs = np.empty((len(series), shapes.inputs), np.float32)
    starts = np.empty((len(series) * locate, len(shapes.lengths) * shapes.count), np.int64)
    kernels.match(series, shapes, scratch, inputs, starts)
    return inputs, starts


@dataclass(frozen=True, eq=False)
class ShapeletModel:
    """One feature's shapelets and linear layer. Series are (series, time), with NaN in gaps."""

    taps: Floats  # (length, shapelet, tap), standardised, zero beyond each length
    lengths: Integers
    centre: Floats  # Each input's mean in training. It stands in where a shapelet has no window.
    coef: Floats  # (output, input), on inputs less their centre
    intercept: Floats
    mean: float
    scale: float
    points: int
    pool: int  # Points averaged into one before matching. `lengths` counts pooled points.
    alpha: float
    use_position: bool
    # Making a workspace costs more than scoring a window. Each thread takes one and gives it back.
    _idle: list[tuple[Shapes, Scratch]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        # The kernels check no bounds, so a damaged file must stop here.
        groups, count, longest = self.taps.shape
        inputs = groups * count * (1 + self.use_position)
        if not (
            self.lengths.shape == (groups,)
            and self.pool >= 1
            and 1 <= self.lengths.min() <= self.lengths.max() == longest <= self._pooled_points
            and self.centre.shape == (inputs,)
            and self.coef.shape == (len(self.intercept), inputs)
            and np.abs(self.taps).max() < 1e12
            and self.alpha < 0 < self.scale
        ):
            raise ValueError("The shapelet model's arrays do not fit together. Train it again.")

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.to_arrays(),)

    @classmethod
    def names(cls) -> list[str]:
        """The names of the arrays that hold a model."""
        return [f.name for f in fields(cls) if f.init]

    def to_arrays(self) -> Arrays:
        return {name: np.asarray(getattr(self, name)) for name in self.names()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        values: Arrays = {name: np.asarray(arrays[name]) for name in cls.names()}
        return cls(**{name: a if a.ndim else a.item() for name, a in values.items()})

    @property
    def shapelets(self) -> list[Floats]:
        """Each shapelet in the series' own units, in the order of the inputs."""
        return [
            taps[:length].astype(np.float64).repeat(self.pool) * self.scale + self.mean
            for group, length in zip(self.taps, self.lengths, strict=True)
            for taps in group
        ]

    def inputs(self, series: Floats) -> Floats:
        """Each shapelet's soft-minimum distance, then, if the model uses them, the positions."""
        inputs, _ = self._match(series, locate=False)
        return np.where(np.isnan(inputs), self.centre, inputs)

    def locate(self, series: Floats) -> Integers:
        """Where each shapelet's best match starts, or -1 if every window is mostly gap."""
        _, starts = self._match(series, locate=True)
        return np.maximum(starts * self.pool, -1)

    def logits(self, series: Floats) -> Floats:
        """Equation 4, as (series, output). A series with nothing to match says nothing: 0."""
        inputs, _ = self._match(series, locate=False)
        unmatched = np.isnan(inputs)
        # Unlike BLAS, einsum sums a row in one order whatever the batch and the threads.
        logits = np.einsum("si,oi->so", np.where(unmatched, 0, inputs - self.centre), self.coef)
        return np.where(unmatched.all(axis=1, keepdims=True), 0, logits + self.intercept)

    @property
    def _pooled_points(self) -> int:
        return -(-self.points // self.pool)

    def _match(self, series: Floats, locate: bool) -> tuple[Floats, Integers]:
        if series.ndim != 2 or series.shape[1] != self.points:
            raise ValueError(
                f"Expected series of {self.points} points, but got shape {series.shape}."
            )
        try:
            workspace = self._idle.pop()
        except IndexError:
            taps, lengths = pad_taps(self.taps), self.lengths.astype(np.int64)
            shapes = Shapes(
                taps,
                lengths,
                self.taps.shape[1],
                self._pooled_points,
                self.alpha,
                self.use_position,
            )
            workspace = shapes, new_scratch(shapes)
        found = match(standardise(series, self.mean, self.scale, self.pool), *workspace, locate)
        self._idle.append(workspace)
        return found

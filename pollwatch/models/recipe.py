"""The estimators' training options: their checks, and the defaults that depend on the data."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from pollwatch.models.layout import TILE, Floats, padded
from pollwatch.models.scaling import choose_pool

RATES = {"adam": 0.008, "sgd": 0.2}
LENGTH_SHARES = (0.05, 0.12, 0.25, 0.45)
LONGEST_SPAN = 256  # The shares are of at most this many points, which keeps long series linear.


@dataclass(frozen=True)
class Recipe:
    """How to train. `points` and `lengths` count pooled points."""

    pool: int
    points: int
    lengths: tuple[int, ...]
    count: int
    epochs: int | None
    max_steps: int | None
    batch_size: int | None
    learning_rate: float
    l2: float
    alpha: float
    adam: bool
    use_position: bool

    def schedule(self, series: int) -> tuple[int, int]:
        """The batch size, and how many visits to series the whole training makes."""
        size = min(self.batch_size or (16 if series >= 128 else 8), series)
        if self.epochs:
            visits = self.epochs * series
        else:
            visits = max(3000, round(600 * math.sqrt(series)), 5 * series)
        return size, min(visits, size * self.max_steps) if self.max_steps else visits


def make_recipe(options: Any, series: Floats, classes: int) -> Recipe:
    """Check an estimator's options and fill in those it leaves to the data."""
    for name in ("shapelets_per_length", "epochs", "max_steps", "batch_size"):
        value = getattr(options, name)
        _require(value is None or _is_count(value), name, value, "a whole number from 1, or None")
    for name, low, high in (("l2", 0, 1e6), ("alpha", -1e6, -1e-6)):
        value = getattr(options, name)
        fits = isinstance(value, Real) and low <= float(value) <= high
        _require(fits, name, value, f"a number from {low:g} to {high:g}")
    _require(
        options.optimizer in ("adam", "sgd"), "optimizer", options.optimizer, '"adam" or "sgd"'
    )
    rate = RATES[options.optimizer] if options.learning_rate is None else options.learning_rate
    _require(
        isinstance(rate, Real) and 0 < float(rate) < math.inf, "learning_rate", rate, "above 0"
    )
    pool = choose_pool(series) if options.shapelet_lengths is None else 1
    points = math.ceil(series.shape[-1] / pool)
    return Recipe(
        pool=pool,
        points=points,
        lengths=_lengths(options.shapelet_lengths, points),
        count=int(options.shapelets_per_length or padded(round(8 * math.log2(classes)), TILE)),
        epochs=options.epochs and int(options.epochs),
        max_steps=options.max_steps and int(options.max_steps),
        batch_size=options.batch_size and int(options.batch_size),
        learning_rate=float(rate),
        l2=float(options.l2),
        alpha=float(options.alpha),
        adam=options.optimizer == "adam",
        use_position=bool(options.use_position),
    )


def _lengths(given: Any, points: int) -> tuple[int, ...]:
    if given is None:
        span = min(points, LONGEST_SPAN)
        return tuple(sorted({min(max(round(share * span), 3), points) for share in LENGTH_SHARES}))
    lengths = tuple(given) if hasattr(given, "__iter__") else (given,)
    wanted = "whole numbers of points, such as (12, 24, 36)"
    _require(bool(lengths) and all(map(_is_count, lengths)), "shapelet_lengths", given, wanted)
    if max(lengths) > points:
        raise ValueError(
            f"The series have {points} points, which is shorter than a shapelet of length "
            f"{max(lengths)}. Lower shapelet_lengths, or give longer series."
        )
    return tuple(map(int, lengths))


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


def _require(holds: bool, name: str, value: Any, wanted: str) -> None:
    if not holds:
        raise ValueError(f"{name} is {value!r}, but must be {wanted}.")

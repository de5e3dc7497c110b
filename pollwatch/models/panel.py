"""Windows as deviations from each candidate's usual level, judged from earlier days alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pollwatch.tables import FEATURES
from pollwatch.times import DAY

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

USUAL_DAYS = 28
POSTS, STANCE = FEATURES.index("posts"), FEATURES.index("stance")
_FEWEST_DAYS = 5
_SMALLEST_SPREAD = 0.02  # A series that was constant until now must not give infinite deviations.


@dataclass(frozen=True)
class Panel:
    start: int  # A midnight.
    step: int
    values: Floats  # By candidate, feature and step; NaN in gaps.
    # Steps in which nobody has a post. Only later posts tell a lull from a gap, so nothing that
    # ends in such a step may depend on it.
    silent: Flags

    @property
    def per_day(self) -> int:
        return DAY // self.step

    def position(self, times: Integers) -> Integers:
        """How many steps have ended at each time."""
        return (times - self.start) // self.step

    def until(self, time: int) -> Self:
        """The panel as it was known at a time, when a silence under way was not yet a lull."""
        steps = (time - self.start) // self.step
        values, silent = self.values[..., :steps].copy(), self.silent[:steps]
        values[..., np.flatnonzero(~silent).max(initial=-1) + 1 :] = np.nan
        return replace(self, values=values, silent=silent)

    def since(self, midnight: int) -> Self:
        start = max(midnight, self.start)
        steps = (start - self.start) // self.step
        values, silent = self.values[..., steps:], self.silent[steps:]
        return replace(self, start=start, values=values, silent=silent)

    def windows(self, times: Integers, points: int, features: Sequence[int]) -> Floats:
        """The last steps before each time, by time, candidate, feature and point."""
        chosen = self.values[:, features]
        padded = np.pad(chosen, ((0, 0), (0, 0), (points, 0)), constant_values=np.nan)
        ends = self.position(times)
        windows = sliding_window_view(padded, points, axis=2).transpose(2, 0, 1, 3)[ends]
        heard = np.maximum.accumulate(np.r_[0, ~self.silent * np.arange(1, len(self.silent) + 1)])
        undecided = np.arange(-points, 0) >= (heard[ends] - ends)[:, None]
        np.copyto(windows, np.nan, where=undecided[:, None, None])
        return windows


def make_panel(windows: Floats, start: int, step: int, regimes: Integers) -> Panel:
    """From features by step, candidate and feature, with NaN in gaps.

    They begin at `start`, a midnight. Their first `USUAL_DAYS` only set the usual levels.
    """
    steps, per_day = len(windows), DAY // step
    levels = np.where(np.arange(len(FEATURES)) == STANCE, windows, np.log1p(np.abs(windows)))
    day_regimes = regimes[::per_day]
    levels[regimes != np.repeat(day_regimes, per_day)[:steps]] = np.nan
    levels = np.pad(levels, ((0, -steps % per_day), (0, 0), (0, 0)), constant_values=np.nan)
    days = levels.reshape(-1, per_day, *levels.shape[1:]).transpose(2, 3, 1, 0)
    days = np.ascontiguousarray(days, np.float32)
    deviations = np.full((*days.shape[:2], len(day_regimes), per_day), np.nan, np.float32)
    for day, regime in enumerate(day_regimes[USUAL_DAYS:], USUAL_DAYS):
        first = max(day - USUAL_DAYS, int(np.searchsorted(day_regimes, regime)))
        if day - first >= _FEWEST_DAYS:
            deviations[:, :, day] = _deviations(days[..., day], days[..., first:day])
    values = deviations.reshape(*days.shape[:2], -1)[..., :steps]
    silent = np.count_nonzero(windows[..., POSTS] > 0, axis=1) == 0
    return Panel(start, step, values, silent).since(start + USUAL_DAYS * DAY)


def _deviations(today: Floats, earlier: Floats) -> Floats:
    """Today less the median for its time of day, over a spread that bursts hardly widen."""
    ordered = np.full((*today.shape, USUAL_DAYS), np.nan, np.float32)
    ordered[..., : earlier.shape[-1]] = earlier
    ordered.sort()
    counts = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    usual = np.take_along_axis(ordered, np.concatenate([counts - 1, counts], -1) // 2, -1)
    usual = usual.mean(axis=-1, keepdims=True)
    distance = np.fmax(np.abs(ordered - usual), 0).reshape(*today.shape[:2], -1)
    seen = np.maximum(counts.sum(axis=2), 1).astype(np.float32)
    rough = distance.sum(axis=-1, keepdims=True) / seen
    spread = 1.3 * np.minimum(distance, 2.5 * rough).sum(axis=-1, keepdims=True) / seen
    deviations = (today - usual[..., 0]) / np.maximum(spread, _SMALLEST_SPREAD)
    return np.where(counts[..., 0] >= _FEWEST_DAYS, deviations, np.nan)


def pool(values: Floats, width: int) -> Floats:
    """The mean of each whole run of `width` steps. A gap counts as the usual level."""
    whole = values.shape[-1] // width * width
    total = np.zeros((*values.shape[:-1], whole // width), np.float32)
    for offset in range(width):
        total += np.nan_to_num(values[..., offset:whole:width])
    return total / np.float32(width)


def fit_overlap(panel: Panel) -> Floats:
    """How far each feature just follows the field, and the candidate's own volume."""
    width = max(panel.per_day // 6, 1)
    own = np.clip(pool(panel.values, width), -2, 2)
    overlap = np.zeros((len(FEATURES), 2), np.float32)
    for feature, field in enumerate(pool(_field(panel.values), width).transpose(1, 0, 2)):
        causes = np.stack([field.ravel(), own[:, POSTS].ravel() * (feature != POSTS)])
        overlap[feature] = np.linalg.solve(
            causes @ causes.T + 10 * np.eye(2), causes @ own[:, feature].ravel()
        )
    return overlap


def remove_overlap(panel: Panel, overlap: Floats) -> Panel:
    """What is left of each feature is news about that candidate and that feature alone."""
    volume = np.nan_to_num(panel.values[:, POSTS, None])
    shared = overlap[:, :1] * _field(panel.values) + overlap[:, 1:] * volume
    return replace(panel, values=panel.values - shared)


def _field(values: Floats) -> Floats:
    """The mean of the other candidates, clipped so that one's burst is not another's dip."""
    clipped = np.clip(np.nan_to_num(values), -2, 2)
    return np.asarray((sum(clipped) - clipped) / np.float32(max(len(values) - 1, 1)))

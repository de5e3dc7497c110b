"""The forecaster: the polls-only forecast, moved by what the posts have proved to add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pollwatch.models.ensemble_model import EnsembleModel
from pollwatch.models.logit import LEAN, STIR, combine
from pollwatch.models.panel import POSTS, Flags, Floats, Integers, Panel, remove_overlap
from pollwatch.models.polls_only import Standing
from pollwatch.models.precursors import (
    EVENT_DAYS,
    LONGEST_DAYS,
    Pooled,
    Precursor,
    expected_changes,
)
from pollwatch.models.shapelet_model import softmax
from pollwatch.tables import COUNT_FEATURES, FEATURES
from pollwatch.times import DAY, floor

MOST_MISSING = 0.5  # Of a window. Beyond it the posts abstain.
OWN, SIZE, RIVALS, WINDOW, POLLS, CONSTANT = range(6)  # The inputs of `blend_inputs`.


@dataclass(frozen=True, eq=False)
class PostModel:
    overlap: Floats
    precursors: Sequence[Precursor]
    ensemble: EnsembleModel | None  # Learned shapelets over the last `points` steps.
    features: list[int]  # Those that the ensemble reads.
    points: int
    memory_days: int
    blend: Floats  # A coefficient for each of `blend_inputs`.

    def history(self, step: int) -> int:
        """How many seconds back a forecast reads the panel."""
        return max(self.points * step, (self.memory_days + EVENT_DAYS + LONGEST_DAYS + 1) * DAY)

    def counts_read(self) -> list[int]:
        """The counts that it relies on. Stance and share are also blank where nobody posted."""
        read = {POSTS}
        for precursor in self.precursors:
            read.update(np.flatnonzero(precursor.shapelet.any(axis=1)).tolist())
        if self.ensemble:
            read.update(np.compress(self.ensemble.weights > 0, self.features).tolist())
        return sorted(feature for feature in read if FEATURES[feature] in COUNT_FEATURES)

    def view(self, panel: Panel, times: Integers) -> Panel:
        """The part of the panel that forecasts at these times read, as the model sees it."""
        recent = panel.since(floor(int(times[0]) - self.history(panel.step), DAY))
        return remove_overlap(recent.until(int(times[-1])), self.overlap)

    def window_shifts(self, view: Panel, times: Integers, polls: Floats) -> Floats:
        """What the ensemble adds to the logits, by time, candidate, feature and direction."""
        shifts = np.zeros((*polls.shape[:2], len(self.features), 3))
        if self.ensemble:
            windows = view.windows(times, self.points, self.features)
            series, classes = windows.reshape(-1, *windows.shape[2:]), self.ensemble.classes
            found = self.ensemble.contributions(series, polls.reshape(-1, 3)[:, classes])
            shifts[..., classes] = found.reshape(*shifts.shape[:3], -1)
        return shifts


@dataclass(frozen=True)
class Outlook:
    """Forecasts by time and candidate. The last axis is up, steady, down."""

    chances: Floats
    polls_only: Floats
    abstained: Flags


@dataclass(frozen=True, eq=False)
class Forecaster:
    threshold: float
    polls: Floats  # A coefficient for each input of a `Standing`.
    posts: PostModel | None  # None where posts showed no skill.

    def without_posts(self) -> "Forecaster":
        return replace(self, posts=None)

    def polls_logits(self, standing: Standing, times: Integers) -> Floats:
        return combine(standing.inputs[:, standing.rows(times)], self.polls)

    def forecast(self, panel: Panel | None, standing: Standing, times: Integers) -> Outlook:
        """Each forecast reads only the steps that end by its time. `times` rise."""
        polls = self.polls_logits(standing, times)
        polls_only = softmax(polls)
        if self.posts is None or panel is None:
            return Outlook(polls_only, polls_only, np.zeros(polls.shape[:2], np.bool_))
        view = self.posts.view(panel, times)
        changes = expected_changes(Pooled(view), self.posts.precursors)[:, view.position(times)].T
        shifts = self.posts.window_shifts(view, times, polls).sum(axis=2)
        inputs = blend_inputs(changes / self.threshold, shifts, polls)
        abstained = too_sparse(view, times, self.posts.points, self.posts.counts_read())
        chances = softmax(polls + combine(inputs, self.posts.blend))
        return Outlook(np.where(abstained[..., None], polls_only, chances), polls_only, abstained)


def too_sparse(
    panel: Panel, times: Integers, points: int, features: Sequence[int] = (POSTS,)
) -> Flags:
    """By time and candidate, whether too much of any of these features' windows is missing."""
    missing = np.isnan(panel.windows(times, points, features)).mean(axis=3)
    return np.asarray(missing.max(axis=2) > MOST_MISSING)


def squashed(changes: Floats) -> Floats:
    """A change of several thresholds is hardly surer than one of two."""
    return np.asarray(2.5 * np.tanh(changes / 2.5))


def blend_inputs(changes: Floats, shifts: Floats, polls: Floats) -> Floats:
    """From the changes that precursors foretell, in thresholds, and the other models' logits."""
    own = np.ascontiguousarray(squashed(changes))
    # What one candidate gains, the others may lose.
    rivals = (own.sum(axis=1, keepdims=True) - own) / max(own.shape[1] - 1, 1)
    momentum = (polls[..., 0] - polls[..., 2]) / 2
    return np.stack(
        [
            own[..., None] * LEAN,
            np.abs(own)[..., None] * STIR,
            rivals[..., None] * LEAN,
            shifts,
            momentum[..., None] * LEAN,
            np.broadcast_to(STIR, polls.shape),
        ]
    )

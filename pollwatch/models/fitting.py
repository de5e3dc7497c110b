"""Fitting a forecaster. Everything that weighs the posts is learned out of fold."""

from dataclasses import dataclass, replace

import numpy as np

from pollwatch.models import polls_only
from pollwatch.models.ensemble import WeightedShapeletEnsemble
from pollwatch.models.ensemble_model import EnsembleModel
from pollwatch.models.forecaster import (
    OWN,
    WINDOW,
    Forecaster,
    PostModel,
    blend_inputs,
    too_sparse,
)
from pollwatch.models.labels import UNKNOWN, brier, brier_skill, to_labels
from pollwatch.models.logit import combine, fit_logit
from pollwatch.models.panel import Flags, Floats, Integers, Panel, fit_overlap, remove_overlap
from pollwatch.models.polls_only import Standing
from pollwatch.models.precursor_search import PrecursorSearch
from pollwatch.models.precursors import Pooled, Precursor, expected_changes
from pollwatch.models.shapelet_model import softmax
from pollwatch.race.forecast import ForecastSettings
from pollwatch.times import DAY, HOUR, floor

_FOLDS = 5
_FEWEST_POINTS = 10  # A window of daily steps needs more days than one of hours.
FEWEST_DAYS = 21
# Out of fold, unrelated posts seldom pass the first skill. Trust grows from there to the second.
_TRUSTED_SKILL = (0.02, 0.06)
# A mean and a spread for each of `blend_inputs`.
_BLEND_PRIOR = np.array([(2.0, 1.0), (0, 0.7), (-0.5, 1.0), (0.6, 0.4), (0, 0.4), (0, 0.7)])


@dataclass(frozen=True)
class Lessons:
    """What a forecaster learns from: one forecast a day and candidate, from the panel's start."""

    panel: Panel
    standing: Standing
    changes: Floats  # By day and candidate; NaN where the polls are not in.
    settings: ForecastSettings

    @property
    def times(self) -> Integers:
        noon = floor(DAY // 2, self.panel.step)
        return self.panel.start + noon + DAY * np.arange(len(self.changes))

    @property
    def labels(self) -> Integers:
        return to_labels(self.changes, self.settings.threshold)

    @property
    def points(self) -> int:
        return max(self.settings.window_hours * HOUR // self.panel.step, _FEWEST_POINTS)

    @property
    def weight(self) -> float:
        """How much of an independent observation one day is."""
        return 1 / (self.settings.horizon_days + 1)

    @property
    def usable_days(self) -> int:
        return int(self.usable().any(axis=1).sum())

    def usable(self) -> Flags:
        """The days and candidates with both a label and enough posts."""
        return ~np.isnan(self.changes) & ~too_sparse(self.panel, self.times, self.points)


@dataclass(frozen=True)
class Fit:
    forecaster: Forecaster
    skill: float = 0.0  # Over the polls alone, out of fold.
    whole: PostModel | None = None  # With the ensemble, even if that was given no weight.


def fit_forecaster(lessons: Lessons, threads: int = -1) -> Fit:
    labels, times, settings = lessons.labels, lessons.times, lessons.settings
    known, usable = labels != UNKNOWN, lessons.usable()
    inputs = lessons.standing.inputs[:, lessons.standing.rows(times)]
    coefficients = fit_logit(
        inputs[:, known], np.zeros(3), labels[known], lessons.weight, polls_only.PRIOR
    )
    forecaster = Forecaster(settings.threshold, coefficients, None)
    varied = len(np.unique(labels[usable])) > 1 and np.nan_to_num(lessons.panel.values).any()
    if lessons.usable_days < FEWEST_DAYS or not varied:
        return Fit(forecaster)
    return _add_posts(forecaster, lessons, threads)


def _add_posts(forecaster: Forecaster, lessons: Lessons, threads: int) -> Fit:
    labels, usable, settings = lessons.labels, lessons.usable(), lessons.settings
    polls = forecaster.polls_logits(lessons.standing, lessons.times)
    overlap = fit_overlap(lessons.panel)
    view = remove_overlap(lessons.panel, overlap)
    folds = _folds(usable, settings.horizon_days)
    features = np.flatnonzero(~np.isnan(view.values).all(axis=(0, 2))).tolist()
    precursors, changes = _fit_precursors(lessons, view, usable, folds)
    ensemble, shifts = _fit_ensemble(lessons, view, features, polls, usable, folds, threads)
    inputs = blend_inputs(changes / settings.threshold, shifts, polls)[:, usable]
    blend = fit_logit(inputs, polls[usable], labels[usable], lessons.weight, _BLEND_PRIOR)
    whole = PostModel(
        overlap, precursors, ensemble, features, lessons.points, settings.memory_days, blend
    )
    logits = polls[usable] + combine(inputs, blend), polls[usable]
    skill = float(brier_skill(*(brier(softmax(x), labels[usable]).mean() for x in logits)))
    posts = _trusted(whole, skill)
    return Fit(replace(forecaster, posts=posts), skill if posts else 0.0, whole)


def _trusted(whole: PostModel, skill: float) -> PostModel | None:
    """The parts that helped, shrunk toward the polls-only forecast unless their skill is plain."""
    blend, ensemble = whole.blend, whole.ensemble
    trust = float(np.interp(skill, _TRUSTED_SKILL, (0, 1)))
    posts = replace(
        whole,
        precursors=whole.precursors if blend[OWN] > 0 else [],
        ensemble=ensemble if ensemble and blend[WINDOW] > 0 and ensemble.weights.any() else None,
        blend=trust * blend,
    )
    return posts if trust and (posts.precursors or posts.ensemble) else None


def _folds(usable: Flags, horizon_days: int) -> list[tuple[Flags, Flags]]:
    """Blocks of days to test on, each with the rows far enough from it to train on."""
    days, folds = np.arange(len(usable))[:, None], []
    for block in np.array_split(np.flatnonzero(usable.any(axis=1)), _FOLDS):
        outside = np.maximum(block[0] - days, days - block[-1])
        folds.append((usable & (outside > horizon_days), usable & (outside <= 0)))
    return folds


def _fit_precursors(
    lessons: Lessons, view: Panel, usable: Flags, folds: list[tuple[Flags, Flags]]
) -> tuple[list[Precursor], Floats]:
    """The precursors, and the changes foretold by those found without each block."""
    pooled, settings = Pooled(view), lessons.settings
    search = PrecursorSearch(pooled, len(usable), settings.horizon_days, settings.memory_days)

    def found_on(rows: Flags) -> list[Precursor]:
        return search.fit(np.where(rows, lessons.changes, np.nan).T)

    precursors, changes = found_on(usable), np.zeros(usable.shape)
    for train, test in folds if precursors else []:
        foretold = expected_changes(pooled, found_on(train))[:, view.position(lessons.times)].T
        changes[test] = foretold[test]
    return precursors, changes


def _fit_ensemble(
    lessons: Lessons,
    view: Panel,
    features: list[int],
    polls: Floats,
    usable: Flags,
    folds: list[tuple[Flags, Flags]],
    threads: int,
) -> tuple[EnsembleModel | None, Floats]:
    """The learned shapelets, and what they add to the logits out of fold."""
    rows = [(np.flatnonzero(train[usable]), np.flatnonzero(test[usable])) for train, test in folds]
    shifts, labels = np.zeros(polls.shape), lessons.labels[usable]
    if not all(len(train) for train, _ in rows):
        return None, shifts
    classes = np.unique(labels)
    offset = polls[usable][:, classes]
    ensemble = WeightedShapeletEnsemble(
        shapelet_lengths=[max(lessons.points * eighths // 8, 1) for eighths in (1, 2, 4)],
        shapelets_per_length=4,
        max_steps=150,
        l2=1e-2,
        use_position=True,
        n_jobs=threads,
        random_state=0,
    )
    windows = view.windows(lessons.times, lessons.points, features)[usable]
    ensemble.fit(windows, labels, folds=rows, offset=offset)
    moved = np.log(ensemble.oof_proba_) - offset
    found = np.zeros((len(labels), 3))
    found[:, classes] = moved - moved.mean(axis=1, keepdims=True)
    shifts[usable] = found
    return ensemble.model_, shifts

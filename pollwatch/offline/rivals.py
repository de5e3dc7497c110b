"""The forecasts that a backtest sets beside the ensemble's, each fitted on the same past."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pollwatch.models.fitting import Fit, Lessons
from pollwatch.models.forecaster import PostModel
from pollwatch.models.labels import UNKNOWN
from pollwatch.models.panel import Floats, Integers, Panel
from pollwatch.models.shapelet_model import softmax
from pollwatch.tables import FEATURES
from pollwatch.times import DAY

ENSEMBLE, BASE_RATES, POLLS_ONLY, PLACEBO = "ensemble", "base rates", "polls only", "placebo"
WINDOW_ONLY, MAJORITY = "ensemble without precursors", "majority vote"
LOGISTIC, FOREST = "logistic regression", "random forest"

Chances = dict[str, Floats]  # By rival: probabilities by time, candidate and direction.


def shifted(panel: Panel) -> Panel:
    """The placebo's posts: the same ones, turned round in time by whole weeks."""
    steps = max(round(0.4 * len(panel.silent) * panel.step / (7 * DAY)), 1) * 7 * panel.per_day
    return replace(
        panel, values=np.roll(panel.values, steps, 2), silent=np.roll(panel.silent, steps)
    )


def base_rates(lessons: Lessons) -> Floats:
    counts = np.bincount(lessons.labels[lessons.labels != UNKNOWN], minlength=3) + 1
    return np.asarray(counts / counts.sum())


def post_rivals(fit: Fit, lessons: Lessons, panel: Panel, times: Integers) -> Chances:
    """Other ways to use the same posts. Each also has the polls-only forecast to build on."""
    if (posts := fit.whole) is None:
        return {}
    polls = fit.forecaster.polls_logits(lessons.standing, times)
    windows = posts.view(panel, times).windows(times, posts.points, posts.features)
    series, flat = windows.reshape(-1, *windows.shape[2:]), polls.reshape(-1, 3)
    found = _by_shapelets(posts, series, flat) | _by_attributes(fit, posts, lessons, series, flat)
    return {name: chances.reshape(polls.shape) for name, chances in found.items()}


def _by_shapelets(posts: PostModel, series: Floats, polls: Floats) -> Chances:
    if (ensemble := posts.ensemble) is None:
        return {}
    classes, count = ensemble.classes, len(posts.features)
    shifts = np.zeros((len(series), count, 3))
    unweighted = replace(ensemble, weights=np.ones(count))
    shifts[..., classes] = unweighted.contributions(series, polls[:, classes])
    alone = softmax(polls[:, None] + shifts)
    return {
        WINDOW_ONLY: softmax(polls + np.einsum("sfd,f->sd", shifts, ensemble.weights)),
        MAJORITY: np.mean(alone.argmax(axis=2)[..., None] == np.arange(3), axis=1),
    } | {FEATURES[feature]: alone[:, at] for at, feature in enumerate(posts.features)}


def _by_attributes(
    fit: Fit, posts: PostModel, lessons: Lessons, series: Floats, polls: Floats
) -> Chances:
    usable, times = lessons.usable(), lessons.times
    past = posts.view(lessons.panel, times).windows(times, posts.points, posts.features)[usable]
    known = _attributes(past, fit.forecaster.polls_logits(lessons.standing, times)[usable])
    asked = _attributes(series, polls)
    found: Chances = {}
    for name, classifier in {
        LOGISTIC: make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=300)),
        FOREST: RandomForestClassifier(50, min_samples_leaf=10, max_samples=0.5, random_state=0),
    }.items():
        classifier.fit(known, lessons.labels[usable])
        found[name] = np.zeros(polls.shape)
        found[name][:, classifier.classes_] = classifier.predict_proba(asked)
    return found


def _attributes(series: Floats, polls: Floats) -> Floats:
    """Each feature's mean, spread, maximum and minimum over the window, and the polls' logits."""
    filled = np.nan_to_num(series)
    summaries = [summary(filled, axis=2) for summary in (np.mean, np.std, np.max, np.min)]
    return np.column_stack([*summaries, polls[:, [0, 2]]])

"""What lies behind a forecast, and what a model has learned, in terms that a page can draw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from pollwatch.models.ensemble_model import EnsembleModel
from pollwatch.models.forecaster import OWN, SIZE, WINDOW, Forecaster, PostModel, squashed
from pollwatch.models.labels import DOWN, STEADY, UP
from pollwatch.models.logit import LEAN
from pollwatch.models.panel import Floats, Integers, Panel
from pollwatch.models.polls_only import Standing
from pollwatch.models.precursors import Pooled, Precursor, events, match_scores, response_by_step
from pollwatch.tables import FEATURES


@dataclass(frozen=True)
class Match:
    feature: str
    start: int
    shapelet: Floats  # One value a step.
    contribution: float  # To the log odds of the direction against steady.


@dataclass(frozen=True)
class Learned:
    feature: str
    shapelet: Floats
    direction: int
    weight: float
    lead_days: float | None


def find_matches(
    forecaster: Forecaster, view: Panel, standing: Standing, time: int, place: tuple[int, int]
) -> list[Match]:
    """Every match that moves a forecast. `place` is the candidate and the direction."""
    posts, times = forecaster.posts, np.array([time])
    if posts is None:
        return []
    polls = forecaster.polls_logits(standing, times)
    return [
        *_precursor_matches(posts, forecaster.threshold, view, *place),
        *_window_matches(posts, view, times, polls, *place),
    ]


def strongest_by_feature(matches: list[Match]) -> list[Match]:
    """Each feature's strongest match with the contribution of all, the largest first."""
    totals: defaultdict[str, float] = defaultdict(float)
    best = {}
    for match in sorted(matches, key=lambda match: match.contribution):
        totals[match.feature] += match.contribution
        best[match.feature] = match
    merged = [replace(match, contribution=totals[feature]) for feature, match in best.items()]
    return sorted(merged, key=lambda match: -match.contribution)


def learned_shapelets(
    forecaster: Forecaster, panel: Panel, standing: Standing, times: Integers
) -> list[Learned]:
    """The weightiest shapelet of each feature and direction, with the share of all its variants.

    A shapelet weighs as much as it moves the logits at the daily `times`.
    """
    posts = forecaster.posts
    if posts is None:
        return []
    view, polls = posts.view(panel, times), forecaster.polls_logits(standing, times)
    learned = [
        *_learned_precursors(posts, forecaster.threshold, Pooled(view)),
        *_learned_in_windows(posts, posts.window_shifts(view, times, polls)),
    ]
    total, merged = sum(shapelet.weight for shapelet in learned) or 1, []
    learned.sort(key=lambda shapelet: (shapelet.feature, shapelet.direction, -shapelet.weight))
    for _, (first, *variants) in groupby(learned, lambda one: (one.feature, one.direction)):
        weight = first.weight + sum(variant.weight for variant in variants)
        merged.append(replace(first, weight=weight / total))
    return sorted(merged, key=lambda shapelet: -shapelet.weight)


def _learned_precursors(posts: PostModel, threshold: float, pooled: Pooled) -> Iterator[Learned]:
    for precursor in posts.precursors:
        strengths, response = events(pooled, precursor), precursor.response
        if strengths.any():
            size = float(np.median(np.abs(_sizes(pooled, precursor)[strengths != 0])))
            lead = int(np.abs(response).argmax())
            weight = np.abs(strengths).sum() * np.abs(response).sum() * posts.blend[OWN] / threshold
            direction = UP if response[lead] > 0 else DOWN
            for feature, shape, share in _by_feature(precursor):
                yield Learned(feature, size * shape, direction, float(share * weight), lead)


def _learned_in_windows(posts: PostModel, shifts: Floats) -> Iterator[Learned]:
    weights = np.abs(shifts).max(axis=3).sum(axis=(0, 1)) * posts.blend[WINDOW]
    if posts.ensemble:
        for at in np.flatnonzero(weights).tolist():
            pulls = _pulls(posts.ensemble, at)[[UP, DOWN]]
            side, which = divmod(int(pulls.argmax()), pulls.shape[1])
            shapelet = posts.ensemble.members[at].shapelets[which]
            feature = FEATURES[posts.features[at]]
            yield Learned(feature, shapelet, (UP, DOWN)[side], float(weights[at]), None)


def _sizes(pooled: Pooled, precursor: Precursor) -> Floats:
    scores = match_scores(pooled, precursor.width, precursor.shapelet, precursor.noise)
    return np.asarray(scores[0])


def _by_feature(precursor: Precursor) -> Iterator[tuple[str, Floats, float]]:
    """Each feature's part of a shapelet, by step, and its share of the whole."""
    for feature, shape, noise in zip(FEATURES, precursor.shapelet, precursor.noise, strict=True):
        if shape.any():
            yield feature, np.repeat(shape * noise, precursor.width), float((shape**2).sum())


def _precursor_matches(
    posts: PostModel, threshold: float, view: Panel, candidate: int, direction: int
) -> Iterator[Match]:
    pooled, found = Pooled(view), []
    for precursor in posts.precursors:
        strengths = events(pooled, precursor)[candidate]
        ages = len(view.silent) - precursor.width * np.arange(1, len(strengths) + 1)
        response = np.r_[response_by_step(precursor, view.step), 0]
        found.append((precursor, strengths * response[np.minimum(ages, len(response) - 1)]))
    change = sum(changes.sum() for _, changes in found)
    own = squashed(np.array(change / threshold))
    effect = posts.blend[OWN] * own * LEAN[direction] + posts.blend[SIZE] * abs(own)
    for precursor, changes in found:
        if change and changes.any():
            end = int(np.abs(changes).argmax())
            size = _sizes(pooled, precursor)[candidate, end]
            for feature, shape, share in _by_feature(precursor):
                start = view.start + ((end + 1) * precursor.width - len(shape)) * view.step
                yield Match(
                    feature, start, size * shape, float(share * effect * changes.sum() / change)
                )


def _window_matches(
    posts: PostModel, view: Panel, times: Integers, polls: Floats, candidate: int, direction: int
) -> Iterator[Match]:
    shifts = posts.window_shifts(view, times, polls)[0, candidate]
    effects = posts.blend[WINDOW] * (shifts[:, direction] - shifts[:, STEADY])
    if posts.ensemble:
        window = view.windows(times, posts.points, posts.features)[:, candidate]
        starts = posts.ensemble.locate(window)[0]
        for at in np.flatnonzero(effects).tolist():
            which = int(_pulls(posts.ensemble, at)[direction].argmax())
            shapelet = posts.ensemble.members[at].shapelets[which]
            start = int(times[0] + (max(starts[at, which], 0) - posts.points) * view.step)
            yield Match(FEATURES[posts.features[at]], start, shapelet, float(effects[at]))


def _pulls(ensemble: EnsembleModel, feature: int) -> Floats:
    """By direction and shapelet, how much a near match speaks for that direction."""
    member = ensemble.members[feature]
    pulls = np.zeros((3, len(member.shapelets)))
    # With two classes there is one row of coefficients, for the second.
    two = len(ensemble.classes) == 2
    rows = np.concatenate([-member.coef, member.coef]) if two else member.coef
    pulls[ensemble.classes] = -rows[:, : pulls.shape[1]]
    return np.asarray(pulls - pulls[STEADY])

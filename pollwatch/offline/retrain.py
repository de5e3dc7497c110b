"""Retraining that replaces the active model only with one that is no worse out of sample."""

import logging

import numpy as np

from pollwatch.errors import PollwatchError
from pollwatch.models.fitting import Lessons, fit_forecaster
from pollwatch.models.forecaster import Forecaster
from pollwatch.models.labels import UNKNOWN, brier
from pollwatch.models.panel import Integers
from pollwatch.offline.ground_truth import race_polls, refit, why_unused
from pollwatch.offline.history import History, TooLittleDataError, read_history
from pollwatch.offline.train import make_bundle
from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.store.models import ModelSummary, active_version, publish
from pollwatch.stream.scoring_model import Model, check_fit, load_model

_FEWEST_DAYS = 6  # Of graded forecasts since the active model was trained.

log = logging.getLogger(__name__)


def retrain(race: Race, store: Store) -> ModelSummary | None:
    """For a schedule, on which too little data is no failure. See `refit_and_train`."""
    try:
        return refit_and_train(race, store)
    except TooLittleDataError as error:
        log.info("No model yet. %s", error)
        return None


def refit_and_train(race: Race, store: Store) -> ModelSummary | None:
    """Returns the new model, or None if the active one stays."""
    with store.read() as db:
        polled = why_unused(race_polls(race, db)) is None
    if polled:
        refit(race, store)
    history, active = read_history(race, store), _active_model(race, store)
    if active and not _fresh_model_holds_up(history, active):
        return None
    summary = publish(store, make_bundle(history))
    log.info("Model %s is now active.", summary.version)
    return summary


def _active_model(race: Race, store: Store) -> Model | None:
    with store.read() as db:
        if (version := active_version(db)) is None:
            return None
        try:
            model = load_model(store.folder, version)
            check_fit(db, race, model.summary)
        except PollwatchError:
            log.warning("Model %s is damaged or no longer fits, so it is being replaced.", version)
            return None
    return model


def _fresh_model_holds_up(history: History, active: Model) -> bool:
    """Train halfway through the days that the active model never saw, and test both on the rest.

    A model trained on everything would have no days left to be tested on.
    """
    lessons, version = history.lessons(history.end), active.summary.version
    graded = (lessons.labels != UNKNOWN).any(axis=1)
    unseen = np.flatnonzero(graded & (lessons.times >= active.summary.trained_until))
    if len(unseen) < _FEWEST_DAYS:
        log.info(
            "Model %s stays: polls have graded %d days since it was trained, and a fair test of a "
            "new one takes %d.",
            *(version, len(unseen), _FEWEST_DAYS),
        )
        return False
    days = unseen[len(unseen) // 2 :]
    trial = fit_forecaster(history.lessons(int(lessons.times[days[0]]))).forecaster
    old, new = (_error(forecaster, lessons, days) for forecaster in (active.forecaster, trial))
    log.info(
        "On %d days that neither saw, the Brier score is %.4f retrained and %.4f for model %s%s.",
        *(len(days), new, old, version, "" if new <= old else ", which stays"),
    )
    return new <= old


def _error(forecaster: Forecaster, lessons: Lessons, days: Integers) -> float:
    chances = forecaster.forecast(lessons.panel, lessons.standing, lessons.times[days]).chances
    labels = lessons.labels[days]
    return float(brier(chances, labels)[labels != UNKNOWN].mean())

"""Training a model on everything stored, and publishing it."""

from datetime import UTC, datetime

import msgspec
import numpy as np

from pollwatch.models.explain import learned_shapelets
from pollwatch.models.fitting import FEWEST_DAYS, Fit, Lessons, fit_forecaster
from pollwatch.models.labels import DIRECTIONS, UNKNOWN, find_moves
from pollwatch.models.saving import save_forecaster
from pollwatch.offline.history import History, TooLittleDataError, read_history
from pollwatch.progress import progress
from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.store.models import Bundle, ModelSummary, ShapeletSummary, checksum, publish
from pollwatch.tables import FEATURES
from pollwatch.times import date_of

_SHAPELETS_SHOWN = 8


def train(race: Race, store: Store) -> ModelSummary:
    """Fit a model, publish it and make it the active one."""
    with progress("Training"):
        return publish(store, make_bundle(read_history(race, store)))


def make_bundle(history: History) -> Bundle:
    lessons = history.lessons(history.end)
    if (days := lessons.usable_days) < FEWEST_DAYS:
        raise too_little_data(history, days, FEWEST_DAYS, "train")
    fit = fit_forecaster(lessons)
    bundle = Bundle(_summary(history, lessons, fit), *save_forecaster(fit.forecaster))
    version = f"{datetime.fromtimestamp(history.end, UTC):%Y%m%dT%H}-{checksum(bundle)[:8]}"
    return bundle._replace(summary=msgspec.structs.replace(bundle.summary, version=version))


def too_little_data(history: History, days: int, needed: int, task: str) -> TooLittleDataError:
    dates = history.polls["published"].filter(history.polls["left_out"].is_null())
    return TooLittleDataError(
        f"Too little data to {task}: it takes {needed} days with posts and polls, and there are "
        f"{days} to learn from. "
        f"The posts run from {date_of(history.panel.start)} to {date_of(history.end - 1)}, and the "
        f"polls from {dates.min()!s} to {dates.max()!s}. Import more of either."
    )


def _summary(history: History, lessons: Lessons, fit: Fit) -> ModelSummary:
    times = lessons.times[lessons.usable().any(axis=1)]
    learned = learned_shapelets(fit.forecaster, lessons.panel, lessons.standing, times)
    return ModelSummary(
        trained_from=lessons.panel.start,
        trained_until=history.end,
        step=lessons.panel.step,
        matching=history.matching,
        horizon_days=lessons.settings.horizon_days,
        threshold=lessons.settings.threshold,
        samples=int(np.count_nonzero(lessons.labels != UNKNOWN)),
        moves=len(find_moves(lessons.labels)),
        uses_posts=fit.forecaster.posts is not None,
        skill=round(fit.skill, 4),
        weights={
            feature: round(sum(one.weight for one in learned if one.feature == feature), 4)
            for feature in FEATURES
        },
        shapelets=[
            ShapeletSummary(
                one.feature,
                [round(value, 2) for value in one.shapelet.tolist()],
                DIRECTIONS[one.direction],
                round(one.weight, 4),
                one.lead_days,
            )
            for one in learned[:_SHAPELETS_SHOWN]
        ],
    )

"""Loading a bundle, and refusing one that does not fit the race."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from pollwatch.errors import PollwatchError
from pollwatch.models.forecaster import Forecaster
from pollwatch.models.saving import load_forecaster
from pollwatch.race import Race
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.models import ModelSummary, active_version, read_bundle
from pollwatch.store.timeline import STEP_NAMES, read_step

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    summary: ModelSummary
    forecaster: Forecaster


def load_model(folder: Path, version: str) -> Model:
    bundle = read_bundle(folder, version)
    try:
        return Model(bundle.summary, load_forecaster(bundle.description, bundle.arrays))
    except (ValueError, KeyError, TypeError) as error:
        raise _refusal(version, f"this pollwatch cannot read it ({error})") from None


def check_fit(db: Db, race: Race, summary: ModelSummary) -> None:
    """Refuse a model that answers another question, or was trained on other features."""
    _check_question(db, race, summary)
    matching = get_state(db, "matching")
    if (
        summary.uses_posts
        and None not in (matching, summary.matching)
        and matching != summary.matching
    ):
        raise _refusal(summary.version, "it was trained with other aliases or another stance model")


class ModelShelf:
    """The active model and the one that served before it, each loaded once."""

    def __init__(self, race: Race, folder: Path) -> None:
        self._race = race
        self._folder = folder
        self._loaded: dict[str, Model] = {}

    def models(self, db: Db) -> list[Model]:
        """Those that can serve, the best first. Says, once, why the active one cannot."""
        versions = [v for v in dict.fromkeys([active_version(db), get_state(db, "serving")]) if v]
        self._loaded = {v: model for v, model in self._loaded.items() if v in versions}
        fitting, spare, problems = [], [], []
        for version in versions:
            try:
                model = self._loaded.get(version) or load_model(self._folder, version)
                self._loaded[version] = model
                _check_question(db, self._race, model.summary)
                # Its polls-only part holds whatever has become of the posts.
                spare.append(replace(model, forecaster=model.forecaster.without_posts()))
                check_fit(db, self._race, model.summary)
                fitting.append(model)
            except PollwatchError as error:
                problems += [str(error)] * (version == versions[0])
        _note_problem(db, problems[0] if problems else None, fitting or spare)
        return fitting or spare


def _note_problem(db: Db, problem: str | None, models: list[Model]) -> None:
    if problem and models:
        part = "" if models[0].forecaster.posts else ", from polls alone"
        problem += f" Until then model {models[0].summary.version} serves{part}."
    if problem != get_state(db, "model_problem"):
        set_state(db, "model_problem", problem)
        if problem:
            log.warning("%s", problem)


def _check_question(db: Db, race: Race, summary: ModelSummary) -> None:
    settings = race.forecast
    if summary.step != read_step(db):
        raise _refusal(
            summary.version, f"it was trained on steps of one {STEP_NAMES[summary.step]}"
        )
    if (summary.horizon_days, summary.threshold) != (settings.horizon_days, settings.threshold):
        raise _refusal(
            summary.version,
            f"it was trained with horizon_days = {summary.horizon_days} and "
            f"threshold = {summary.threshold:g}",
        )


def _refusal(version: str, cause: str) -> PollwatchError:
    return PollwatchError(
        f"Model {version} does not fit this race: {cause}. Run `pollwatch train`."
    )

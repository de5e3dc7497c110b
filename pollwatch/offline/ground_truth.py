"""The race's ground truth: the poll average in hindsight, and as it was known on each day."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.features.questions import Question
from pollwatch.models import forest, state_space
from pollwatch.offline.poll_choice import choose
from pollwatch.offline.poll_curves import curves
from pollwatch.offline.poll_tables import tabulate
from pollwatch.race import Race
from pollwatch.race.polls import Method
from pollwatch.store import polls as stored
from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.store.settings import fitting_settings

log = logging.getLogger(__name__)

NO_POLLS = "There are no polls yet. Add some with `pollwatch polls import FILE`."


@dataclass(frozen=True)
class GroundTruth:
    method: Method
    averages: dict[Method, pl.DataFrame]
    polls: pl.DataFrame
    house_effects: pl.DataFrame


def race_polls(race: Race, db: Db) -> pl.DataFrame:
    """The stored polls as the race judges them. No poll's row depends on one published later."""
    return tabulate(race, choose(race, stored.read_questions(db)))


def hindsight(
    polls: pl.DataFrame, published_by: date, method: Method = "state-space"
) -> pl.DataFrame:
    """`date, candidate, estimate, low, high` from only those `race_polls` published by a date.

    The curves end on the day of the latest of them, and are empty if there is none.
    """
    known = polls.filter(pl.col("published") <= published_by)
    average, _ = curves(known, forest.hindsight if method == "forest" else state_space.hindsight)
    return average.select("date", "candidate", "estimate", "low", "high")


def fit(polls: pl.DataFrame, method: Method, weighting: forest.Weighting) -> GroundTruth:
    """Both methods' curves. The forest's as-known history is slow, so it is made only if picked."""
    default, modelled = curves(polls, state_space.hindsight, state_space.history)
    smooth = partial(forest.hindsight, weighting=weighting)
    published, weighted = curves(polls, smooth, forest.history if method == "forest" else None)
    return GroundTruth(
        method,
        {"state-space": default, "forest": published},
        _report(polls, weighted if method == "forest" else modelled),
        _house_effects(modelled),
    )


def refit(
    race: Race,
    store: Store,
    method: Method | None = None,
    weighting: forest.Weighting | None = None,
) -> GroundTruth:
    """Fit and store the average. What is not given stays as it was last picked."""

    def unchanged(questions: list[Question]) -> list[Question]:
        if not questions:
            raise PollwatchError(NO_POLLS)
        return questions

    return revise(race, store, unchanged, method, weighting, must_use=True)


def follow_settings(race: Race, store: Store) -> None:
    """Refit after race.toml has changed. Settings that cannot be applied block no command."""
    try:
        truth = revise(race, store, lambda questions: questions)
    except PollwatchError as error:
        log.warning("%s Until then, the average is that of the earlier settings.", error)
    else:
        log.warning(
            "%s", why_unused(truth.polls) or "race.toml changed, so the polls were refitted."
        )


def revise(
    race: Race,
    store: Store,
    change: Callable[[list[Question]], list[Question]],
    method: Method | None = None,
    weighting: forest.Weighting | None = None,
    must_use: bool = False,
) -> GroundTruth:
    """Change the stored questions, and commit them together with their fit.

    The store is not locked while fitting. If another import got in first, this starts again.
    """
    while True:
        with store.read() as db:
            before, revision = stored.read_questions(db), stored.read_revision(db)
            picked = method or stored.read_method(db)
            weights = weighting or forest.Weighting(*get_state(db, "forest_weighting", ()))
        questions = change(before)
        polls = tabulate(race, choose(race, questions))
        if must_use:
            require_used(polls)
        truth = fit(polls, picked, weights)
        with store.write() as db:
            if stored.read_revision(db) == revision:
                if questions != before:
                    stored.replace_questions(db, questions)
                stored.replace_fit(db, picked, truth.averages, truth.polls, truth.house_effects)
                set_state(db, "forest_weighting", [weights.alpha, weights.lambda_])
                set_state(db, "fitting_settings", fitting_settings(race))
                return truth


def require_used(polls: pl.DataFrame) -> None:
    if cause := why_unused(polls):
        raise PollwatchError(cause)


def why_unused(polls: pl.DataFrame) -> str | None:
    """What to tell the user when no poll is of the race."""
    if polls.is_empty():
        return NO_POLLS
    reasons = Counter(polls.unique("question", maintain_order=True)["left_out"])
    if None in reasons:
        return None
    listed = "; ".join(f"{reason} ({count})" for reason, count in reasons.most_common(3))
    advice = "Check region, since and where under [polls] in race.toml, and each poll_names."
    elsewhere = polls.drop_nulls("candidate").filter(
        pl.col("left_out") == pl.format("a poll of {}", "region")
    )
    if elsewhere.height > polls["candidate"].count() / 2:
        region = Counter(elsewhere["region"]).most_common(1)[0][0]
        advice = f'For the race in {region}, set region = "{region}" under [polls] in race.toml.'
    return f"Every poll is left out: {listed}. {advice}"


def _report(polls: pl.DataFrame, weighted: pl.DataFrame) -> pl.DataFrame:
    keys, weight = ["question", "candidate"], pl.col("weight")
    ungraded = pl.when(weight == 0).then(pl.lit("the forest takes only grades of C- or better"))
    return (
        polls.join(weighted.select(*keys, "weight"), on=keys, how="left", maintain_order="left")
        .with_columns(
            weight=pl.when(weight > 0).then(weight.round_sig_figs(3)),
            left_out=pl.coalesce("left_out", ungraded),
        )
        .select(stored.POLLS.names())
    )


def _house_effects(modelled: pl.DataFrame) -> pl.DataFrame:
    """A pollster with several house effects is listed once for each, as "Name (lv)"."""
    several = pl.col("population").n_unique().over("pollster") > 1
    population = pl.when(several & (pl.col("population") != "")).then(
        pl.format(" ({})", "population")
    )
    side = pl.when(pl.col("partisan") != "").then(pl.format(" ({})", "partisan"))
    return (
        modelled.filter(pl.col("pollster") != "")
        .with_columns(pl.concat_str("pollster", population, side, ignore_nulls=True))
        .group_by("house", "candidate", maintain_order=True)
        .agg(
            pl.col("pollster").last(),
            pl.col("effect", "sd").last().round(2),
            polls=pl.len(),
        )
        .select(stored.HOUSE_EFFECTS.names())
    )

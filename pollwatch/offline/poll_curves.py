"""Every candidate's curves as one table, from the day they join the polls until they leave."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.models.poll_series import Hindsight, History, Ints, Series
from pollwatch.offline.poll_tables import by_candidate, day_numbers
from pollwatch.progress import progress
from pollwatch.store.polls import AVERAGE

# A candidate has left once they have been off the polls for some days, and for too many polls to be
# chance, going by how often their last few were offered.
GONE_DAYS, GONE_CHANCE, RECENT_POLLS = 4, 1e-3, 12
STALE_DAYS, STALE_POLLS = 28, 5  # Or after both of these, however seldom they were offered.

Smooth = Callable[[Series, int], Hindsight]
Follow = Callable[[Series, int], History]


def curves(
    polls: pl.DataFrame, smooth: Smooth, follow: Follow | None = None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The average up to the latest publication, and the used polls with weights and effects."""
    news = _publications(polls)
    averages, weighted = [pl.DataFrame(schema=AVERAGE)], []
    candidates = list(by_candidate(polls))
    histories = _histories([series for _, _, series in candidates], news, follow)
    for (name, rows, series), history in zip(candidates, histories, strict=True):
        fit = smooth(series, news[-1])
        average = _average(name, series, news, fit, history)
        averages.append(average.filter(pl.col("date") <= rows["closes"][0]))
        figures = {
            "weight": fit.weight / fit.weight.max(),
            "effect": fit.effect,
            "sd": fit.effect_sd,
        }
        weighted.append(rows.with_columns(**{k: pl.lit(v, pl.Float64) for k, v in figures.items()}))
    nothing = polls.clear().with_columns(**dict.fromkeys(("weight", "effect", "sd"), pl.lit(0.0)))
    return pl.concat(averages).sort("date", "candidate"), pl.concat([nothing, *weighted])


def _histories(candidates: list[Series], news: Ints, follow: Follow | None) -> list[History | None]:
    if not follow:
        return [None] * len(candidates)
    histories: list[History | None] = []
    with (
        progress("Fitting the average", len(candidates)) as advance,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        for history in pool.map(lambda series: follow(series, news[-1]), candidates):
            histories.append(history)
            advance(1)
    return histories


def _publications(polls: pl.DataFrame) -> Ints:
    used = polls.filter(pl.col("left_out").is_null()).unique("question")
    return np.sort(day_numbers(used["published"]))


def _average(
    name: str, series: Series, news: Ints, fit: Hindsight, history: History | None
) -> pl.DataFrame:
    days = np.arange(series.day[0], news[-1] + 1)
    age, running = _standing(series, news, days)
    unknown = np.full(len(days), np.nan)
    columns = {
        "estimate": fit.estimate,
        "low": fit.low,
        "high": fit.high,
        "as_known": np.where(running, history.as_known if history else unknown, np.nan),
        "as_known_sd": np.where(running, history.sd if history else unknown, np.nan),
        "poll_age": np.where(running, age, np.nan),
    }
    frame = pl.DataFrame(
        {key: values.round(3) for key, values in columns.items()}, nan_to_null=True
    )
    frame = frame.with_columns(date=pl.Series(days), candidate=pl.lit(name))
    return frame.filter(running | (days <= series.day[-1])).select(AVERAGE.names()).cast(AVERAGE)


def _standing(series: Series, news: Ints, days: Ints) -> tuple[Ints, NDArray[np.bool_]]:
    """On each day, the age of the candidate's latest poll, and whether they are still polled."""
    order = np.lexsort((series.day, series.published))
    own, fieldwork = series.published[order], series.day[order]
    known = np.maximum(np.searchsorted(own, days, "right"), 1)
    # An old poll that is published late does not bring back a candidate who has left since.
    newest = fieldwork == np.maximum.accumulate(fieldwork)
    offered = np.maximum.accumulate(np.arange(1, len(own) + 1) * newest)[known - 1]
    since, latest = own[np.maximum(offered - RECENT_POLLS, 0)], own[offered - 1]
    by_latest, by_now = (np.searchsorted(news, day, "right") for day in (latest, days))
    rate = (offered - np.searchsorted(own, since)) / (by_latest - np.searchsorted(news, since) + 1)
    missed = np.maximum(by_now - by_latest - (known - offered), 0)
    # Judged at publications only, so that what is carried past the last of them is never revised.
    absent = news[np.maximum(by_now - 1, 0)] - latest
    gone = (absent >= GONE_DAYS) & ((1 - rate) ** missed < GONE_CHANCE)
    stale = (absent >= STALE_DAYS) & (missed >= STALE_POLLS)
    return days - own[known - 1], (days >= latest) & ~gone & ~stale

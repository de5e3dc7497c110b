"""Scoring each method on the polls that came next."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.models import forest, state_space
from pollwatch.models.poll_series import Floats, Series
from pollwatch.offline.ground_truth import require_used
from pollwatch.offline.poll_tables import by_candidate
from pollwatch.progress import progress

MEAN_DAYS = 14
WARM_UP_DAYS = 30
METHODS = ("state-space with house effects", "state-space", "forest", "14-day mean")


@dataclass(frozen=True)
class Score:
    rmse: float
    mae: float


@dataclass(frozen=True)
class Evaluation:
    first: date
    last: date
    polls: int
    shares: int  # One for each poll and candidate.
    methods: dict[str, Score]
    interval_coverage: float  # The part of the shares inside the default's 90% predictive interval.
    sampling_noise: (
        float  # The RMSE of a method that knew the truth, if polls erred in no other way.
    )


def evaluate(
    polls: pl.DataFrame, since: date | None = None, until: date | None = None
) -> Evaluation:
    """Score what each method knew on the day before each poll's fieldwork began."""
    require_used(polls)
    day, first = pl.col("date"), pl.col("date").min().dt.offset_by(f"{WARM_UP_DAYS}d")
    known = predictions(polls).with_columns(first=first).drop_nulls(METHODS)
    scored = known.filter(day <= (until or date.max), day >= (since or date.min))
    if not since and (settled := scored.filter(day >= pl.col("first"))).height:
        scored = settled
    if scored.is_empty():
        raise PollwatchError(
            "No poll in those dates began after another was published, so there is nothing to "
            "score. Import more polls, or widen the dates."
        )
    share, sizes = scored["share"].to_numpy(), scored["size"].to_numpy()
    misses = {method: scored[method].to_numpy() - share for method in METHODS}
    return Evaluation(
        scored["date"].sort()[0],
        scored["date"].sort()[-1],
        scored["question"].n_unique(),
        scored.height,
        {
            name: Score(_rms(miss), round(float(abs(miss).mean()), 3))
            for name, miss in misses.items()
        },
        round(scored.select(pl.col("share").is_between("low", "high").mean()).item(), 3),
        _rms(np.sqrt(share * (100 - share) / sizes)),
    )


def predictions(polls: pl.DataFrame) -> pl.DataFrame:
    """The used polls, with a column for each method and the default's `low` and `high`."""
    frames, candidates = [], list(by_candidate(polls))
    with progress("Replaying the polls", len(candidates)) as advance:
        for _, rows, series in candidates:
            last = series.published.max()
            default, published = state_space.history(series, last), forest.history(series, last)
            averages = (_on_the_eve(series, history.as_known) for history in (default, published))
            columns = dict(zip(METHODS, (default.expected, *averages, _mean(series)), strict=True))
            columns |= {"low": default.low, "high": default.high, "size": series.sample_size}
            frames.append(rows.hstack(pl.DataFrame(columns, nan_to_null=True)))
            advance(1)
    return pl.concat(frames)


def _on_the_eve(series: Series, as_known: Floats) -> Floats:
    eve = series.start - series.day[0] - 1
    return np.where(eve >= 0, as_known[np.maximum(eve, 0)], np.nan)


def _mean(series: Series) -> Floats:
    """The plain mean of the known polls from the last 14 days, or else of the latest."""
    eves, which = np.unique(series.start - 1, return_inverse=True)
    means = np.full(len(eves), np.nan)
    for at, eve in enumerate(eves):
        if len(known := np.flatnonzero(series.published <= eve)):
            days = series.day[known]
            means[at] = series.share[known[days >= min(eve - MEAN_DAYS + 1, days[-1])]].mean()
    return means[which]


def _rms(values: Floats) -> float:
    return round(float(np.sqrt(np.mean(values**2))), 3)

"""The race's judged questions as a table, and each candidate's polls as arrays."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
import polars as pl

from pollwatch.features.questions import grade_rank, plain
from pollwatch.models.poll_series import Ints, Series
from pollwatch.offline.poll_choice import Choice
from pollwatch.race import Race

USUAL_SAMPLE = 600  # For a poll that does not give its size.

_QUESTIONS = {
    "question": pl.Int64, "date": pl.Date, "pollster": pl.String, "sponsor": pl.String,
    "start_date": pl.Date, "end_date": pl.Date, "published": pl.Date, "sample_size": pl.Int64,
    "population": pl.String, "region": pl.String, "grade": pl.String, "left_out": pl.String,
    "rank": pl.Float64, "house": pl.String, "partisan": pl.String, "fresh": pl.Float64,
}  # fmt: skip
_SHARES = {"question": pl.Int64, "candidate": pl.String, "share": pl.Float64}


def tabulate(race: Race, choices: Sequence[Choice]) -> pl.DataFrame:
    """A row for each question and candidate, in order of date. `left_out` is null if it is used."""
    questions = [_row(number, choice) for number, choice in enumerate(choices, 1)]
    shares = [
        (number, *share)
        for number, choice in enumerate(choices, 1)
        for share in choice.shares.items()
    ]
    until = race.polls.until or date.max
    closes = {name: min(race.polls.left.get(name, until), until) for name in race.names}
    return (
        pl.DataFrame(questions, _QUESTIONS, orient="row")
        .join(pl.DataFrame(shares, _SHARES, orient="row"), on="question", how="left")
        .with_columns(closes=pl.col("candidate").replace_strict(closes, default=None))
        .sort("date", "question", "candidate")
    )


def _row(number: int, choice: Choice) -> tuple[object, ...]:
    q = choice.question
    # A pollster's work for a party leans in its own way, and so does each population.
    house = (
        f"{plain(q.pollster)}/{plain(q.partisan)}/{q.population}" if q.pollster else f"/{number}"
    )
    return (
        *(number, q.middle, q.pollster, q.sponsor, q.start, q.end, choice.published, q.sample_size),
        *(q.population, q.region, q.grade or None, choice.left_out),
        *(grade_rank(q.grade), house, q.partisan, choice.fresh),
    )


def by_candidate(polls: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame, Series]]:
    """Each candidate's name and used polls, as rows and as arrays."""
    used = polls.filter(pl.col("left_out").is_null())
    for (name,), rows in sorted(used.partition_by("candidate", as_dict=True).items()):
        series = Series(
            day=day_numbers(rows["date"]),
            start=day_numbers(rows["start_date"]),
            published=day_numbers(rows["published"]),
            share=rows["share"].to_numpy(writable=True),
            sample_size=rows["sample_size"].fill_null(USUAL_SAMPLE).to_numpy().astype(np.float64),
            grade=rows["rank"].to_numpy(writable=True),
            house=rows["house"].rank("dense").to_numpy().astype(np.int64),
            partisan=(rows["partisan"] != "").to_numpy(),
            fresh=rows["fresh"].to_numpy(writable=True),
        )
        yield str(name), rows, series


def day_numbers(dates: pl.Series) -> Ints:
    """Dates as days since 1970."""
    return dates.to_numpy().astype(np.int64)

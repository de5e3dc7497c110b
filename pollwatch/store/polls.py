"""Imported poll questions, and what the last fit made of them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import msgspec
import polars as pl

from pollwatch.features.questions import Question
from pollwatch.race.polls import Method
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.frames import select, upsert
from pollwatch.times import DAY

# A row for each question and candidate. It has a weight from 0 to 1, or why it was left out.
POLLS = pl.Schema(
    {
        "date": pl.Date,  # The middle of the fieldwork.
        "pollster": pl.String,
        "sponsor": pl.String,
        "start_date": pl.Date,
        "end_date": pl.Date,
        "published": pl.Date,
        "sample_size": pl.Int64,
        "population": pl.String,
        "region": pl.String,
        "grade": pl.String,
        "question": pl.Int64,  # The same on the rows of one question.
        "candidate": pl.String,
        "share": pl.Float64,
        "weight": pl.Float64,
        "left_out": pl.String,
    }
)
# The last three use only polls published by the end of the date, and are null before the first.
AVERAGE = pl.Schema(
    {
        "date": pl.Date,
        "candidate": pl.String,
        "estimate": pl.Float64,
        "low": pl.Float64,
        "high": pl.Float64,
        "as_known": pl.Float64,
        "as_known_sd": pl.Float64,
        "poll_age": pl.Int64,  # Days since the candidate's latest poll was published.
    }
)
HOUSE_EFFECTS = pl.Schema(
    {
        "pollster": pl.String,
        "candidate": pl.String,
        "effect": pl.Float64,  # Points above the average, at the pollster's latest poll.
        "sd": pl.Float64,
        "polls": pl.Int64,
    }
)


def read_questions(db: Db) -> list[Question]:
    decode = msgspec.json.Decoder(Question).decode
    return [decode(row[0]) for row in db.execute("SELECT * FROM poll_questions ORDER BY rowid")]


def replace_questions(db: Db, questions: Iterable[Question]) -> None:
    db.execute("DELETE FROM poll_questions")
    rows = ((msgspec.json.encode(question),) for question in questions)
    db.executemany("INSERT INTO poll_questions VALUES (?)", rows)
    set_state(db, "poll_revision", read_revision(db) + 1)


def read_revision(db: Db) -> int:
    """A number that grows whenever the questions change."""
    return int(get_state(db, "poll_revision", 0))


def replace_fit(
    db: Db,
    method: Method,
    averages: Mapping[Method, pl.DataFrame],
    polls: pl.DataFrame,
    house_effects: pl.DataFrame,
) -> None:
    """Store a fit, of which `method`'s average is the race's ground truth."""
    curves = pl.concat(curve.with_columns(method=pl.lit(name)) for name, curve in averages.items())
    for table, frame in {"average": curves, "polls": polls, "house_effects": house_effects}.items():
        db.execute(f"DELETE FROM {table}")
        upsert(db, table, frame.cast({pl.Date: pl.String}))
    set_state(db, "poll_method", method)


def read_method(db: Db) -> Method:
    """The method that gives the race's ground truth."""
    method: Method = get_state(db, "poll_method", "state-space")
    return method


def read_average(
    db: Db, method: Method | None = None, start: date = date.min, end: date = date.max
) -> pl.DataFrame:
    """The average from `start` to `end`, both included, in order of date and candidate."""
    rest = "FROM average WHERE method = ? AND date BETWEEN ? AND ? ORDER BY date, candidate"
    return _select(db, AVERAGE, rest, (method or read_method(db), str(start), str(end)))


def read_last_date(db: Db) -> date | None:
    """Where the average ends: the day on which the latest poll was published."""
    (last,) = db.execute("SELECT max(date) FROM average WHERE method = ?", (read_method(db),))
    return date.fromisoformat(last[0]) if last[0] else None


def read_polls(db: Db, used_only: bool = False) -> pl.DataFrame:
    only = "WHERE left_out IS NULL" if used_only else ""
    return _select(db, POLLS, f"FROM polls {only} ORDER BY rowid")


def read_house_effects(db: Db) -> pl.DataFrame:
    return _select(db, HOUSE_EFFECTS, "FROM house_effects ORDER BY pollster, candidate")


def known_at(average: pl.DataFrame, times: Sequence[int]) -> pl.DataFrame:
    """`time, candidate, as_known, as_known_sd, poll_age` as they stood when each time's date began.

    Values are carried on past the average's last date. A candidate who is not yet polled, or has
    left the race, has no row.
    """
    yesterday = (pl.col("time") // DAY - 1).cast(pl.Date)
    last = average.select(pl.col("date").max()).item() or date.min
    asked = pl.DataFrame({"time": times}, schema={"time": pl.Int64})
    return (
        asked.with_columns(date=yesterday.clip(upper_bound=last))
        .join(average.drop_nulls("as_known"), on="date")
        .with_columns(pl.col("poll_age") + (yesterday - pl.col("date")).dt.total_days())
        .select("time", "candidate", "as_known", "as_known_sd", "poll_age")
        .sort("time", "candidate")
    )


def read_known(db: Db, times: Sequence[int]) -> pl.DataFrame:
    """`known_at` for the stored ground truth, reading only the dates that it needs."""
    days = pl.Series(times, dtype=pl.Int64) // DAY - 1
    dates = [*days.cast(pl.Date).unique()] or [date.min]
    start = min(*dates, read_last_date(db) or date.max)
    return known_at(read_average(db, start=start, end=max(dates)), times)


def _select(db: Db, schema: pl.Schema, rest: str, values: Sequence[Any] = ()) -> pl.DataFrame:
    dates = [name for name, kind in schema.items() if kind == pl.Date]
    frame = select(db, dict(schema) | dict.fromkeys(dates, pl.String), rest, values)
    return frame.with_columns(pl.col(dates).str.to_date("%Y-%m-%d")) if dates else frame

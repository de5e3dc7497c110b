"""Finding what is worth asking for again: gaps, and days with abnormally few posts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.features.coverage import USUAL_DAYS, Membership
from pollwatch.inputs.posts.convert import FIRST_TIME
from pollwatch.store.coverage import read_members
from pollwatch.store.db import Store
from pollwatch.store.frames import select
from pollwatch.store.timeline import read_step
from pollwatch.stream.sources.base import Usual
from pollwatch.stream.sources.belief import usual_rates
from pollwatch.tables import WINDOWS
from pollwatch.times import DAY, END_OF_TIME, HOUR, Span, floor, iso, without

LONGEST_GAP = 60 * DAY  # Anything longer is a time when nobody collected, and not an outage.
_LOW_SHARE = 0.3  # Of the median of the two weeks around a day.
_LOW_FROM_POSTS = 30  # A smaller median says too little.
_COLUMNS = {name: WINDOWS[name] for name in ("time", "candidate", "coverage", "posts")}


@dataclass(frozen=True)
class Survey:
    """What has been collected so far."""

    windows: pl.DataFrame  # With at least time, candidate, coverage and posts.
    step: int
    members: Sequence[Membership] = ()


@dataclass(frozen=True)
class Hole:
    candidate: str
    start: int
    end: int
    low: bool = False  # An abnormally low day, and not a gap.


def survey_store(store: Store) -> Survey:
    with store.read() as db:
        return Survey(select(db, _COLUMNS, "FROM windows"), read_step(db), read_members(db))


def bounds(
    survey: Survey, since: int | None, until: int | None, now: int
) -> tuple[int | None, int]:
    """The span to search. An end that is not given is that of the windows."""
    if since is None and until is None:
        return None, now
    times = survey.windows["time"].to_numpy()
    first, last = (int(times.min()), int(times.max()) + survey.step) if len(times) else (now, now)
    start = first if since is None else since
    end = min(now, (last if last > start else now) if until is None else until)
    if not FIRST_TIME <= start < end:
        raise PollwatchError(
            f"There is nothing to fill from {iso(start)} to {iso(end)}. "
            "Give a --since that is after 2005, in the past, and not after --until."
        )
    return start, end


def find_holes(
    survey: Survey, names: Sequence[str], since: int | None = None, until: int = END_OF_TIME
) -> list[Hole]:
    """Gaps and low days in order of time. With `since`, time that has no windows is a gap too."""
    windows = survey.windows.select(*_COLUMNS).filter(pl.col("candidate").is_in(names))
    until = floor(until, survey.step)
    gaps = windows.filter(pl.col("coverage") != "complete", pl.col("time") < until)
    if since is not None:
        times = pl.int_range(floor(since, survey.step), until, survey.step, eager=True)
        grid = times.to_frame("time").join(pl.DataFrame({"candidate": names}), how="cross")
        complete = windows.filter(coverage="complete")
        gaps = grid.join(complete, on=["time", "candidate"], how="anti")
    low = [day for day in _low_days(windows, survey.step) if (since or 0) < day.end <= until]
    return sorted(_runs(gaps, survey.step) + low, key=lambda hole: (hole.start, hole.end))


def outside(hole: Hole, spans: Iterable[Span]) -> list[Hole]:
    """The parts of a hole that lie in none of the spans."""
    return [replace(hole, start=a, end=b) for a, b in without((hole.start, hole.end), spans)]


def _runs(cells: pl.DataFrame, step: int) -> list[Hole]:
    """Join rows of time and candidate that follow one another."""
    time = pl.col("time")
    numbered = cells.sort("candidate", "time").with_columns(
        run=time - step * pl.int_range(pl.len(), dtype=pl.Int64)
    )
    spans = numbered.group_by("candidate", "run", maintain_order=True).agg(
        start=time.min(), end=time.max() + step
    )
    return [Hole(*row) for row in spans.drop("run").rows()]


def usual_around(survey: Survey, time: int) -> Usual:
    """The usual rates, from each candidate's complete windows that are nearest to a time."""
    nearness = (pl.col("time") - time).abs().rank("ordinal").over("candidate")
    near = survey.windows.filter(coverage="complete").filter(
        nearness <= USUAL_DAYS * DAY // survey.step
    )
    if survey.step == HOUR:
        return usual_rates(near)
    # Days say nothing of the time of day, so the rate must hold for the night.
    days = near.group_by("candidate").agg(pl.col("posts").median())
    return {name: [posts / 24 / 4] * 24 for name, posts in days.rows()}


def _low_days(windows: pl.DataFrame, step: int) -> list[Hole]:
    days = (
        windows.filter(pl.col("coverage") != "missing")
        .group_by("candidate", day=pl.col("time") // DAY * DAY)
        .agg(pl.col("posts").sum(), pl.len())
        .filter(pl.col("len") == DAY // step)
        .sort("candidate", "day")
    )
    usual = pl.col("posts").rolling_median(15, min_samples=4, center=True).over("candidate")
    low = days.filter(usual >= _LOW_FROM_POSTS, pl.col("posts") < _LOW_SHARE * usual)
    return [Hole(name, day, day + DAY, True) for name, day in low["candidate", "day"].rows()]

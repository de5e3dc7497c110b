"""How fully each hour was observed, so that a gap is never taken for a zero."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.times import DAY, HOUR, MINUTE

MISSING, PARTIAL, COMPLETE = 0, 1, 2
COVERAGE_NAMES = ("missing", "partial", "complete")
Coverage = NDArray[np.int8]

FILES = "files"  # The one source that stands for every file, whose coverage is inferred.
USUAL_DAYS = 14
_IMPLAUSIBLE_SILENCE = 6.0  # Expected posts. Chance alone gives none 1 time in 400.
_LONG_SILENCE = 20  # Minutes.
BUSY_MINUTES = 30  # An hour with posts in this many minutes can show that some are absent.
_LONGEST_NIGHT = 16  # Hours. A longer silence is no time of day, however often it comes.
_NIGHT_RATE = 0.1  # The least that is expected in it, as a part of the rate in hours with posts.
_SKETCH_BITS = 63  # What fits in one SQLite integer.


class Claim(msgspec.Struct, frozen=True, array_like=True):
    """A source's word that it sent every post from `start` up to `end`."""

    start: int
    end: int
    candidate: str | None = None  # None for all of them.


class Activity(msgspec.Struct, frozen=True, array_like=True):
    """Proof of life in one hour of a file. Bit sets, so reading a post twice changes nothing."""

    hour: int
    minutes: int  # Which minutes hold a post.
    sketch: int  # One bit for each post, picked by its id: a distinct count up to about 250.


class Membership(msgspec.Struct, frozen=True):
    """The span over which a live source is part of a race's counts."""

    source: str
    start: int
    end: int | None


def activity_of(times: NDArray[np.int64], keys: NDArray[np.uint64]) -> list[Activity]:
    """The activity of all of a file's posts, whether or not they name a candidate."""
    bits = pl.DataFrame(
        {
            "hour": times - times % HOUR,
            "minutes": 1 << (times % HOUR // MINUTE),
            "sketch": 1 << (keys % _SKETCH_BITS).astype(np.int64),
        }
    )
    return [Activity(*row) for row in bits.group_by("hour").agg(pl.all().bitwise_or()).rows()]


def infer_coverage(activity: NDArray[np.int64]) -> Coverage:
    """Coverage of each hour from the first row of (hour, minutes, sketch) to the last.

    A run of empty hours is missing when the usual rate makes it implausible, and else a true lull.
    An hour with posts is partial when it has a long silence and under half its usual minutes.
    """
    hours, minutes, sketch = activity.T
    lead = int(hours[0] % DAY // HOUR)
    at = (hours - hours[0]) // HOUR + lead
    length = int(at[-1]) + 1
    rate, active = np.zeros((2, -(-length // 24) * 24))
    rate[at] = -_SKETCH_BITS * np.log1p(np.bitwise_count(sketch) / -(_SKETCH_BITS + 1.0))
    active[at] = np.bitwise_count(minutes)

    expected = _expected_in_silence(rate, active, lead)
    coverage = np.where(expected >= _IMPLAUSIBLE_SILENCE, MISSING, COMPLETE)
    usual = _usual(active, lead)[at]
    usual[0] = active[lead : lead + 2].max()  # The first hour has only the next to go by.
    thin = (usual >= BUSY_MINUTES) & (active[at] < usual / 2) & _has_long_silence(minutes)
    coverage[at[thin]] = PARTIAL
    return coverage[lead:length].astype(np.int8)


def _expected_in_silence(
    rate: NDArray[np.float64], active: NDArray[np.float64], lead: int
) -> NDArray[np.float64]:
    """For each empty hour, the posts that its whole run of empty hours should have held."""
    empty, usual = rate == 0, _usual(rate, lead)
    run = np.cumsum(~empty)  # The hours of one silence share a number.
    # A scraper that is cut off every day teaches `usual` that most of the day is empty.
    # So do dates with no time, but rightly, and they fill only one minute.
    posts, hours = (_by_day(_usual(each, lead)) for each in (rate * (active > 1), 1.0 - empty))
    least = _NIGHT_RATE * posts / np.maximum(hours, 1)
    too_long = np.bincount(run, empty)[run] > _LONGEST_NIGHT
    expected = np.maximum(usual, least * too_long) * empty
    return np.asarray(np.bincount(run, expected)[run] * empty)


def _by_day(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each hour, its day's total."""
    return np.repeat(values.reshape(-1, 24).sum(axis=1), 24)


def _usual(values: NDArray[np.float64], lead: int) -> NDArray[np.float64]:
    """For each hour, the mean at that time of day over the last days that had posts.

    Only the past is used. Before there is such a day, the mean of the hours with posts stands in.
    """
    days = values.reshape(-1, 24)
    alive = days.any(axis=1)
    seen = np.ones_like(days)
    seen[0, :lead] = 0
    before: NDArray[np.int64] = np.cumsum(alive) - alive

    def recent(table: NDArray[np.float64]) -> NDArray[np.float64]:
        totals = np.vstack([np.zeros(24), np.cumsum(table[alive], axis=0)])
        return np.ravel(totals[before] - totals[np.maximum(before - USUAL_DAYS, 0)])

    so_far = np.cumsum(values) / np.maximum(np.cumsum(values > 0), 1)
    counted = recent(seen)
    return np.where(counted > 0, recent(days) / np.maximum(counted, 1), so_far)


def _has_long_silence(minutes: NDArray[np.int64]) -> NDArray[np.bool_]:
    spans = ((1 << _LONG_SILENCE) - 1) << np.arange(60 - _LONG_SILENCE + 1)
    return np.asarray((minutes[:, None] & spans == 0).any(axis=1))


def claimed_coverage(
    claims: Iterable[Claim], hours: NDArray[np.int64], names: Sequence[str]
) -> Coverage:
    """Coverage, by hour and candidate, that one source's merged claims give."""
    coverage = np.zeros((len(hours), len(names)), np.int8)
    columns: dict[str | None, int | slice] = {name: at for at, name in enumerate(names)}
    columns[None] = slice(None)
    for claim in claims:
        if claim.candidate in columns:
            touched = slice(*np.searchsorted(hours, [claim.start - HOUR + 1, claim.end]))
            whole = slice(*np.searchsorted(hours, [claim.start, claim.end - HOUR + 1]))
            column = columns[claim.candidate]
            coverage[touched, column] = np.maximum(coverage[touched, column], PARTIAL)
            coverage[whole, column] = COMPLETE
    return coverage


def beside_live_sources(
    inferred: Coverage,
    minutes: NDArray[np.int64],
    members: Sequence[Membership],
    hours: NDArray[np.int64],
) -> Coverage:
    """Files' coverage, where only busy ones can stand in for a live source that was down."""
    live = [belongs(member, hours) for member in members if member.source != FILES]
    files = [belongs(member, hours) for member in members if member.source == FILES]
    standing_in = np.any(live, axis=0) & ~np.any(files, axis=0)
    proven = np.digitize(np.bitwise_count(minutes), [1, BUSY_MINUTES]).astype(np.int8)
    return np.where(standing_in, np.minimum(inferred, proven), inferred)


def combine_sources(
    by_source: Mapping[str, Coverage], members: Sequence[Membership], hours: NDArray[np.int64]
) -> Coverage:
    """The best coverage of any source. Where several add to the counts, all must be complete."""
    coverage: Coverage = np.maximum.reduce(list(by_source.values()))
    expected = [(member.source, belongs(member, hours)) for member in members]
    several = np.sum([within for _, within in expected], axis=0) > 1
    for source, within in expected:
        lapsed = (within & several)[:, None] & (by_source.get(source, MISSING) != COMPLETE)
        coverage = np.where(lapsed, np.minimum(coverage, PARTIAL), coverage)
    return coverage


def belongs(member: Membership, times: NDArray[np.int64]) -> NDArray[np.bool_]:
    return (times >= member.start) & (times < (np.inf if member.end is None else member.end))


def over_steps(coverage: Coverage, hours_per_step: int) -> Coverage:
    """A day is complete or missing only if every one of its hours is."""
    steps = coverage.reshape(-1, hours_per_step, coverage.shape[1])
    worst, best = steps.min(axis=1), steps.max(axis=1)
    return np.where(worst == best, best, PARTIAL).astype(np.int8)

"""Which parts of a scraper's answer to believe. Scrapers stop early and still exit 0.

A silence is doubted when the usual rate makes it implausible. The candidates are judged together
as well as alone, because a small candidate's silence proves nothing by itself.
"""

from collections.abc import Mapping
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features.coverage import Claim
from pollwatch.stream.sources.base import Ask, Usual
from pollwatch.times import DAY, HOUR, MINUTE, Span, without

Times = NDArray[np.int64]

_SHORTEST_DOUBTED = 20 * MINUTE
# Usual posts in a silence that is doubted. Chance alone would allow 6, but a quiet day has half
# the usual posts, and a quiet day of one candidate far fewer.
_DOUBTED_FOR_ALL = 22.0
_DOUBTED_FOR_ONE = 30.0
_LOWEST_LEVEL = 0.5
_FEWEST_DAYS = 3
_FEWEST_POSTS = 10


def usual_rates(hours: pl.DataFrame) -> Usual:
    """Each candidate's median posts by time of day, from rows of time, candidate and posts."""
    usual = {}
    for (name,), rows in hours.group_by("candidate"):
        posts, slot = rows["posts"].to_numpy(), rows["time"].to_numpy() % DAY // HOUR
        samples = (posts[slot == hour] for hour in range(24))
        usual[name] = [
            float(np.median(sample)) if len(sample) >= _FEWEST_DAYS else _at_any_hour(posts)
            for sample in samples
        ]
    return usual


def believe(
    ask: Ask, answers: Mapping[str, Times], earlier: Mapping[str, int] | None = None
) -> list[Claim]:
    """The claims that the times of the returned posts bear out.

    `answers` leaves out a candidate whose scraper failed. `earlier` has the last post before the
    ask, since a silence is judged whole. With no post at all there is no sign of life or claim.
    """
    earlier = earlier or {}
    every = np.unique(np.concatenate([np.empty(0, np.int64), *answers.values()]))
    if not len(every) and not earlier:
        return []
    usual = {name: np.array(ask.usual.get(name, [0.0] * 24)) for name in ask.candidates}
    since = max(earlier.values(), default=ask.start)
    for_all = _doubted(every, sum(usual.values(), np.zeros(24)), since, ask.end, _DOUBTED_FOR_ALL)
    for_one = {
        name: _doubted(
            np.sort(times), usual[name], earlier.get(name, ask.start), ask.end, _DOUBTED_FOR_ONE
        )
        for name, times in answers.items()
    }
    for_any = [*for_all, *chain(*for_one.values())]
    return [
        Claim(start, end, name)
        for name, times in answers.items()
        for start, end in without(
            (ask.start, ask.end), [*for_all, *for_one[name], *_cut_ends(ask, times, for_any)]
        )
    ]


def _doubted(
    times: Times, usual: NDArray[np.float64], since: int, end: int, limit: float
) -> list[Span]:
    """The implausible silences among times in rising order."""
    if len(times) >= _FEWEST_POSTS:  # The answer itself shows a rate, even with no history.
        usual = np.maximum(usual, _at_any_hour(np.bincount((times - times[0]) // HOUR)))
    starts, ends = np.append(since, times + 1), np.append(times, end)
    expected = _posts_before(ends, usual) - _posts_before(starts, usual)
    # A scraper may find fewer posts than is usual all day long, and then its lulls are longer.
    plain = expected[expected < limit]
    level = np.clip((len(plain) + limit) / (plain.sum() + limit), _LOWEST_LEVEL, 1)
    doubted = (level * expected >= limit) & (ends - starts >= _SHORTEST_DOUBTED)
    return list(zip(starts[doubted].tolist(), ends[doubted].tolist(), strict=True))


def _cut_ends(ask: Ask, times: Times, doubted: list[Span]) -> list[Span]:
    """The silences at an answer's ends, where another answer shows that the scraper stopped."""
    first, last = int(times.min(initial=ask.end)), int(times.max(initial=ask.start - 1))
    ends = (ask.start, first), (last + 1, ask.end)
    return [(a, b) for a, b in ends if any(a < stop and start < b for start, stop in doubted)]


def _at_any_hour(posts: NDArray[np.int64] | NDArray[np.float64]) -> float:
    """A rate that even the night should reach, from the posts of some hours."""
    return float(np.quantile(posts, 0.25, method="higher")) / 3


def _posts_before(times: Times, usual: NDArray[np.float64]) -> NDArray[np.float64]:
    totals = np.append(0, np.cumsum(usual))
    return np.asarray(times // DAY * totals[-1] + np.interp(times % DAY / HOUR, range(25), totals))

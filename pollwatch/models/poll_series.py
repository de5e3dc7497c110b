"""What both poll methods take and give for one candidate. Days count from 1970."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Z90 = 1.6449  # Standard deviations that hold 90% of a normal distribution.


@dataclass(frozen=True)
class Series:
    """One candidate's polls, in order of `day`."""

    day: Ints  # The middle of the fieldwork.
    start: Ints
    published: Ints
    share: Floats
    sample_size: Floats
    grade: Floats  # As `grade_rank` gives it, or NaN.
    house: Ints  # Polls with the same number share a house effect.
    partisan: NDArray[np.bool_]
    fresh: Floats  # The part of its fieldwork that its series had not already reported.

    def __getitem__(self, rows: NDArray[np.bool_] | Ints) -> "Series":
        return Series(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Hindsight:
    """A curve by day from the first poll's, and the weight of each poll in it."""

    estimate: Floats
    low: Floats
    high: Floats
    weight: Floats
    effect: Floats | None = None  # Each poll's house effect in points.
    effect_sd: Floats | None = None


@dataclass(frozen=True)
class History:
    """The average as known at the end of each day from the first poll's; NaN before any is out.

    The rest is by poll: what was expected of it on the day before its fieldwork began.
    """

    as_known: Floats
    sd: Floats
    expected: Floats | None = None  # With its pollster's house effect.
    low: Floats | None = None
    high: Floats | None = None

"""Precursors: shapelets whose matches foretell a move, each after its own delay.

A shapelet's distance to a window forgets when it matched, and forgets it altogether once the match
leaves the window. A precursor turns each match into an event, and the event's age into an
expected change in support.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pollwatch.jit import kernel
from pollwatch.models.panel import Flags, Floats, Panel, pool
from pollwatch.times import DAY

EVENT_DAYS = 3  # Matches this close together are one event.
LONGEST_DAYS = 8


@dataclass(frozen=True, eq=False)
class Precursor:
    width: int  # Steps in one point of the shapelet.
    shapelet: Floats  # By feature and point, of norm 1. Features that it ignores are all zero.
    noise: Floats  # Each feature's spread, pooled to that width.
    by_shape: bool  # Matches rank by likeness, rather than by size.
    two_sided: bool  # The shapelet upside down foretells the opposite move.
    low: float  # A match counts for nothing up to this score, and fully from `high`.
    high: float
    apart: int  # Matches within so many points are one event.
    response: Floats  # The expected change, in points, at each whole day of a match's age.


class Pooled:
    """A panel at each width that is asked for, pooled once."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self._by_width: dict[int, tuple[Floats, Flags]] = {}

    def at(self, width: int) -> tuple[Floats, Flags]:
        """The points by candidate and feature, and those at which no match may end."""
        if width not in self._by_width:
            silent = np.ascontiguousarray(self.panel.silent[width - 1 :: width])
            self._by_width[width] = pool(self.panel.values, width), silent
        return self._by_width[width]


def match_scores(pooled: Pooled, width: int, shapelet: Floats, noise: Floats) -> Floats:
    """The size and the likeness of the match that ends at each point, by candidate and point."""
    points, silent = pooled.at(width)
    scores = np.zeros((2, len(points), len(silent)), np.float32)
    _match(points, silent, shapelet, noise, scores[0], scores[1])
    return scores


def events(pooled: Pooled, precursor: Precursor) -> Floats:
    """By candidate and point, the signed strength that a match adds to the event under way."""
    scores = match_scores(pooled, precursor.width, precursor.shapelet, precursor.noise)
    found = scores[int(precursor.by_shape)]
    _onsets(found, precursor.low, precursor.high, precursor.two_sided, precursor.apart)
    return np.asarray(found)


def response_by_step(precursor: Precursor, step: int) -> Floats:
    days = np.arange(len(precursor.response))
    ages = np.arange(days[-1] * DAY // step) * step / DAY
    return np.asarray(np.interp(ages, days, precursor.response))


def expected_changes(pooled: Pooled, precursors: Sequence[Precursor]) -> Floats:
    """The change that the precursors foretell, by candidate and by the number of steps ended."""
    panel = pooled.panel
    total = np.zeros((len(panel.values), len(panel.silent) + 1))
    for precursor in precursors:
        response = response_by_step(precursor, panel.step)
        _respond(events(pooled, precursor), precursor.width, response, total)
    return total


@kernel()
def _match(
    points: Floats, silent: Flags, shapelet: Floats, noise: Floats, size: Floats, likeness: Floats
) -> None:
    length = shapelet.shape[1]
    ends = len(silent) - length + 1
    for candidate in range(len(points) if ends > 0 else 0):
        product, energy = size[candidate, length - 1 :], likeness[candidate, length - 1 :]
        # What noise alone would add, so that a faint match cannot be a close one.
        floor = np.float32(0)
        for feature in range(len(shapelet)):
            if not shapelet[feature].any():
                continue
            floor += np.float32(length)
            gain = np.float32(1) / noise[feature]
            for tap in range(length):
                series, weight = points[candidate, feature, tap:], shapelet[feature, tap]
                for end in range(ends):
                    value = series[end] * gain
                    product[end] += weight * value
                    energy[end] += value * value
        unsure = silent[length - 1 :]
        for end in range(ends):
            product[end] *= np.float32(not unsure[end])
            energy[end] = product[end] / np.sqrt(energy[end] + floor)


@kernel()
def _onsets(scores: Floats, low: float, high: float, two_sided: bool, apart: int) -> None:
    """Replace each score by what it adds to the strongest of the matches just before it."""
    for row in scores:
        # Backwards, so that the earlier scores are still there to be read.
        for at in range(len(row) - 1, -1, -1):
            score, row[at] = row[at], 0
            if (abs(score) if two_sided else score) <= low:
                continue
            best = 0.0
            for earlier in row[max(at - apart, 0) : at]:
                if (abs(earlier) if two_sided else earlier) > abs(best):
                    best = earlier
            if abs(score) > abs(best):
                row[at] = _strength(score, low, high) - _strength(best, low, high)


@kernel()
def _strength(score: float, low: float, high: float) -> float:
    return math.copysign(min(max(abs(score) - low, 0.0) / (high - low), 1.0), score)


@kernel()
def _respond(strengths: Floats, width: int, response: Floats, total: Floats) -> None:
    for candidate in range(len(strengths)):
        for at, strength in enumerate(strengths[candidate]):
            if strength:
                later = total[candidate, (at + 1) * width :]
                for age in range(min(len(response), len(later))):
                    later[age] += strength * response[age]

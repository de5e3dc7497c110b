"""What in the posts might precede a move: a shapelet's best matches, or a feature's level.

Each hypothesis is a set of events, laid out by candidate and day.
"""

from dataclasses import replace
from itertools import product
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from pollwatch.models.panel import Floats, Integers
from pollwatch.models.precursors import EVENT_DAYS, Pooled, Precursor, events, match_scores
from pollwatch.models.proposals import Proposal, noise_of, propose

_FEWEST_MATCHES, _MOST_MATCHES = 4, 1000
_RUNG = 1.4  # Each number of matches that is tried, over the one before.
_READINGS = list(product((False, True), (1, -1, 0)))  # By shape or size; as is, inverted or both.


class Hypotheses(Protocol):
    prior: Floats  # Sums to 1.

    def sums(self, values: Floats) -> Floats:
        """From values by candidate-day and delay, each hypothesis's sum over its signed events."""

    def exposures(self, known: Floats, kernels: Floats) -> Floats:
        """By hypothesis and delay, the sum of squares of what it foretells for the known days."""

    def events(self, at: int) -> Floats: ...

    def precursor(self, at: int, response: Floats) -> Precursor: ...


def ahead(values: Floats, kernels: Floats) -> Floats:
    """For an event on each candidate-day, the values from then on, summed under each kernel."""
    reach = kernels.shape[1]
    later = sliding_window_view(np.pad(values, ((0, 0), (0, reach - 1))), reach, axis=1)
    return np.asarray(later.reshape(-1, reach) @ kernels.T, np.float32)


def behind(values: Floats, kernels: Floats) -> Floats:
    """For each candidate-day, the events up to then, summed under each kernel."""
    backwards = ahead(values[:, ::-1], kernels).reshape(*values.shape, -1)
    return backwards[:, ::-1]


class BestMatches:
    """For each proposal, reading and rung: the best so many matches are the events."""

    def __init__(self, pooled: Pooled, days: int) -> None:
        self._shape = len(pooled.panel.values), days
        self._per_day = pooled.panel.per_day
        most = np.clip(self._shape[0] * days // 10, _FEWEST_MATCHES, _MOST_MATCHES)
        rungs = np.arange(1 + int(np.log(most / _FEWEST_MATCHES) / np.log(_RUNG)))
        self._counts = np.round(_FEWEST_MATCHES * _RUNG**rungs).astype(np.int64)
        self._proposals = list(propose(pooled))
        ranked = [self._ranked(pooled, proposal) for proposal in self._proposals]
        self._places, self._scores = (np.concatenate(part) for part in zip(*ranked, strict=True))
        self._added = self._added_by_each_rung()
        self._unsigned = abs(self._added)
        self.prior = self._prior()

    def sums(self, values: Floats) -> Floats:
        return self._up_to_each_rung(self._added @ values)

    def exposures(self, known: Floats, kernels: Floats) -> Floats:
        # A hypothesis's events lie days apart, so their overlap is left out.
        return self._up_to_each_rung(self._unsigned @ ahead(known, kernels**2))

    def events(self, at: int) -> Floats:
        row, rung = divmod(at, len(self._counts))
        found, best = np.zeros(self._shape), slice(self._counts[rung])
        found.flat[self._places[row, best]] = np.sign(self._scores[row, best])
        return found

    def precursor(self, at: int, response: Floats) -> Precursor:
        row, rung = divmod(at, len(self._counts))
        proposal = self._proposals[row // len(_READINGS)]
        by_shape, sign = _READINGS[row % len(_READINGS)]
        scores, count = np.abs(self._scores[row]), self._counts[rung]
        # A new match's strength fades across the edge of the rung, rather than stopping at it.
        low, high = scores[int(1.3 * count)], scores[int(0.7 * count)]
        return Precursor(
            width=proposal.width,
            shapelet=proposal.shapelet * np.float32(sign or 1),
            noise=proposal.noise,
            by_shape=by_shape,
            two_sided=not sign,
            low=float(low),
            high=float(max(high, low + 1e-3)),
            apart=EVENT_DAYS * self._per_day // proposal.width,
            response=response,
        )

    def _ranked(self, pooled: Pooled, proposal: Proposal) -> tuple[Integers, Floats]:
        """For each reading, the candidate-days of its best matches and their signed scores."""
        scores = match_scores(pooled, proposal.width, proposal.shapelet, proposal.noise)
        by_day = _by_day(scores, self._per_day // proposal.width, self._shape[1])
        up, down = np.maximum(by_day.max(axis=0), 0), np.maximum(-by_day.min(axis=0), 0)
        both = _peaks(np.maximum(up, down)) * np.where(up >= down, 1, -1).astype(np.float32)
        peaks = np.stack([_peaks(up), _peaks(down), both], axis=1).reshape(len(_READINGS), -1)
        places = np.argsort(-np.abs(peaks), axis=1)[:, : 2 * self._counts[-1] + 1].copy()
        return places, np.take_along_axis(peaks, places, axis=1)

    def _added_by_each_rung(self) -> csr_array:
        rows, most = len(self._places), self._counts[-1]
        edges = np.r_[0, (most * np.arange(rows)[:, None] + self._counts).ravel()]
        signs = np.sign(self._scores[:, :most]).ravel()
        size = len(edges) - 1, self._shape[0] * self._shape[1]
        return csr_array((signs, self._places[:, :most].ravel(), edges), size)

    def _up_to_each_rung(self, added: Floats) -> Floats:
        totals = added.reshape(len(self._places), len(self._counts), -1)
        for rung in range(1, len(self._counts)):
            totals[:, rung] += totals[:, rung - 1]
        return totals.reshape(len(added), -1)

    def _prior(self) -> Floats:
        """Matches that stand clear of the next best are likelier to be a pattern than noise."""
        scores = np.abs(self._scores) + 1e-3
        inside = scores.cumsum(axis=1)[:, self._counts - 1] / self._counts
        clear = np.log(inside / scores[:, 2 * self._counts]).reshape(len(self._proposals), 2, 3, -1)
        clear -= np.median(clear, axis=(0, 2), keepdims=True)
        clear /= 1.48 * np.median(np.abs(clear), axis=(0, 2), keepdims=True) + 1e-6
        # The few motifs together are as likely as the many plain shapes.
        motif = np.array([proposal.motif for proposal in self._proposals], np.int64)
        prior = np.exp(np.clip(clear, -1, 4)) / np.bincount(motif)[motif, None, None, None]
        return np.asarray(prior.ravel() / prior.sum())


class Levels:
    """For each feature: every day is an event, as strong as the feature is high or low."""

    def __init__(self, pooled: Pooled, days: int) -> None:
        width = max(pooled.panel.per_day // 4, 1)
        points, per_day = pooled.at(width)[0], pooled.panel.per_day // width
        noise, shapelets = noise_of(points), np.eye(points.shape[1], dtype=np.float32)[..., None]
        self._per_day = per_day
        self._precursors = [
            Precursor(width, shapelet, noise, False, True, 0.0, 3.0, 0, np.zeros(1))
            for shapelet in shapelets
        ]
        found = np.stack([events(pooled, precursor) for precursor in self._precursors])
        self._events = _by_day(found, per_day, days).mean(axis=0)
        self.prior = np.full(len(shapelets), 1 / len(shapelets))

    def sums(self, values: Floats) -> Floats:
        return np.asarray(self._events.reshape(len(self._events), -1) @ values)

    def exposures(self, known: Floats, kernels: Floats) -> Floats:
        foretold = behind(np.concatenate(self._events), kernels)
        squares = foretold.reshape(len(self._events), known.size, -1) ** 2
        return np.asarray(known.ravel().astype(np.float32) @ squares)

    def events(self, at: int) -> Floats:
        return np.asarray(self._events[at])

    def precursor(self, at: int, response: Floats) -> Precursor:
        return replace(self._precursors[at], response=response / self._per_day)


def _by_day(values: Floats, per_day: int, days: int) -> Floats:
    """The last axis as days, with the points of a day along a new first axis."""
    grid = np.zeros((per_day, *values.shape[:-1], days), np.float32)
    for offset in range(per_day):
        part = values[..., offset::per_day][..., :days]
        grid[offset, ..., : part.shape[-1]] = part
    return grid


def _peaks(best: Floats) -> Floats:
    """Each day's score, or 0 if a day of the same event has a higher one."""
    peaks = best.copy()
    for apart in range(1, EVENT_DAYS + 1):
        peaks[..., apart:] *= best[..., apart:] > best[..., :-apart]
        peaks[..., :-apart] *= best[..., :-apart] >= best[..., apart:]
    return peaks

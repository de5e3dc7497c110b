"""Choosing precursors: a sum of a few effects, each a Bayesian average over many hypotheses.

A hypothesis says that a proposal's n best matches are followed by a move, so many days later.
Each effect weighs all hypotheses, and that there is no effect, by how well they explain what the
other effects leave. With no signal, nearly all the weight stays on no effect.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from pollwatch.models.panel import Floats
from pollwatch.models.precursors import Pooled, Precursor, match_scores
from pollwatch.models.proposals import Proposal, daily_peaks, propose

_EFFECTS = 6
_KEPT = 12  # Hypotheses in one effect.
_PRIOR_ODDS = 0.2  # That an effect exists.
_PRIOR_SIZE = 1.5  # The spread of an effect, in spreads of the change.
_FEWEST_MATCHES = 4


@dataclass(frozen=True)
class _Reading:
    """One way to read a proposal's matches."""

    proposal: Proposal
    by_shape: bool
    sign: int  # 1 for the shapelet, -1 for it upside down, 0 for both.


class PrecursorSearch:
    """Finds every proposal's matches once. `fit` then costs little, for any set of labels."""

    def __init__(self, pooled: Pooled, horizon_days: int, memory_days: int) -> None:
        self._readings: list[_Reading] = []
        self._shape = len(pooled.panel.values), -(-len(pooled.panel.silent) // pooled.panel.per_day)
        most = max(self._shape[0] * self._shape[1] // 10, _FEWEST_MATCHES + 1)
        rungs = np.arange(1 + int(np.log(most / _FEWEST_MATCHES) / np.log(1.4)))
        self._counts = np.round(_FEWEST_MATCHES * 1.4**rungs).astype(np.int64)
        found = [self._best_matches(pooled, proposal) for proposal in propose(pooled)]
        self._places, self._scores = (np.concatenate(part) for part in zip(*found, strict=True))
        self._events = self._event_matrix()
        self._curves = _response_curves(horizon_days, memory_days)
        # A match falls half a day before the forecast of its own day in a race by the hour, and
        # a whole day before the next in a race by the day.
        daily = pooled.panel.per_day == 1
        self._kernels = self._curves[:, :-1] * np.r_[1 if daily else 0.5, np.ones(memory_days - 1)]
        self._delay = int(daily)
        motif = np.array([reading.proposal.motif for reading in self._readings])
        prior = np.where(motif, 0.5 / max(motif.sum(), 1), 0.5 / max((~motif).sum(), 1))
        self._log_prior = np.log(_PRIOR_ODDS * prior / prior.sum() / len(rungs) / len(self._curves))

    def fit(self, changes: Floats) -> list[Precursor]:
        """From the changes to explain, by candidate and day, with NaN where there is none."""
        known = ~np.isnan(changes)
        spread = float(np.sqrt(np.mean(changes[known] ** 2))) if known.any() else 0.0
        if not spread:
            return []
        changes = np.pad(
            changes, ((0, 0), (0, self._shape[1] - changes.shape[1])), constant_values=np.nan
        )
        known = ~np.isnan(changes)
        left = np.clip(np.nan_to_num(changes) / spread, -3, 3)
        exposure = self._ahead(known.astype(np.float64), self._kernels**2)
        exposures = self._totals(abs(self._events), exposure)
        effects: list[tuple[dict[tuple[int, int], Floats], Floats]] = []
        for _ in range(_EFFECTS):
            chosen = self._one_effect(left, exposure, exposures)
            if not chosen:
                break
            effects.append((chosen, self._foretold(chosen) * known))
            left = left - effects[-1][1]
        for _ in range(1 if len(effects) > 1 else 0):
            for at, (_, foretold) in enumerate(effects):
                chosen = self._one_effect(left + foretold, exposure, exposures)
                effects[at] = chosen, self._foretold(chosen) * known
                left = left + foretold - effects[at][1]
        return [
            self._precursor(*key, spread * sizes)
            for chosen, _ in effects
            for key, sizes in chosen.items()
        ]

    def _best_matches(self, pooled: Pooled, proposal: Proposal) -> tuple[Floats, Floats]:
        """For each reading, the candidate-days of its best matches and their signed scores."""
        scores = match_scores(pooled, proposal.width, proposal.shapelet, proposal.noise)
        per_day = pooled.panel.per_day // proposal.width
        up, down = (
            _padded(daily_peaks(side, per_day), self._shape[1]) for side in (scores, -scores)
        )
        both = daily_peaks(np.maximum(up, down), 1) * np.where(up >= down, 1, -1)
        peaks = np.stack([up, down, both], axis=1).reshape(6, -1)
        self._readings += [
            _Reading(proposal, by, sign) for by in (False, True) for sign in (1, -1, 0)
        ]
        places = np.argsort(-np.abs(peaks), axis=1)[:, : int(1.4 * self._counts[-1]) + 1]
        return places, np.take_along_axis(peaks, places, axis=1)

    def _event_matrix(self) -> csr_array:
        """A row for each reading and rung, holding the matches that the rung adds."""
        readings, most = len(self._places), self._counts[-1]
        edges = np.r_[0, (most * np.arange(readings)[:, None] + self._counts).ravel()]
        signs = np.sign(self._scores[:, :most]).ravel().astype(np.float32)
        size = len(edges) - 1, self._shape[0] * self._shape[1]
        return csr_array((signs, self._places[:, :most].ravel(), edges), size)

    def _ahead(self, values: Floats, kernels: Floats) -> Floats:
        """For a match on each candidate-day, the later values summed under each kernel."""
        padded = np.pad(values[:, self._delay :], ((0, 0), (0, kernels.shape[1] - 1 + self._delay)))
        later = sliding_window_view(padded, kernels.shape[1], axis=1)
        return np.asarray(later.reshape(-1, kernels.shape[1]) @ kernels.T, np.float32)

    def _totals(self, events: csr_array, values: Floats) -> Floats:
        """Sums over each hypothesis's matches, by reading, rung and delay."""
        return (events @ values).reshape(len(self._readings), len(self._counts), -1).cumsum(axis=1)

    def _one_effect(
        self, left: Floats, exposure: Floats, exposures: Floats
    ) -> dict[tuple[int, int], Floats]:
        """The likeliest readings and rungs, each with its expected size at every delay."""
        outcome = self._ahead(left, self._kernels)
        # Measured on the sums themselves, so that it allows for the overlap of nearby days.
        variance = (outcome**2).sum(axis=0) / np.maximum(exposure.sum(axis=0), 1e-9) + 1e-6
        sums = self._totals(self._events, outcome)
        precision = exposures + variance / _PRIOR_SIZE**2
        sizes = sums / precision
        evidence = 0.5 * (
            1.0 * sums * sizes / variance - np.log(precision * _PRIOR_SIZE**2 / variance)
        )
        evidence += self._log_prior[:, None, None].astype(np.float32)
        top = max(float(evidence.max()), 0.0)
        odds = np.exp(evidence - top)
        chances = odds / (odds.sum() + np.exp(-top))
        by_rung = chances.sum(axis=2)
        if by_rung.sum() < 0.5:
            return {}
        best = np.argpartition(-by_rung.ravel(), _KEPT)[:_KEPT]
        best = np.sort(best[by_rung.ravel()[best] > 0.02 * by_rung.max()])
        # The hypotheses that are dropped are mostly variants of those that are kept.
        scale = (by_rung.sum() / by_rung.ravel()[best].sum()) ** 0.7
        keys = (divmod(int(at), len(self._counts)) for at in best)
        return {key: scale * chances[key] * sizes[key] for key in keys}

    def _foretold(self, chosen: dict[tuple[int, int], Floats]) -> Floats:
        days, reach = self._shape[1], self._kernels.shape[1]
        foretold = np.zeros((self._shape[0], days + reach + 1))
        for (reading, rung), sizes in chosen.items():
            count = self._counts[rung]
            candidate, day = np.divmod(self._places[reading, :count, None], days)
            added = np.sign(self._scores[reading, :count, None]) * (sizes @ self._kernels)
            np.add.at(foretold, (candidate, day + self._delay + np.arange(reach)), added)
        return foretold[:, :days]

    def _precursor(self, at: int, rung: int, sizes: Floats) -> Precursor:
        reading, scores, count = self._readings[at], np.abs(self._scores[at]), self._counts[rung]
        low = float(scores[min(int(1.3 * count), len(scores) - 1)])
        return Precursor(
            width=reading.proposal.width,
            shapelet=reading.proposal.shapelet * np.float32(reading.sign or 1),
            noise=reading.proposal.noise,
            by_shape=reading.by_shape,
            two_sided=not reading.sign,
            low=low,
            high=max(float(scores[int(0.7 * count)]), low + 1e-3),
            response=sizes @ self._curves,
        )


def _padded(peaks: Floats, days: int) -> Floats:
    return np.pad(peaks, ((0, 0), (0, 0), (0, days - peaks.shape[2])))


def _response_curves(horizon_days: int, memory_days: int) -> Floats:
    """Humps by age in days. A move shows in every horizon that spans it, hence their width."""
    ages, spread = np.arange(memory_days + 1), 1 + 0.4 * horizon_days
    delays = np.arange(-2, max(memory_days - spread, 1), spread / 2)
    curves = np.exp(-0.5 * ((ages - delays[:, None]) / spread) ** 2)
    curves[:, -1] = 0
    return curves

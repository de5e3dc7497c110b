"""Choosing precursors: a sum of a few effects, each a Bayesian average over many hypotheses.

An effect weighs every hypothesis at every delay, and that there is no effect at all, by how well
each explains the changes that the other effects leave.
"""

from dataclasses import dataclass

import numpy as np

from pollwatch.models.hypotheses import BestMatches, Hypotheses, Levels, ahead, behind
from pollwatch.models.panel import Floats
from pollwatch.models.precursors import Pooled, Precursor

_EFFECTS = 6
_KEPT = 12  # Hypotheses in one effect.
_PRIOR_SIZE = 1.5  # The spread of an effect's size, in spreads of the change.
_LEVELS_PRIOR = 0.1
# The noise is measured on changes that still hold the effects, which overstates it.
_SHARPNESS = 1.3

Effect = dict[int, Floats]  # The likeliest hypotheses, each with its expected size at every delay.


@dataclass(frozen=True)
class _Exposed:
    """How much of the known days each hypothesis, and an event on any day, could explain."""

    hypotheses: Floats
    any_day: Floats


class PrecursorSearch:
    """Finds every hypothesis's events once. `fit` then costs little, for any set of labels."""

    def __init__(self, pooled: Pooled, days: int, horizon_days: int, memory_days: int) -> None:
        self._matches, self._levels = BestMatches(pooled, days), Levels(pooled, days)
        prior = np.r_[(1 - _LEVELS_PRIOR) * self._matches.prior, _LEVELS_PRIOR * self._levels.prior]
        self._curves = _response_curves(horizon_days, memory_days)
        # An effect is as likely as none, whose odds are 1.
        self._log_prior = np.log(prior / len(self._curves)).astype(np.float32)[:, None]
        # By the hour, half of a day's events come before its forecast at noon. By the day, they
        # are first seen at the next midnight.
        daily = pooled.panel.per_day == 1
        self._kernels = np.pad(self._curves, ((0, 0), (int(daily), 0)))
        self._kernels[:, 0] /= 2

    def fit(self, changes: Floats) -> list[Precursor]:
        """From the changes to explain, by candidate and day, with NaN where there is none."""
        known, changes = 1.0 - np.isnan(changes), np.nan_to_num(changes)
        if not changes.any():
            return []
        spread = np.sqrt((changes**2).sum() / known.sum())
        exposed = _Exposed(
            np.concatenate(
                [h.exposures(known, self._kernels) for h in (self._matches, self._levels)]
            ),
            ahead(known, self._kernels**2).sum(axis=0),
        )
        left = np.clip(changes / spread, -3, 3)  # So that one huge move proves nothing alone.
        effects: list[Effect] = []
        while len(effects) < _EFFECTS and (effect := self._one_effect(left, exposed)):
            effects.append(effect)
            left = left - known * self._foretold(effect)
        # The first effects were chosen with the later ones still in the noise.
        for at, effect in enumerate(effects if len(effects) > 1 else []):
            left = left + known * self._foretold(effect)
            effects[at] = self._one_effect(left, exposed)
            left = left - known * self._foretold(effects[at])
        return [
            family.precursor(place, spread * sizes @ self._curves)
            for effect in effects
            for at, sizes in effect.items()
            for family, place in [self._find(at)]
        ]

    def _one_effect(self, left: Floats, exposed: _Exposed) -> Effect:
        outcomes = ahead(left, self._kernels)
        # Measured on the sums themselves, so that it allows for the overlap of nearby days.
        variance = (outcomes**2).sum(axis=0) / np.maximum(exposed.any_day, 1e-9) + 1e-6
        sums = np.concatenate([self._matches.sums(outcomes), self._levels.sums(outcomes)])
        ridge = variance / _PRIOR_SIZE**2
        precision = exposed.hypotheses + ridge
        sizes = sums / precision
        evidence = sums * sizes * (_SHARPNESS / 2 / variance) - np.log(precision / ridge) / 2
        evidence += self._log_prior
        top = max(float(evidence.max()), 0.0)
        odds = np.exp(np.maximum(evidence - top, -60))
        total = float(odds.sum() + np.exp(-top))
        chances = odds @ np.full(len(self._curves), 1 / total, np.float32)
        if chances.sum() < 0.5:
            return {}
        best = np.argsort(-chances)[:_KEPT]
        best = best[chances[best] > 0.02 * chances.max()]
        # The hypotheses that are dropped are mostly variants of those that are kept.
        scale = (chances.sum() / chances[best].sum()) ** 0.7 / total
        return {at: scale * odds[at] * sizes[at] for at in best.tolist()}

    def _foretold(self, effect: Effect) -> Floats | float:
        return sum(
            behind(family.events(place), (sizes @ self._kernels)[None])[..., 0]
            for at, sizes in effect.items()
            for family, place in [self._find(at)]
        )

    def _find(self, at: int) -> tuple[Hypotheses, int]:
        matches = len(self._matches.prior)
        return (self._matches, at) if at < matches else (self._levels, at - matches)


def _response_curves(horizon_days: int, memory_days: int) -> Floats:
    """Humps by age in days. A move shows in every horizon that spans it, hence their width."""
    ages, spread = np.arange(memory_days + 1), 1 + 0.28 * horizon_days
    delays = np.arange(-2, max(memory_days - spread, 1), spread / 2)
    curves = np.exp(-0.5 * ((ages - delays[:, None]) / spread) ** 2)
    curves[:, -1] = 0
    return curves

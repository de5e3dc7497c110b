"""A shapelet model for each feature, joined by weights learned out of fold."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray

from pollwatch.models.descent import train
from pollwatch.models.ensemble_model import EnsembleModel, checked_offset, evidence, votes
from pollwatch.models.estimator import ShapeletEstimator
from pollwatch.models.folds import Fold, make_blocks, make_folds
from pollwatch.models.layout import Floats, Integers
from pollwatch.models.recipe import make_recipe
from pollwatch.models.shapelet_model import ShapeletModel, rest_logits
from pollwatch.models.stacking import Rows, stack


@dataclass(repr=False, eq=False, kw_only=True)
class WeightedShapeletEnsemble(ShapeletEstimator):
    """Learn shapelets for each feature, and weigh the features by what they predict out of fold.

    X is (series, feature, time), with NaN in gaps. Where no feature helps, the weights are zero
    and the forecast is the `offset`, or the class frequencies. See docs/shapelets.md.

    >>> X = np.random.default_rng(0).normal(size=(60, 3, 40))
    >>> y = np.arange(60) % 2
    >>> X[y == 1, 2, 10:20] += 3
    >>> int(WeightedShapeletEnsemble(random_state=0).fit(X, y).weights_.argmax())
    2
    """

    l2: float = 0.01  # One feature is seldom the whole story, so its model is held back more.
    voting: str = "weighted"
    folds: Any = 5
    n_jobs: int | None = -1

    _axes = ("series", "feature", "time")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        folds: Any = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Fit. `folds` overrides the constructor's; `offset` holds (series, class) logits."""
        if self.voting not in ("weighted", "majority"):
            raise ValueError(f'voting is {self.voting!r}, but must be "weighted" or "majority".')
        series, labels, weights = self._training_data(X, y, sample_weight)
        rows, features, _ = series.shape
        frequencies = np.maximum(np.bincount(labels, weights) / weights.sum(), 1e-12)
        base = (
            np.tile(frequencies, (rows, 1))
            if offset is None
            else checked_offset(offset, rows, len(frequencies))
        )
        folds = make_folds(self.folds if folds is None else folds, series, labels, weights)
        members, logits = self._train(series, labels, weights, base, folds)

        blocks = make_blocks(folds, rows)
        tested, majority = blocks >= 0, self.voting == "majority"
        said = (votes if majority else evidence)(logits[tested], base[tested])
        self.oof_proba_ = np.full(base.shape, np.nan)
        if majority:
            self.weights_, self.oof_proba_[tested] = (
                np.full(features, 1 / features),
                said.mean(axis=1),
            )
        else:
            held_out = Rows(said, np.log(base[tested]), labels[tested], weights[tested])
            self.weights_, self.oof_proba_[tested] = stack(held_out, blocks[tested])
        self.shapelets_ = [member.shapelets for member in members]
        self.model_ = EnsembleModel(
            members,
            self.weights_,
            frequencies,
            self.classes_.tolist(),
            majority,
            offset is not None,
        )
        return self

    def predict_proba(self, X: ArrayLike, offset: ArrayLike | None = None) -> Floats:
        series = self._series(X)
        return self.model_.predict_proba(series, offset)

    def predict(self, X: ArrayLike, offset: ArrayLike | None = None) -> NDArray[Any]:
        best = self.predict_proba(X, offset).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def contributions(self, X: ArrayLike, offset: ArrayLike | None = None) -> Floats:
        """What each feature adds to each class's logit (or vote), as (series, feature, class)."""
        series = self._series(X)
        return self.model_.contributions(series, offset)

    def locate(self, X: ArrayLike) -> Integers:
        """Where each best match starts, as (series, feature, shapelet); -1 if there is none."""
        series = self._series(X)
        return self.model_.locate(series)

    def _train(
        self, series: Floats, labels: Integers, weights: Floats, base: Floats, folds: list[Fold]
    ) -> tuple[list[ShapeletModel], Floats]:
        """Each feature's model of all rows, and (series, feature, output) logits out of fold."""
        rows, features, _ = series.shape
        recipe, seed, offsets = (
            make_recipe(self, series, base.shape[1]),
            self._seed(),
            rest_logits(base),
        )
        parts = [(np.flatnonzero(weights), np.empty(0, np.int64)), *folds]

        def run(job: tuple[int, int]) -> tuple[ShapeletModel, Floats]:
            (seen, held), feature = parts[job[0]], job[1]
            rng = np.random.default_rng([seed, *job])
            model = train(
                series[seen, feature], labels[seen], weights[seen], offsets[seen], recipe, rng
            )
            return model, model.logits(series[held, feature])

        jobs = list(np.ndindex(len(parts), features))
        members, logits = [], np.zeros((rows, features, offsets.shape[1]))
        with ThreadPoolExecutor(effective_n_jobs(self.n_jobs)) as pool:
            for (part, feature), (model, found) in zip(jobs, pool.map(run, jobs), strict=True):
                logits[parts[part][1], feature] += found
                if part == 0:
                    members.append(model)
        tests = np.bincount(np.concatenate([test for _, test in folds]), minlength=rows)
        return members, logits / np.maximum(tests, 1)[:, None, None]

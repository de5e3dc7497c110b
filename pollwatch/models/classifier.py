"""Learned time-series shapelets (LTS) as a scikit-learn classifier and transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from pollwatch.models.descent import train
from pollwatch.models.estimator import ShapeletEstimator
from pollwatch.models.layout import Floats, Integers
from pollwatch.models.recipe import make_recipe
from pollwatch.models.shapelet_model import rest_logits, rest_probabilities


class ShapeletClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ShapeletEstimator):  # type: ignore[misc]
    """Learn short patterns, and a linear model on each series' distances to them.

    X is (series, time), with NaN in gaps. Options left at None adapt to the data; all are
    described in docs/shapelets.md.

    >>> X = np.random.default_rng(0).normal(size=(40, 60))
    >>> y = np.arange(40) % 2
    >>> X[y == 1, 20:30] += 3
    >>> ShapeletClassifier(random_state=0).fit(X, y).predict(X[:4])
    array([0, 1, 0, 1])
    """

    _axes = ("series", "time")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        series, labels, weights = _distinct(*self._training_data(X, y, sample_weight))
        classes = len(self.classes_)
        recipe = make_recipe(self, series, classes)
        base = rest_logits(np.bincount(labels, weights, classes) / weights.sum())
        offsets = np.tile(base, (len(series), 1))
        model = train(series, labels, weights, offsets, recipe, np.random.default_rng(self._seed()))
        self.model_ = model
        self._base = base
        self.shapelets_ = model.shapelets
        self.coef_ = model.coef
        self.intercept_ = base + model.intercept - model.coef @ model.centre
        self._n_features_out = len(model.centre)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each class's logit against the rest; with two classes, only the second's."""
        logits = self._logits(X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def predict_proba(self, X: ArrayLike) -> Floats:
        return rest_probabilities(self._logits(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        logits = self._logits(X)
        best = (logits[:, 0] > 0).astype(int) if logits.shape[1] == 1 else logits.argmax(axis=1)
        return np.asarray(self.classes_[best])

    def transform(self, X: ArrayLike) -> Floats:
        """The soft-minimum distance to each shapelet; with `use_position`, the positions follow."""
        series = self._series(X)
        return self.model_.inputs(series)

    def locate(self, X: ArrayLike) -> Integers:
        """Where each shapelet's best match starts, as (series, shapelet); -1 if there is none."""
        series = self._series(X)
        return self.model_.locate(series)

    def _logits(self, X: ArrayLike) -> Floats:
        series = self._series(X)
        return np.asarray(self._base + self.model_.logits(series))


def _distinct(series: Floats, labels: Integers, weights: Floats) -> tuple[Floats, Integers, Floats]:
    """Sort and merge the rows, so that their order is nothing and a weight of 2 is a row twice."""
    rows = np.ascontiguousarray(np.column_stack([series, labels.astype(series.dtype)]))
    keys = rows.view(f"V{rows.strides[0]}").ravel()
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(merged, weights).astype(np.float64)
    kept = first[weights > 0]
    return series[kept], labels[kept], weights[weights > 0]

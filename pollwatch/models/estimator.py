"""What the two shapelet estimators share: their training options and their checks of the data."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from pollwatch.models.layout import Floats, Integers

CHECKS = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan", "allow_nd": True}


@dataclass(repr=False, eq=False)
class ShapeletEstimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    shapelet_lengths: Sequence[int] | None = None
    shapelets_per_length: int | None = None
    epochs: int | None = None
    _: KW_ONLY
    max_steps: int | None = None
    batch_size: int | None = None
    optimizer: str = "adam"
    learning_rate: float | None = None
    l2: float = 3e-4
    alpha: float = -30.0
    use_position: bool = False
    random_state: Any = None

    _axes: ClassVar[Sequence[str]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = len(self._axes) == 2
        tags.input_tags.three_d_array = len(self._axes) == 3
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _training_data(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Integers, Floats]:
        """The series, the labels as indices into `classes_`, and the weights."""
        # A failed refit must not pair old shapelets with new classes.
        self.__dict__.pop("model_", None)
        series, y = validate_data(self, X, y, **CHECKS)
        self._check_axes(series)
        check_classification_targets(y)
        weights = _check_sample_weight(
            sample_weight, series, dtype=np.float64, ensure_non_negative=True
        )
        self.classes_, labels = np.unique(y, return_inverse=True)
        present = self.classes_[np.bincount(labels, weights) > 0]
        if len(present) < 2:
            raise ValueError(
                f"y has only one class ({present[0]}) among the series with weight. "
                "Give series of at least two classes."
            )
        if np.isnan(series).all():
            raise ValueError("X is all gaps (NaN). Give series with values.")
        return series, labels, weights

    def _series(self, X: ArrayLike) -> Floats:
        # scikit-learn's checks take far longer than scoring a window, so a plain array skips them.
        if (
            type(X) is np.ndarray
            and X.dtype in CHECKS["dtype"]  # type: ignore[operator]
            and X.ndim == len(self._axes)
            and hasattr(self, "model_")
            and not hasattr(self, "feature_names_in_")
            and X.shape[1] == self.n_features_in_
            and X.size
            and not np.isinf(X).any()
        ):
            return X
        check_is_fitted(self)
        series: Floats = validate_data(self, X, reset=False, **CHECKS)
        self._check_axes(series)
        return series

    def _check_axes(self, series: Floats) -> None:
        if series.ndim != len(self._axes) or not series.size:
            raise ValueError(
                f"X has shape {series.shape}, but {type(self).__name__} takes "
                f"({', '.join(self._axes)}). ShapeletClassifier is for one feature, and "
                "WeightedShapeletEnsemble for several."
            )

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

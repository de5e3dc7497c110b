"""The folds on which the ensemble's weights are learned."""

from numbers import Integral
from typing import Any

import numpy as np

from pollwatch.models.layout import Floats, Integers

Fold = tuple[Integers, Integers]


def make_folds(folds: Any, series: Floats, labels: Integers, weights: Floats) -> list[Fold]:
    """(train, test) rows with weight, from a number of folds, a splitter, or such pairs."""
    if isinstance(folds, Integral):
        folds = _in_runs(int(folds), labels, weights)
    elif hasattr(folds, "get_n_splits"):
        folds = folds.split(series, labels)
    elif isinstance(folds, str) or not hasattr(folds, "__iter__"):
        raise ValueError("folds must be a number, a splitter, or (train, test) pairs of rows.")
    checked = [_checked(number, fold, weights) for number, fold in enumerate(folds)]
    usable = [(train, test) for train, test in checked if len(train) and len(test)]
    if not usable:
        raise ValueError(
            "No fold has both training and test series. Give more series or other folds."
        )
    return usable


def make_blocks(folds: list[Fold], rows: int) -> Integers:
    """Each tested row's block, else -1. Blocks are the folds, unless those are too few or many."""
    blocks = np.full(rows, -1)
    for number, (_, test) in enumerate(folds):
        blocks[test] = number
    if not 3 <= len(np.unique(blocks[blocks >= 0])) <= 10:
        tested = np.argsort(blocks, kind="stable")[(blocks < 0).sum() :]
        blocks[tested] = np.arange(len(tested)) * 5 // len(tested)
    return blocks


def _in_runs(count: int, labels: Integers, weights: Floats) -> list[Fold]:
    """Cut each class into runs in row order, since neighbouring rows may be overlapping windows."""
    if count < 2:
        raise ValueError(f"folds is {count}, but must be at least 2.")
    fold = np.full(len(labels), -1)
    dealt = 0
    for label in np.unique(labels):
        rows = np.flatnonzero((labels == label) & (weights > 0))
        fold[rows] = np.sort((dealt + np.arange(len(rows))) % count)
        dealt += len(rows)
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in range(count)]


def _checked(number: int, fold: Any, weights: Floats) -> Fold:
    train, test = (np.asarray(rows) for rows in fold)
    for rows in (train, test):
        if rows.size and not (
            rows.ndim == 1
            and rows.dtype.kind in "iu"
            and 0 <= rows.min() <= rows.max() < len(weights)
        ):
            raise ValueError(f"Fold {number} must hold row numbers from 0 to {len(weights) - 1}.")
    train, test = train.astype(np.int64), test.astype(np.int64)
    if np.isin(test, train).any():
        raise ValueError(f"Fold {number} tests series that it trains on. Keep the two apart.")
    return train[weights[train] > 0], test[weights[test] > 0]

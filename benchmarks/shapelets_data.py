"""Simulated series for the shapelet benchmarks and tests: noise, and a bump at a random time."""

import numpy as np


def bumps(series, points, classes=2, height=2.0, seed=0):
    """(X, y), where the bump runs from a dip in the first class to a peak in the last."""
    X, y = features_with_bumps(series, 1, points, [0], classes, height, seed)
    return X[:, 0], y


def features_with_bumps(series, features, points, telling, classes=2, height=2.0, seed=0):
    """(X, y) with several features, of which only those in `telling` have the bump."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(series, features, points)), rng.permutation(series) % classes
    width = max(points // 7, 5)
    bump = height * np.linspace(-1, 1, classes)[y, None] * np.hanning(width)
    for feature in telling:
        starts = rng.integers(points - width + 1, size=(series, 1))
        X[np.arange(series)[:, None], feature, starts + np.arange(width)] += bump
    return X, y

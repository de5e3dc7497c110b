"""The peers of `benchmarks.polls`, run in their own environment. Prints the seconds taken."""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold
from statsmodels.tsa.statespace.structural import UnobservedComponents

CELLS = [(0.4, 0.075), (0.9, 0.2)]


def cells(candidates):
    """Cells of the published search. Returns how many were done."""
    for alpha, lambda_ in CELLS:
        for day, share, size, grade in candidates:
            weight = alpha * np.sqrt(size) + (1 - alpha) * np.exp(-lambda_ * grade)
            for depth in range(1, 6):
                for kept, held in KFold(5).split(day):
                    forest = RandomForestRegressor(100, max_depth=depth, random_state=0)
                    forest.fit(day[kept, None], share[kept], weight[kept])
                    misses = forest.predict(day[held, None]) - share[held]
                    np.average(misses**2, weights=weight[held])
    return len(CELLS)


def smooth(candidates):
    """A local level on daily means, with its variances fitted."""
    for day, share, _, _ in candidates:
        daily = pd.Series(share).groupby(day.astype(int)).mean()
        daily = daily.reindex(range(daily.index[0], daily.index[-1] + 1))
        UnobservedComponents(daily.to_numpy(), "local level").fit(disp=False)
    return 1


if __name__ == "__main__":
    task, candidates = (
        {"cells": cells, "smooth": smooth}[sys.argv[1]],
        list(np.load(sys.argv[2]).values()),
    )
    if task is smooth:
        smooth(candidates)
    start = time.perf_counter()
    done = task(candidates)
    print((time.perf_counter() - start) / done)

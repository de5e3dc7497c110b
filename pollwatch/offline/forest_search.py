"""The published grid search for the forest's α and λ."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from pollwatch.models.forest import ALPHAS, LAMBDAS, Weighting, cost
from pollwatch.offline.poll_tables import by_candidate
from pollwatch.progress import progress

_RESEEDS = 5


@dataclass(frozen=True)
class Search:
    costs: dict[Weighting, float]
    best: Weighting
    chance: float  # The standard deviation of the best cell's cost when only the trees change.


def search(polls: pl.DataFrame, threads: int | None = None) -> Search:
    candidates = [series for _, _, series in by_candidate(polls)]
    cells = [Weighting(alpha, lambda_) for alpha in ALPHAS for lambda_ in LAMBDAS]
    costs = {}
    with (
        progress("Searching α and λ", len(cells)) as advance,
        ThreadPoolExecutor(threads or os.cpu_count()) as pool,
    ):
        for cell, value in zip(cells, pool.map(partial(cost, candidates), cells), strict=True):
            costs[cell] = value
            advance(1)
    best = min(cells, key=lambda cell: round(costs[cell], 9))
    reseeded = [cost(candidates, best, seed) for seed in range(_RESEEDS)]
    return Search(costs, best, float(np.std(reseeded, ddof=1)))

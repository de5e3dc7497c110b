"""The peers' side of `benchmarks.shapelets`, run in their own environment on one core.

Usage: python -m benchmarks.shapelets_peers PEER CASES.npz. Prints a JSON list, by case.
"""

import json
import os
import sys
import time
import warnings
from functools import partial

import numpy as np

from benchmarks.harness import time_call

LENGTHS, PER_LENGTH = (12, 24, 36), 4
EPOCHS = 20  # Where accuracy is compared: pyts needs most of a minute for many more.


def cpu(function, repeats=3):
    return time_call(function, repeats).cpu_seconds


def prediction_costs(model, X, repeats=2):
    rows = {"one": X[:1], "many": X[:1000]}
    return {name: cpu(partial(model.predict_proba, rows[name]), repeats) for name in rows}


def tslearn(X, y, test_X, test_y):
    os.environ.setdefault("KERAS_BACKEND", "jax")
    from keras.optimizers import Adam
    from tslearn.shapelets import LearningShapelets

    sizes = dict.fromkeys(LENGTHS, PER_LENGTH)
    model = LearningShapelets(sizes, EPOCHS, 16, optimizer=Adam(0.01), random_state=0)
    accuracy, costs = model.fit(X, y).score(test_X, test_y), []
    # It learns in batches of our size, and is timed at the faster of that and its own default.
    for batch in (16, 256):
        model.set_params(batch_size=batch)
        epoch = cpu(partial(train_on, model, X, y, 10), 2) / 10
        costs.append({"epoch": epoch} | prediction_costs(model, test_X))
    best = {name: min(cost[name] for cost in costs) for name in costs[0]}
    return best | {"accuracy": accuracy}


def train_on(model, X, y, epochs):
    """More epochs of a compiled model, without its k-means start."""
    targets = y[:, None].astype(np.float32)
    model.model_.fit(X[..., None], targets, model.batch_size, epochs, verbose=0)


def pyts(X, y, test_X, test_y):
    from pyts.classification import LearningShapelets

    def fit(epochs, rows=None):
        options = {
            "shapelet_scale": len(LENGTHS),
            "tol": 1e-12,
            "max_iter": epochs,
            "random_state": 0,
        }
        return LearningShapelets(PER_LENGTH, LENGTHS[0], **options).fit(X[:rows], y[:rows])

    fit(1, rows=20)
    start = time.process_time()
    fit(1)
    middle = time.process_time()
    model = fit(EPOCHS)
    later_epochs = time.process_time() - middle - (middle - start)
    return {
        "accuracy": model.score(test_X, test_y),
        "epoch": later_epochs / (np.max(model.n_iter_) - 1),
    } | prediction_costs(model, test_X)


def minirocket(X, y, test_X, test_y):
    from aeon.classification.convolution_based import MiniRocketClassifier

    model = MiniRocketClassifier(random_state=0).fit(X[:10], y[:10])
    start = time.process_time()
    model.fit(X, y)
    first = time.process_time() - start
    return {
        "fit": first if first > 1 else cpu(lambda: model.fit(X, y), 2),
        "accuracy": model.score(test_X, test_y),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if hasattr(os, "sched_setaffinity"):  # jax has no setting for its number of threads.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peer = {"tslearn": tslearn, "pyts": pyts, "minirocket": minirocket}[sys.argv[1]]
    with np.load(sys.argv[2]) as cases:
        arrays = [cases[f"arr_{n}"] for n in range(len(cases))]
    print(json.dumps([peer(*arrays[n : n + 4]) for n in range(0, len(arrays), 4)]))

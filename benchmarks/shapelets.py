"""Shapelet training and scoring beside tslearn, pyts and MiniRocket, and the ensemble's scaling.

Times are CPU seconds on one thread, except where a row names its threads. Series are simulated.
"""

import json
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import PEER_PYTHON, Cost, heading, row, time_call, time_process
from benchmarks.shapelets_data import bumps, features_with_bumps
from benchmarks.shapelets_peers import EPOCHS, LENGTHS, PER_LENGTH, cpu, prediction_costs
from pollwatch.models import ShapeletClassifier, WeightedShapeletEnsemble

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
SIZES = [(50, 24), (50, 168), (1000, 24), (1000, 168), (100, 1680)]
LARGE = [(1000, 1680), (10_000, 168)]  # MiniRocket takes long on these: it needs --all.


def case(series, points, tested=1000):
    return *bumps(series, points, height=1.5), *bumps(tested, points, height=1.5, seed=1)


def run_peer(name, cases):
    if not PEER_PYTHON.exists():
        print(f"No peers in {PEER_PYTHON.parents[1]}, so {name} is left out.", file=sys.stderr)
        return [{} for _ in cases]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.npz"
        np.savez(path, *(array for arrays in cases for array in arrays))
        command = PEER_PYTHON, "-m", "benchmarks.shapelets_peers", name, path
        return json.loads(time_process(*command, env=ONE_THREAD).output.splitlines()[-1])


def compare(title, seconds, name, peer, measure, accuracy=None):
    note = "" if accuracy is None else f"accuracy {accuracy:.3f}"
    if peer and note:
        note += f" against {peer['accuracy']:.3f}"
    row(title, Cost(seconds), name, Cost(peer[measure]) if peer else None, note)


def against_lts_peers():
    heading("Learned shapelets: 1,000 series of 168 points, 12 shapelets")
    X, y, test_X, test_y = data = case(1000, 168, tested=3000)
    peers = {name: run_peer(name, [data])[0] for name in ("tslearn", "pyts")}
    model = ShapeletClassifier(LENGTHS, PER_LENGTH, EPOCHS, random_state=0)
    longer = ShapeletClassifier(LENGTHS, PER_LENGTH, 2 * EPOCHS, random_state=0)
    epoch = (cpu(lambda: longer.fit(X, y), 9) - cpu(lambda: model.fit(X, y), 9)) / EPOCHS
    one, many = prediction_costs(model, test_X, 20).values()
    for name, peer in peers.items():
        compare("One epoch", epoch, name, peer, "epoch", model.score(test_X, test_y))
        compare("Predict one series", one, name, peer, "one")
        compare("Predict 1,000 series", many, name, peer, "many")


def against_minirocket(everything):
    heading("A whole fit")
    cases = {size: case(*size) for size in SIZES + LARGE}
    shared = list(cases) if everything else SIZES
    peers = dict(zip(shared, run_peer("minirocket", [cases[s] for s in shared]), strict=True))
    fits = [(size, "defaults", ShapeletClassifier(random_state=0)) for size in cases]
    fits.append(
        (
            (1000, 168),
            "12 shapelets, 200 epochs",
            ShapeletClassifier(LENGTHS, PER_LENGTH, 200, random_state=0),
        )
    )
    for size, options, model in fits:
        X, y, *test = cases[size]
        seconds, title = cpu(partial(model.fit, X, y), 2), f"{size[0]:,} × {size[1]:,}, {options}"
        compare(title, seconds, "MiniRocket", peers.get(size), "fit", model.score(*test))


def ensemble_scaling():
    heading("An ensemble of ten features of 96 points, 12 shapelets, 10 epochs, 5 folds")
    for series, threads in ((1000, 1), (1000, 2), (10_000, 2)):
        X, y = features_with_bumps(series, 10, 96, [1, 4], classes=3)
        model = WeightedShapeletEnsemble(LENGTHS, PER_LENGTH, 10, n_jobs=threads, random_state=0)
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        cost = replace(time_call(partial(model.fit, X, y), 1), peak_mb=peak)
        busy = f"{cost.cpu_seconds / cost.seconds:.2f} cores busy; memory beyond the input"
        row(f"Fit {series:,} series, {threads} thread{'s' * (threads > 1)}", cost, note=busy)
    every_feature = replace(model.model_, weights=np.ones(10))
    row("Score one window", Cost(cpu(partial(every_feature.predict_proba, X[:1]), 100)))
    row("Score 10,000 windows", Cost(cpu(partial(every_feature.predict_proba, X))))


def weights_against_votes():
    print("\n## Ten simulated features, of which two carry signal; 300 series, 3 classes\n")
    print("| Voting | Test accuracy | Share of weight on the two |\n|---|---|---|")
    train, test = (features_with_bumps(n, 10, 96, [1, 4], 3, seed=n) for n in (300, 2000))
    for voting in ("weighted", "majority"):
        model = WeightedShapeletEnsemble(voting=voting, random_state=0).fit(*train)
        share = model.weights_[[1, 4]].sum() / model.weights_.sum()
        print(f"| {voting} | {model.score(*test):.3f} | {share:.2f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        against_lts_peers()
        against_minirocket("--all" in sys.argv)
        ensemble_scaling()
        weights_against_votes()

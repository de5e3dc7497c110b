"""Test accuracy of the default ShapeletClassifier on UCR sets, beside published LTS accuracies."""

import csv

import numpy as np

from benchmarks.harness import need_shared
from pollwatch.models import ShapeletClassifier

SEEDS = range(5)


def published(folder):
    with (folder / "published-accuracy.csv").open() as file:
        return {row["dataset"]: float(row["accuracy"]) for row in csv.DictReader(file)}


def load(folder, name):
    """The training series and labels, then the test series and labels."""
    train, test = (np.loadtxt(folder / f"{name}_{part}.tsv.gz") for part in ("TRAIN", "TEST"))
    return train[:, 1:], train[:, 0], test[:, 1:], test[:, 0]


def accuracies(folder, name, seeds):
    X, y, *test = load(folder, name)
    return [ShapeletClassifier(random_state=seed).fit(X, y).score(*test) for seed in seeds]


def main():
    folder = need_shared() / "ucr"
    theirs = published(folder)
    ours = {name: accuracies(folder, name, SEEDS) for name in theirs}
    ours["Mean"] = np.mean(list(ours.values()), axis=0)
    theirs["Mean"] = np.mean(list(theirs.values()))
    print(f"\n## UCR test accuracy, {len(SEEDS)} seeds\n")
    print("| Set | Mean | Worst seed | Published LTS |\n|---|---|---|---|")
    for name, found in ours.items():
        print(f"| {name} | {np.mean(found):.4f} | {min(found):.4f} | {theirs[name]:.4f} |")


if __name__ == "__main__":
    main()

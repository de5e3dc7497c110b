"""Backtest skill on simulated races of a year, and on the two real races.

python -m benchmarks.skill [--seeds N] [KIND ...]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import POLLWATCH, SHARED, time_process
from benchmarks.races import HELD_OUT, IN_THE_SHAPE, KINDS, open_race, simulate
from pollwatch.offline import rivals
from pollwatch.offline.backtest import backtest

FIRST_SEED = 100  # Design choices were made on seeds below this.
RIVALS = (rivals.WINDOW_ONLY, rivals.MAJORITY, rivals.LOGISTIC, rivals.FOREST, rivals.PLACEBO)
REAL = {
    "canada-2019": [("import", "posts"), ("polls", "import", "polls.csv")],
    "us-primary-2019": [("import-counts", "daily-counts.csv"), ("polls", "import", "polls.csv.gz")],
}


def simulated_row(kind, seeds):
    reports = []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        with tempfile.TemporaryDirectory() as folder:
            reports.append(backtest(*open_race(Path(folder), simulate(kind, seed))))
    skills = [{rival.name: rival.skill.estimate for rival in r.rivals} for r in reports]
    cells = [
        kind + "*" * (kind in HELD_OUT) + "†" * (kind in IN_THE_SHAPE),
        ", ".join(f"{r.skill.estimate:z.2f} ({r.skill.low:z.2f})" for r in reports),
        *(f"{np.mean([skill[name] for skill in skills]):z.2f}" for name in RIVALS),
        ", ".join(f"{r.episodes.hits}/{r.forecast_alerts}" for r in reports),
        ", ".join(dict.fromkeys(r.verdict for r in reports)),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def real_race(name):
    data = SHARED / "data" / name
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(data / "race.toml", folder)
        for *command, file in REAL[name]:
            time_process(*POLLWATCH, "-C", folder, *command, data / file)
        print(
            f"\n### {name}\n\n```\n{time_process(*POLLWATCH, '-C', folder, 'backtest').output}```"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("kinds", nargs="*", default=[*HELD_OUT, "none", *REAL], metavar="KIND")
    options = parser.parse_args()
    kinds = KINDS if options.kinds == ["all"] else options.kinds
    columns = ["Pattern", "Skill (low end), by seed", *RIVALS, "Hits/alerts", "Verdicts"]
    print(
        "\n## Skill on simulated races\n\n* Held out from design. † The signal is in the shape.\n"
    )
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for kind in kinds:
        if kind not in REAL:
            simulated_row(kind, options.seeds)
        elif (SHARED / "data").is_dir():
            real_race(kind)


if __name__ == "__main__":
    main()

"""The time to train, to backtest and to score one hour, on simulated races of five candidates.

The peers for the shapelet fits inside these are in the shapelet benchmark.
"""

import itertools
import tempfile
from pathlib import Path

from benchmarks.harness import POLLWATCH, heading, row, time_call, time_process
from benchmarks.races import START, open_race, simulate
from pollwatch.stream.monitor import Tick
from pollwatch.stream.scoring import Forecasts
from pollwatch.times import DAY, HOUR

CASES = (
    ("a year by the day", 365, DAY, True),
    ("a year by the hour", 365, HOUR, True),
    ("ten years by the hour", 3650, HOUR, False),
)


def score_steps(race, store, end, step):
    watcher, times = Forecasts(race, store), itertools.count(end, step)

    def score():
        time = next(times)
        with store.write() as db:
            watcher(db, Tick(range(time, time + 1), step, time, live=True))

    return time_call(score)


def main():
    heading("Forecasts")
    for name, days, step, backtested in CASES:
        with tempfile.TemporaryDirectory() as folder:
            simulated = simulate("burst", 100, days, step=step)
            race, store = open_race(Path(folder), simulated, step=step)
            command = (*POLLWATCH, "-C", folder)
            if days == CASES[0][1]:
                time_process(*command, "train")  # Compiles the kernels.
            row(f"`train`, {name}", time_process(*command, "train"))
            if backtested:
                row(f"`backtest`, {name}", time_process(*command, "backtest"), note="Target: 60 s")
            row(f"Score one step after {name}", score_steps(race, store, START + days * DAY, step))


if __name__ == "__main__":
    main()

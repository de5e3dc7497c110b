"""Surge alerts: far more people than usual are posting, or their stance has swung.

A surge describes the conversation. It needs no trained model, and it is not a forecast.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from river.stats import EWMean

from pollwatch.race import Race
from pollwatch.store.alerts import Alert, alert_id
from pollwatch.store.coverage import read_regimes
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.examples import pick_examples
from pollwatch.store.timeline import STEP_NAMES
from pollwatch.store.windows import read_windows
from pollwatch.stream.monitor import Tick
from pollwatch.times import DAY

_HISTORY = 28 * DAY  # What a new baseline learns from.
_WARM_UP = 4  # Days seen at a time of day before it can raise an alert.
_RAISE, _LINGER = 4.0, 2.0  # Standard deviations that start an episode, and that keep it going.
_LEAST_RATIO, _LEAST_PEOPLE, _LEAST_SWING = 2.0, 15, 0.3
_PADDING = 3  # Added to counts before their logarithm, so that 1 after 0 is no leap.
_FADING, _ERROR_FADING = 0.2, 0.02

Window = dict[str, Any]


class _Baseline:
    """The usual value of one series at each time of day, and the usual squared error."""

    def __init__(self, saved: dict[str, list[float]]) -> None:
        self._means: dict[str, EWMean] = {}
        self._seen: dict[str, int] = {}
        for slot, (mean, seen) in saved.items():
            self._update(slot, mean)
            self._seen[slot] = int(seen)

    def saved(self) -> dict[str, list[float]]:
        return {slot: [mean.get(), self._seen[slot]] for slot, mean in self._means.items()}

    def usual(self, slot: str, default: float) -> float:
        return self._means[slot].get() if slot in self._means else default

    def observe(self, slot: str, value: float, noise: float) -> float:
        """Learn a value, and return its distance from the usual one in deviations."""
        usual, seen = self.usual(slot, value), self._seen.get(slot, 0)
        # A young mean still leans on its first value, and so is noisy itself.
        doubt = 1 + (1 - _FADING) ** (2 * seen)
        spread = math.sqrt(max(noise * doubt, self.usual("error", 0)))
        # Clipped, so that one surge does not become the new normal.
        error = min(max(value - usual, -3 * spread), 3 * spread)
        self._update(slot, usual + error)
        if seen:
            self._update("error", error**2)
        return (value - usual) / spread if seen >= _WARM_UP else 0.0

    def _update(self, slot: str, value: float) -> None:
        if slot not in self._means:
            self._means[slot] = EWMean(_ERROR_FADING if slot == "error" else _FADING)
        self._means[slot].update(value)
        self._seen[slot] = self._seen.get(slot, 0) + 1


@dataclass(frozen=True)
class _Reading:
    measure: str
    direction: str
    deviations: float
    large: bool
    value: float
    usual: float


class Surges:
    """A watcher that raises one alert for each episode."""

    def __init__(self, race: Race) -> None:
        self._race = race

    def __call__(self, db: Db, tick: Tick) -> Iterator[Alert]:
        if not tick.times:
            return
        state = get_state(db, "surges", {"until": 0, "regime": None, "baselines": {}, "hot": {}})
        start = max(state["until"], tick.times[0] - _HISTORY)
        baselines: dict[str, _Baseline] = defaultdict(lambda: _Baseline({}))
        baselines |= {name: _Baseline(saved) for name, saved in state["baselines"].items()}
        windows = read_windows(db, start, tick.times[-1]).filter(coverage="complete")
        times = np.arange(start, tick.times[-1], tick.step)
        regimes = dict(zip(times.tolist(), read_regimes(db, times).tolist(), strict=True))
        matching = get_state(db, "matching")  # Other aliases or stances are on another scale too.
        for time, rows in groupby(windows.iter_rows(named=True), lambda row: row["time"]):
            if state["regime"] != (regime := [regimes.get(time), tick.step, matching]):
                state["regime"] = regime
                baselines.clear()
            for window in rows:
                for reading in _read(window, baselines):
                    episode = f"{reading.direction} {window['candidate']}"
                    ongoing = time - state["hot"].get(episode, 0) <= DAY
                    starts = not ongoing and reading.large and reading.deviations >= _RAISE
                    if starts or (ongoing and reading.deviations >= _LINGER):
                        state["hot"][episode] = time
                    if starts and time + tick.step in tick.times:
                        yield self._alert(db, window, reading, tick.step)
        saved = {name: baseline.saved() for name, baseline in baselines.items()}
        set_state(db, "surges", state | {"until": tick.times[-1], "baselines": saved})

    def _alert(self, db: Db, window: Window, reading: _Reading, step: int) -> Alert:
        name, start = window["candidate"], window["time"]
        lean = {"up": 1, "down": -1}[reading.direction] if reading.measure == "stance" else 0
        return Alert(
            alert_id(self._race.name, "surge", name, reading.direction, start),
            start + step,
            "surge",
            name,
            reading.direction,
            f"{_describe(name, reading, STEP_NAMES[step])} This is not a forecast.",
            details={
                "measure": reading.measure,
                "value": round(reading.value, 3),
                "usual": round(reading.usual, 3),
                "deviations": round(reading.deviations, 1),
                "examples": pick_examples(db, name, start, start + step, lean),
            },
        )


def _read(window: Window, baselines: dict[str, _Baseline]) -> Iterator[_Reading]:
    slot = str(window["time"] % DAY)

    measure = "posts" if window["authors"] is None else "authors"  # Counts may have no authors.
    baseline, count = baselines[f"{measure} {window['candidate']}"], window[measure]
    level = math.log(count + _PADDING)
    padded = math.exp(baseline.usual(slot, level))
    distance, usual = baseline.observe(slot, level, 1 / padded), padded - _PADDING
    large = count >= max(_LEAST_RATIO * usual, usual + _LEAST_PEOPLE)
    yield _Reading(measure, "up", distance, large, count, usual)

    authors, pro, con = window["authors"], window["supportive_authors"], window["opposing_authors"]
    if authors and authors >= _LEAST_PEOPLE and pro is not None and con is not None:
        baseline, lean = baselines[f"stance {window['candidate']}"], (pro - con) / authors
        usual = baseline.usual(slot, lean)
        distance = baseline.observe(slot, lean, max(pro + con, authors / 2) / authors**2)
        direction, large = "up" if distance > 0 else "down", abs(lean - usual) >= _LEAST_SWING
        yield _Reading("stance", direction, abs(distance), large, lean, usual)


def _describe(name: str, reading: _Reading, step: str) -> str:
    if reading.measure == "stance":
        return (
            f"Posts about {name} turned {'warmer' if reading.direction == 'up' else 'colder'}: net "
            f"support among their authors was {reading.value:+.0%} in the last {step}, against a "
            f"usual {reading.usual:+.0%}."
        )
    what = "people posted" if reading.measure == "authors" else "posts were"
    return (
        f"{reading.value:,.0f} {what} about {name} in the last {step}, against a usual "
        f"{max(reading.usual, 0):,.0f}."
    )

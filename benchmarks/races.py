"""Simulated races at the level of windows, each with one kind of planted pattern, or none.

The seed also draws how hard the race is: the delay, the size of the moves, the polls' density and
the noise in the posts. Nothing measured on these races says anything about real ones.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

from pollwatch.offline.poll_import import import_polls
from pollwatch.race import load_race
from pollwatch.store.db import Store
from pollwatch.stream.importing import import_counts
from pollwatch.tables import COUNTS
from pollwatch.times import DAY, END_OF_TIME, HOUR, midnight

FIRST_DAY = date(2023, 1, 1)
START = midnight(FIRST_DAY)
CHANNELS = ("volume", "praise", "anger", "reposts", "replies")


def hump(x, centre=0.5, width=0.2):
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


# For a rise (1) or a fall (-1), what is added to each channel's log rate as x runs from 0 to 1.
TUNED = {
    "burst": lambda x, sign: {"praise" if sign > 0 else "anger": hump(x)},
    "dip": lambda x, sign: {"volume": sign * 0.8 * np.ones_like(x)},
    "ramp": lambda x, sign: {"volume": 1.3 * (x if sign > 0 else 1 - x)},
    "swing": lambda x, sign: {"praise": sign * np.sin(2 * np.pi * x)},
    "order": lambda x, sign: {
        "reposts": hump(x, 0.5 - sign * 0.27, 0.12),
        "replies": hump(x, 0.5 + sign * 0.27, 0.12),
    },
}
# Kept out of every design choice, so that they test the forecaster rather than its author.
HELD_OUT = {
    "stance-shift": lambda x, sign: {"praise": sign * 0.4 + 0 * x, "anger": -sign * 0.4 + 0 * x},
    "sawtooth": lambda x, sign: {"volume": 1.6 * ((sign * 2 * x) % 1 - 0.5)},
    "three-peaks": lambda x, sign: {
        "volume": 1.2 * (np.sin(3 * np.pi * x) ** 2 if sign > 0 else np.sin(np.pi * x) ** 2)
    },
    "relay": lambda x, sign: {
        "volume": hump(x, 0.5 - sign * 0.3, 0.1),
        "anger": hump(x, 0.5, 0.1),
        "replies": hump(x, 0.5 + sign * 0.3, 0.1),
    },
}
KINDS = (*TUNED, "mood", *HELD_OUT, "none")  # In "mood", support drifts after the mean stance.
IN_THE_SHAPE = ("ramp", "swing", "order", "sawtooth", "three-peaks", "relay")


@dataclass(frozen=True)
class SimulatedCounts:
    names: list[str]
    counts: pl.DataFrame
    polls: pl.DataFrame


def simulate(kind, seed, days=365, candidates=5, step=HOUR):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    names = [f"Candidate {chr(ord('A') + at)}" for at in range(candidates)]
    shape = (days * 24, candidates)
    logs = {channel: _wander(rng, shape, 0.9, rng.uniform(0.05, 0.15)) for channel in CHANNELS}
    logs["volume"] += _wander(rng, shape, 0.98, 0.12) + _wander(rng, (shape[0], 1), 0.95, 0.15)
    support = np.linspace(22, 10, candidates) + rng.normal(0, 0.015, shape).cumsum(axis=0)
    support += _mood(rng, logs) if kind == "mood" else _moves(rng, kind, logs, step)
    for _ in range(days * candidates // 40):  # News that moves nobody.
        hour, at = rng.integers(shape[0] - 24), rng.integers(candidates)
        logs["volume"][hour : hour + 24, at] += rng.uniform(0.5, 1.5) * np.exp(-np.arange(24) / 5)
    return SimulatedCounts(names, _counts(rng, logs, names, step), _polls(rng, support, names))


def write_race(folder, simulated):
    """Write race.toml, counts.csv and polls.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = "".join(f'[[candidates]]\nname = "{name}"\n' for name in simulated.names)
    head = 'name = "Simulated counts"\nsimulated = true\nsources = []\n'
    (folder / "race.toml").write_text(head + tables)
    counts = simulated.counts.with_columns(pl.from_epoch("time"))
    counts.write_csv(folder / "counts.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")
    simulated.polls.write_csv(folder / "polls.csv")


def open_race(folder, simulated, until=END_OF_TIME, step=HOUR):
    """The race and its store, holding all of its polls and its counts before `until`."""
    write_race(folder, simulated)
    race, store = load_race(folder), Store(folder)
    import_counts(race, store, simulated.counts.filter(pl.col("time") < until), step)
    import_polls(race, store, str(folder / "polls.csv"))
    return race, store


def _wander(rng, shape, memory, spread):
    return lfilter([spread * np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


def _moves(rng, kind, logs, step):
    hours, candidates = logs["volume"].shape
    pattern = (TUNED | HELD_OUT).get(kind)
    length = int(rng.integers(24, 60)) * (1 if step == HOUR else 3)
    delay, size, gap = rng.uniform(1, 9), rng.uniform(2.5, 4), rng.uniform(20, 35)
    strength, x = rng.uniform(0.6, 1.1), (np.arange(length) + 0.5) / length
    moved = np.zeros((hours, candidates))
    for at in range(candidates):
        hour = int(rng.uniform(2, gap) * 24)
        while hour < hours - length:
            sign = 1 if rng.random() > 1 / (1 + np.exp(-moved[-1, at] / 4)) else -1
            if pattern and rng.random() < 0.9:  # Some moves come with no warning.
                scale = strength * rng.uniform(0.8, 1.25)
                for channel, added in pattern(x, sign).items():
                    logs[channel][hour : hour + length, at] += scale * added
            begins = hour + length + 24 * (delay + rng.uniform(-1, 1))
            ramp = np.clip((np.arange(hours) - begins) / (24 * rng.uniform(2, 5)), 0, 1)
            moved[:, at] += sign * size * rng.uniform(0.75, 1.25) * ramp
            hour += int(gap * rng.uniform(0.6, 1.4) * 24)
    rivals = (moved.sum(axis=1, keepdims=True) - moved) / max(candidates - 1, 1)
    return moved - rng.choice([0, 0.7]) * rivals


def _mood(rng, logs):
    mood = _wander(rng, logs["praise"].shape, 0.99, 1)
    logs["praise"] += 0.2 * mood
    logs["anger"] -= 0.2 * mood
    delay = int(rng.uniform(3, 8) * 24)
    return lfilter([0] * delay + [0.012], [1, -0.9995], mood, axis=0)


def _counts(rng, logs, names, step):
    hours = np.arange(len(logs["volume"]))[:, None]
    rhythm = 0.6 * np.sin(hours / 24 * 2 * np.pi) - 0.15 * (hours // 24 % 7 > 4)
    rate = rng.uniform(30, 200) * np.linspace(1, 0.3, len(names)) * np.exp(rhythm + logs["volume"])
    supportive, opposing = (rng.poisson(0.3 * rate * np.exp(logs[c])) for c in ("praise", "anger"))
    posts = supportive + opposing + rng.poisson(0.4 * rate)
    features = {"posts": posts, "supportive": supportive, "opposing": opposing}
    for channel in ("reposts", "replies"):
        features[channel] = rng.binomial(posts, 1 / (1 + 4 * np.exp(-1.3 * logs[channel])))
    for name in ("posts", "supportive", "opposing"):
        features[f"{name}_authors".removeprefix("posts_")] = rng.binomial(features[name], 0.8)
    features = {n: v.reshape(-1, step // HOUR, len(names)).sum(axis=1) for n, v in features.items()}
    lean = features["supportive"] - features["opposing"]
    features["stance"] = (0.7 * lean / np.maximum(features["posts"], 1)).round(4)
    times = START + step * np.arange(len(lean))
    table = pl.DataFrame(
        {"time": np.repeat(times, len(names)), "candidate": names * len(times), "share": None}
        | {name: values.ravel() for name, values in features.items()}
    )
    outage = times[len(times) * 3 // 5]
    table = table.filter(~pl.col("time").is_between(outage, outage + DAY))
    return table.select(COUNTS.names()).cast(COUNTS)


def _polls(rng, support, names):
    days, pollsters = len(support) // 24, 12
    house = rng.normal(0, 0.9, (pollsters, len(names)))
    slots = rng.choice((days - 3) * pollsters, int(days * rng.uniform(0.8, 2.5)), replace=False)
    rows = []
    for first, pollster in (divmod(int(slot), pollsters) for slot in np.sort(slots)):
        size = int(rng.integers(8, 25)) * 100
        truth = support[first * 24 : (first + 3) * 24].mean(axis=0) + house[pollster]
        shares = (rng.binomial(size, np.clip(truth, 1, 99) / 100) / size * 100).round(1)
        dates = (FIRST_DAY + timedelta(first + offset) for offset in (0, 2))
        rows.append((f"Simulated pollster {pollster + 1}", *dates, size, *shares))
    return pl.DataFrame(
        rows, ["pollster", "start_date", "end_date", "sample_size", *names], orient="row"
    )

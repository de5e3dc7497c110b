"""A seeded, simulated race, written as the files that a real one would have.

Most moves in support follow a pattern in the posts by a few days. That link is put there on
purpose, so nothing measured on this race says anything about real ones.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.errors import PollwatchError
from pollwatch.offline.simulated_text import CANDIDATES, write_texts
from pollwatch.store.db import STORE_NAME, Store
from pollwatch.times import DAY, HOUR, ISO_FORMAT

_START_SUPPORT = np.array([30.0, 25.0, 18.0, 11.0])
_POSTS_AN_HOUR = np.array([14.0, 12.0, 9.0, 7.0])
_TONES = np.array([0.3, 0.4, 0.3])  # Opposing, neutral, supportive.
_POLLSTERS = 8
_OUTAGE_HOURS = 17
_RACE_FILE = 'name = "Simulated race"\nsimulated = true\nsources = []\n' + "".join(
    f'\n[[candidates]]\nname = "{name}"\n' for name in CANDIDATES
)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class SimulatedRace:
    history: Path  # Posts to import and train on.
    recent: Path  # The last weeks' posts, to replay.
    polls: Path


def clear_folder(folder: Path) -> None:
    """Remove what an earlier demo stored. A folder that holds anything else is refused."""
    if not folder.exists() or not any(folder.iterdir()):
        return
    settings = folder / "race.toml"
    if not settings.is_file() or settings.read_bytes() != _RACE_FILE.encode():
        raise PollwatchError(
            f"{folder} is not empty and is not an unedited demo. Name a new folder."
        )
    with Store(folder).sole_monitor():
        shutil.rmtree(folder / "models", ignore_errors=True)
        for path in folder.glob(f"{STORE_NAME}*"):
            path.unlink()


def write_race(folder: Path, end: int, days: int = 270, seed: int = 0) -> SimulatedRace:
    """Write race.toml, posts and polls for the days before `end`, a midnight."""
    rng = np.random.default_rng(seed)
    start = end - days * DAY
    support, rates = _campaign(rng, days)
    posts = _posts(rng, rates, start)
    files = SimulatedRace(
        *(folder / "simulated" / name for name in ("history.csv", "recent.csv", "polls.csv"))
    )
    files.polls.parent.mkdir(parents=True, exist_ok=True)
    (folder / "race.toml").write_bytes(_RACE_FILE.encode())
    recent = pl.col("created_at").dt.epoch("s") >= end - days // 6 * DAY
    posts.filter(~recent).write_csv(files.history, datetime_format=ISO_FORMAT)
    posts.filter(recent).write_csv(files.recent, datetime_format=ISO_FORMAT)
    _polls(rng, support, start).write_csv(files.polls)
    return files


def _campaign(rng: np.random.Generator, days: int) -> tuple[Floats, Floats]:
    """True support by hour and candidate, and the rate of posts by hour, candidate and tone."""
    hours = np.arange(days * 24)[:, None]
    drift = rng.normal(0, 0.012, (len(hours), len(CANDIDATES))).cumsum(axis=0)
    support = _START_SUPPORT + drift
    boost = np.zeros((*support.shape, len(_TONES)))
    for at in range(len(CANDIDATES)):
        hour = rng.uniform(4, 20) * 24
        while hour < len(hours):
            since = np.arange(len(hours), dtype=np.float64) - hour
            above = support[int(hour), at] - _START_SUPPORT[at]
            sign = 1 if rng.random() > 1 / (1 + np.exp(-above / 4)) else -1
            if rng.random() < 0.9:  # Some moves come with no warning.
                boost[:, at, 1 + sign] += _pattern(since, sign) * rng.uniform(3, 5)
            ramp = np.clip((since - 4 * 24) / (4 * 24), 0, 1)
            support[:, at] += sign * rng.uniform(3, 5) * ramp
            hour += rng.uniform(16, 30) * 24
        for hour in rng.uniform(0, len(hours), days // 45):  # News that moves nobody.
            boost[:, at] += 3 * _bump(hours - hour, 3)
    rhythm = 1 + 0.7 * np.sin((hours - 13) / 24 * 2 * np.pi)
    mood = np.exp(rng.normal(0, 0.1, support.shape))
    return support, (_POSTS_AN_HOUR * rhythm * mood)[..., None] * _TONES * (1 + boost)


def _pattern(since: Floats, sign: int) -> Floats:
    """Praise that builds over two days comes before a rise; two waves of anger before a fall."""
    if sign > 0:
        return np.where((since >= 0) & (since < 48), since / 48, 0)
    return _bump(since - 8, 5) + _bump(since - 34, 5)


def _bump(offset: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (offset / width) ** 2)


def _posts(rng: np.random.Generator, rates: Floats, start: int) -> pl.DataFrame:
    # One more "candidate" stands for the posts that name nobody.
    counts = rng.poisson(
        np.concatenate([rates, rates[:, :1].mean(axis=2, keepdims=True) * _TONES], 1)
    )
    outage = len(counts) * 3 // 5
    counts[outage : outage + _OUTAGE_HOURS] = 0
    hour, candidate, tone = np.unravel_index(
        np.repeat(np.arange(counts.size), counts.ravel()), counts.shape
    )
    size = len(hour)
    kind = rng.choice(3, size, p=[0.65, 0.2, 0.15])
    return (
        pl.DataFrame(
            {
                "created_at": pl.from_epoch(
                    pl.Series(start + hour * HOUR + rng.integers(0, HOUR, size))
                ),
                "author_id": (20_000 * rng.random(size) ** 2).astype(np.int64) + 1,
                "text": write_texts(rng, candidate, tone),
                "is_retweet": kind == 1,
                "is_reply": kind == 2,
            }
        )
        .sort("created_at", maintain_order=True)
        .select(pl.format("simulated-{}", pl.int_range(size)).alias("id"), pl.all())
    )


def _polls(rng: np.random.Generator, support: Floats, start: int) -> pl.DataFrame:
    days = len(support) // 24
    house = rng.normal(0, 1.0, (_POLLSTERS, len(CANDIDATES)))
    house -= house.mean(axis=0)
    rows = []
    for first in np.sort(rng.integers(0, days - 3, days * 3 // 2)).tolist():
        pollster, size = int(rng.integers(_POLLSTERS)), int(rng.integers(12, 36)) * 100
        truth = np.clip(
            support[first * 24 : (first + 3) * 24].mean(axis=0) + house[pollster], 1, 99
        )
        shares = (rng.binomial(size, truth / 100) / size * 100).round()
        dates = (start + (first + offset) * DAY for offset in (0, 2, 3))
        rows.append((f"Simulated pollster {chr(ord('A') + pollster)}", *dates, size, "lv", *shares))
    dated = ("start_date", "end_date", "created_at")
    table = pl.DataFrame(
        rows, ["pollster", *dated, "sample_size", "population", *CANDIDATES], orient="row"
    )
    table = table.unique(["pollster", "start_date"], keep="first", maintain_order=True)
    return table.with_columns(pl.from_epoch(name).dt.date() for name in dated)

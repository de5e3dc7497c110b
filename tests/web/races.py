"""Races with something in every view. Their forecasts and scores are made up, not computed."""

import json

import numpy as np
import polars as pl
from msgspec.structs import replace

from pollwatch.offline.poll_import import import_polls
from pollwatch.race import load_race
from pollwatch.store.alerts import Alert, add_alerts, alert_id
from pollwatch.store.db import Store
from pollwatch.store.examples import pick_examples
from pollwatch.store.forecasts import Forecast, add_forecasts
from pollwatch.store.models import Bundle, ModelSummary, ShapeletSummary, checksum, publish
from pollwatch.store.reports import (
    Backtest,
    CalibrationBin,
    Episodes,
    Rival,
    Skill,
    TrackRecord,
    write_backtest,
    write_track_record,
)
from pollwatch.stream.batch import FROM_FILES, Batch
from pollwatch.stream.importing import import_counts, import_posts
from pollwatch.tables import COUNTS, FEATURES, POSTS
from pollwatch.times import DAY, HOUR, date_of

END = 1_564_617_600  # The start of 1 August 2019.
GAP = (END - 12 * DAY, END - 11 * DAY)
VERDICT = "On this made-up backtest, posts beat the polls alone."
HOSTILE = "\"'></script></template><!--<script><img src=x onerror=alert(1)>{{7*7}}&amp;"
POST_LINK = "https://example.org/@someone/1"


def empty_race(folder, names=("Amber", "Birch"), title="Test race", settings=""):
    """Candidate number i answers to the alias `alias{i}` and the poll column `c{i}`."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = "".join(
        f'[[candidates]]\nname = {json.dumps(name)}\naliases = ["alias{at}"]\n'
        f'poll_names = ["c{at}"]\n'
        for at, name in enumerate(names)
    )
    text = f"name = {json.dumps(title)}\nsources = []\n{settings}\n{tables}"
    (folder / "race.toml").write_text(text, encoding="utf-8")
    return load_race(folder), Store(folder)


def full_race(
    folder, names=("Amber", "Birch"), days=40, step=HOUR, pollster="House", post="Well", **options
):
    race, store = empty_race(folder, names, **options)
    rng = np.random.default_rng(0)
    times = np.arange(END - days * DAY, END, step)
    import_counts(race, store, _counts(rng, times, names), step)
    row = (POST_LINK, END - 2 * DAY, f"{post} alias0", "someone", False, False, "en")
    import_posts(race, store, [Batch(FROM_FILES, pl.DataFrame([row], POSTS, orient="row"))], END)
    add_polls(race, store, days, pollster)
    model = publish(store, _bundle(rng, step)).version
    live_from = END - days // 4 * DAY
    with store.write() as db:
        for origin, chosen in ("backtest", times < live_from), ("live", times >= live_from):
            add_forecasts(db, _forecasts(times[chosen] + step, names, model), origin)
        examples = pick_examples(db, names[0], END - 3 * DAY, END)
        add_alerts(db, _alerts(rng, race, days, step, live_from, examples))
        write_backtest(db, _backtest(int(times[0]), live_from))
        write_track_record(db, TrackRecord(END, 200, 0.6, 0.5, 0.55, 0.09, 1, 1))
    return race, store


def add_polls(race, store, days, pollster="House"):
    """A poll a day, of which the last is from another region."""
    rng, count = np.random.default_rng(1), len(race.names)
    support = 0.8 ** np.arange(count) + 0.02
    support = 85 * support / max(support.sum(), 2)
    shares = support * np.exp(rng.normal(0, 0.008, (days, count)).cumsum(axis=0))
    shares = (100 * rng.binomial(1500, shares / 100) / 1500).round(1)
    polls = {
        "pollster": [f"{pollster} {day % 5}" for day in range(days)],
        "date": [date_of(END - (days - day) * DAY) for day in range(days)],
        "sample_size": rng.integers(500, 3000, days),
        "state": [""] * (days - 1) + ["Elsewhere"],
    } | {f"c{at}": shares[:, at] for at in range(count)}
    pl.DataFrame(polls).write_csv(race.folder / "polls.csv")
    import_polls(race, store, str(race.folder / "polls.csv"))


def _counts(rng, times, names):
    times = times[(times < GAP[0]) | (times >= GAP[1])]
    rates = np.outer(1.3 + np.sin(times / DAY * 2 * np.pi), 60 * 0.8 ** np.arange(len(names)) + 2)
    columns = {"time": np.repeat(times, len(names)), "candidate": list(names) * len(times)}
    columns |= {name: rng.poisson(rates / (1 + at)).ravel() for at, name in enumerate(FEATURES[:8])}
    columns |= {"stance": rng.normal(0, 0.1, rates.size), "share": None}
    return pl.DataFrame(columns).cast(COUNTS)


def _forecasts(times, names, model):
    for time in times.tolist():
        for at, name in enumerate(names):
            swing = float(np.sin(time / (4 * DAY) + at)) ** 3
            up, down = 0.1 + 0.6 * max(swing, 0), 0.1 + 0.6 * max(-swing, 0)
            yield Forecast(time, name, up, 1 - up - down, down, 0.2, 0.2, "steady", "posts", model)


def _alerts(rng, race, days, step, live_from, examples):
    def alert(kind, name, time, summary, details, direction="up", **fields):
        id = alert_id(race.name, kind, name, direction, time)
        return Alert(id, time, kind, name, direction, summary, details=details, **fields)

    for at, time in enumerate(range(END - DAY, END - days * DAY, -4 * DAY)):
        name, window = race.names[at % len(race.names)], rng.normal(0, 1, 96).round(2).tolist()
        match = {"feature": "supportive", "step": step, "window_start": time - 96 * step}
        match |= {"window": [None, *window[1:]], "start": time - 40 * step, "contribution": 0.9}
        details = {"horizon_days": 7, "threshold": 1.0, "model": "test", "trend": "steady"}
        details |= {"polls_only": 0.21, "estimate": 40.0, "examples": examples}
        details["contributions"] = {"supportive": 0.9, "posts": 0.3, "stance": -0.2}
        details["matches"] = [match | {"shapelet": [0.8 * value for value in window[56:80]]}]
        direction = ("up", "down")[at % 2]
        yield alert(
            "trend-change",
            name,
            time,
            f"{name} is likely to go {direction} in the next 7 days.",
            details,
            direction,
            probability=0.72,
            outcome=("miss", "hit")[at % 2] if at else None,
            origin="live" if time >= live_from else "backtest",
        )
    name = race.names[0]
    surge = {"measure": "authors", "examples": examples}
    yield alert("surge", name, END - 2 * DAY, f"Many posted about {name}.", surge)
    yield alert("poll-move", name, END - 3 * DAY, f"The average for {name} has risen.", {})
    yield alert("outage", "", GAP[0], "A source is down.", {"source": "files"}, "down")


def _bundle(rng, step):
    shapelets = [
        ShapeletSummary(feature, rng.normal(0, 0.5, 24).cumsum().tolist(), direction, 0.25)
        for feature in ("supportive", "opposing")
        for direction in ("up", "down")
    ]
    weights = dict.fromkeys(FEATURES, 0.0) | {"supportive": 0.6, "opposing": 0.4}
    summary = ModelSummary(
        END - 30 * DAY, END - 10 * DAY, step, None, 7, 1.0, 500, 9, True, 0.2, weights, shapelets
    )
    bundle = Bundle(summary, {}, b"")
    return bundle._replace(summary=replace(summary, version=f"20190722T00-{checksum(bundle)[:8]}"))


def _backtest(start, end):
    skill = Skill(0.24, 0.08, 0.37)
    return Backtest(
        verdict="skill",
        summary=VERDICT,
        skill=skill,
        baseline="polls only",
        forecast_alerts=7,
        accuracy=0.7,
        brier=0.42,
        start=start,
        end=end,
        forecasts=1000,
        graded=900,
        folds=5,
        horizon_days=7,
        threshold=1.0,
        simulated=False,
        rivals=[
            Rival("weighted ensemble", "ensemble", 0.7, 0.42, skill),
            Rival("polls only", "polls", 0.6, 0.55, Skill(0, 0, 0)),
            Rival("placebo", "placebo", 0.3, 1.3, Skill(-1.4, -2.0, -0.6)),
        ],
        calibration=[CalibrationBin(0.1, 0.12, 800), CalibrationBin(0.7, 0.6, 40)],
        episodes=Episodes(7, 4, 3, 9, 4, 5, 60.0),
    )

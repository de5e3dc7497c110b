"""The poll average: accuracy against the published curves, and speed against its peers.

python -m benchmarks.polls
"""

import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import harness
from benchmarks.harness import PEER_PYTHON, POLLWATCH, Cost, heading, row, time_call, time_process
from pollwatch.inputs.polls.reader import read_poll_file
from pollwatch.models import forest
from pollwatch.offline.forest_search import search
from pollwatch.offline.ground_truth import fit, hindsight
from pollwatch.offline.poll_choice import choose
from pollwatch.offline.poll_import import today
from pollwatch.offline.poll_merge import merge
from pollwatch.offline.poll_scores import evaluate
from pollwatch.offline.poll_tables import by_candidate, tabulate
from pollwatch.race import load_race, parse_race

PEERS = Path(__file__).with_name("polls_peers.py")
CELLS = len(forest.ALPHAS) * len(forest.LAMBDAS)
# Polls, days and candidates.
SIZES = [(300, 300, 5), (3000, 300, 5), (3000, 3000, 5), (300, 300, 50), (30_000, 3000, 5)]
RACES = {
    "canada-2019/polls.csv": "LPC CPC NDP GPC",
    "poll-layouts/europe-elects-germany.csv": "CDU+CSU SPD AfD Grüne FDP",
    "poll-layouts/fivethirtyeight-2016-wide.csv.gz": "Clinton Trump",
    "poll-layouts/fivethirtyeight-2024-numeric-grade.csv.gz": "Biden Trump",
    "poll-layouts/fivethirtyeight-approval.csv.gz": "approve disapprove",
    "poll-layouts/huffpost-2016-democratic.csv": "Clinton Sanders",
    "poll-layouts/nyt-approval-2026.csv": "approve disapprove",
}


def race_text(names):
    return 'name = "Bench"\nsources = []\n' + "".join(
        f'[[candidates]]\nname = "{n}"\n' for n in names
    )


def judged(race, path):
    questions = merge([], read_poll_file(path, race, today()).questions).questions
    return tabulate(race, choose(race, questions))


def rmse(one, other):
    return (pl.col(one) - pl.col(other)).pow(2).mean().sqrt()


def score_row(name, scores):
    errors = " | ".join(f"{score.rmse:.2f}" for score in scores.methods.values())
    print(f"| {name} | {scores.polls:,} | {errors} | {scores.interval_coverage:.1%} |", flush=True)


def accuracy(data):
    folder = data / "us-primary-2019"
    race = load_race(folder)
    print("\n## Next-poll RMSE\n")
    print("| Race | Polls | With house effects | State space | Forest | 14-day mean | Held |")
    print(f"|{'---|' * 7}")
    primary = judged(race, folder / "polls-to-march-2020.xlsx")
    score_row("us-primary-2019", evaluate(primary, date(2019, 4, 1), date(2019, 11, 23)))
    tables = {
        file: judged(parse_race(race_text(RACES[file].split())), data / file) for file in RACES
    }
    for file, polls in tables.items():
        score_row(file, evaluate(polls))

    published = pl.read_csv(folder / "published-forest.csv", try_parse_dates=True)
    published = published.rename({"": "date"}).unpivot(index="date", variable_name="candidate")
    ours = hindsight(judged(race, folder / "polls.csv.gz"), date.max, "forest")
    gaps = ours.join(published, on=["date", "candidate"]).group_by("candidate")
    mean = gaps.agg(rmse("estimate", "value"))["estimate"].mean()
    print(f"\nThe forest is {mean:.2f} points RMSE from the published curves.")
    approval(data, tables["poll-layouts/fivethirtyeight-approval.csv.gz"])


def approval(data, polls):
    theirs = pl.read_csv(data / "poll-layouts/fivethirtyeight-approval-published-average.csv")
    theirs = theirs.filter(subgroup="All polls")
    theirs = theirs.with_columns(date=pl.col("modeldate").str.to_date("%m/%d/%Y"))
    ours = fit(polls, "state-space", forest.PUBLISHED).averages["state-space"]
    eves = polls.with_columns(date=pl.col("start_date").dt.offset_by("-1d"))
    both = eves.join(ours, on=["date", "candidate"]).join(theirs, on="date").drop_nulls("as_known")
    used = both.filter(pl.col("left_out").is_null())
    for label, rows in {"one question a poll": used, "every question": both}.items():
        for name in ("approve", "disapprove"):
            errors = rmse("as_known", "share"), rmse(f"{name}_estimate", "share")
            mine, published = rows.filter(candidate=name).select(errors).row(0)
            print(f"Next poll's {name}, {label}: {mine:.3f}; FiveThirtyEight {published:.3f}.")


def peer(task, polls, scratch):
    """The seconds that a peer's work takes, without its start-up."""
    arrays = {}
    for name, _, series in by_candidate(polls):
        kept = series[forest.admitted(series)] if task == "cells" else series
        arrays[name] = np.stack([kept.day, kept.share, kept.sample_size, kept.grade])
    np.savez(scratch / "polls.npz", **arrays)
    return float(time_process(PEER_PYTHON, PEERS, task, scratch / "polls.npz").output)


def write_simulated(path, polls, days, candidates):
    rng = np.random.default_rng(0)
    steps = rng.normal(0, 0.01, (days, candidates))
    truth = np.exp(steps.cumsum(axis=0) + rng.normal(0, 1, (40, 1, candidates)) / 20)
    end, house = rng.integers(days, size=polls), rng.integers(40, size=polls)
    leaning = truth[house, end]
    shares = rng.multinomial(1000, leaning / leaning.sum(axis=1, keepdims=True)) / 10
    names = [f"Candidate {number}" for number in range(candidates)]
    pl.DataFrame(shares, names).with_columns(
        pollster=pl.Series([f"Simulated {number}" for number in house]),
        start_date=pl.Series(end + 14_000 - 2).cast(pl.Date),
        end_date=pl.Series(end + 14_000).cast(pl.Date),
        sample_size=1000,
    ).write_csv(path)
    return names


def speed(data, scratch):
    folder = data / "us-primary-2019"
    polls = judged(load_race(folder), folder / "polls.csv.gz")
    heading("The poll average")
    cells = Cost(peer("cells", polls, scratch) * CELLS)
    ours = time_call(lambda: search(polls, threads=1), repeats=2)
    row(
        f"Search of {CELLS} cells, one thread",
        ours,
        "scikit-learn",
        cells,
        "Peer scaled from 2 cells",
    )
    smoother = Cost(peer("smooth", polls, scratch))
    ours = time_call(lambda: hindsight(polls, date.max))
    row(
        "Hindsight curves, 2019 primary", ours, "statsmodels", smoother, "Peer has no house effects"
    )
    for count, days, candidates in SIZES:
        names = write_simulated(path := scratch / "polls.csv", count, days, candidates)
        table = judged(parse_race(race_text(names)), path)
        ours = time_call(lambda table=table: fit(table, "state-space", forest.PUBLISHED), repeats=1)
        size = f"{count:,} simulated polls, {days:,} days, {candidates} candidates"
        row(f"Fit with as-known history, {size}", ours)
    commands(scratch / "large", race_text(names), path, "30,000 simulated polls", [])
    more = [["fit", "--search"], ["evaluate"]]
    commands(
        scratch / "primary",
        (folder / "race.toml").read_text(),
        folder / "polls.csv.gz",
        "2019 primary",
        more,
    )


def commands(folder, text, path, label, more):
    folder.mkdir()
    (folder / "race.toml").write_text(text)
    polls = [*POLLWATCH, "-C", folder, "polls"]
    row(f"`polls import`, {label}", time_process(*polls, "import", path))
    for arguments in [["fit"], *more]:
        row(f"`polls {' '.join(arguments)}`, {label}", time_process(*polls, *arguments))


if __name__ == "__main__":
    accuracy(shared := harness.need_shared())
    with tempfile.TemporaryDirectory() as temporary:
        speed(shared, Path(temporary))

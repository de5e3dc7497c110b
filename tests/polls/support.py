"""Made-up races and polls."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from pollwatch.features.questions import Answer, Question
from pollwatch.inputs.polls.reader import read_poll_file
from pollwatch.models.forest import PUBLISHED
from pollwatch.offline import ground_truth
from pollwatch.offline.poll_choice import choose
from pollwatch.offline.poll_tables import tabulate
from pollwatch.race import parse_race

FIRST = date(2021, 3, 1)
TODAY = date(2025, 1, 1)


def race_text(names=("Red", "Blue"), polls=""):
    candidates = "".join(f'[[candidates]]\nname = "{name}"\n' for name in names)
    return f'name = "Test"\nsources = []\n{candidates}[polls]\n{polls}\n'


def make_race(names=("Red", "Blue"), polls=""):
    return parse_race(race_text(names, polls))


def read(folder, text, race=None):
    path = folder / "polls.csv"
    path.write_text(text, encoding="utf-8")
    return read_poll_file(path, race or make_race(), TODAY)


def shares_of(question):
    return {answer.name: answer.share for answer in question.answers}


def day(number):
    return FIRST + timedelta(int(number))


def question(end, shares, pollster="One", days=1, lag=1, **facts):
    return Question(
        pollster,
        day(end - days + 1),
        day(end),
        tuple(sorted(Answer(name, "", float(share)) for name, share in shares.items())),
        day(end + lag),
        **{"sample_size": 1000} | facts,
    )


def simulate(truth, houses=(0,) * 8, per_day=1.0, seed=0):
    """Polls of Red's true share by day, from pollsters with these house effects."""
    rng = np.random.default_rng(seed)
    ends = np.sort(rng.integers(len(truth), size=round(len(truth) * per_day)))
    questions = []
    for end in ends:
        house = rng.integers(len(houses))
        red = rng.binomial(1000, (truth[end] + houses[house]) / 100) / 10
        shares = {"Red": red, "Blue": 90 - red}
        questions.append(question(end, shares, f"House {house}", lag=rng.integers(4)))
    return questions


def judge(questions, race=None):
    race = race or make_race()
    return tabulate(race, choose(race, questions))


def fitted(questions, race=None, method="state-space"):
    return ground_truth.fit(judge(questions, race), method, PUBLISHED)


def curve(truth, name="Red"):
    """One candidate's average, with `day` counted from the first."""
    average = truth.averages[truth.method].filter(candidate=name)
    return average.with_columns(day=(pl.col("date") - FIRST).dt.total_days())


def as_csv(questions):
    rows = [
        f"{q.pollster},{q.start},{q.end},{q.published},{q.sample_size},"
        f"{shares_of(q)['Red']:g},{shares_of(q)['Blue']:g}\n"
        for q in questions
    ]
    return "pollster,start_date,end_date,published,sample_size,Red,Blue\n" + "".join(rows)

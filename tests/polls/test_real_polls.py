from datetime import date

import polars as pl
import pytest

from pollwatch.inputs.polls.reader import read_poll_file
from pollwatch.offline.ground_truth import hindsight
from pollwatch.offline.poll_import import today
from pollwatch.offline.poll_merge import merge
from pollwatch.offline.poll_proposal import propose_candidates
from pollwatch.offline.poll_scores import evaluate
from pollwatch.race import load_race
from tests.polls.support import fitted, judge, make_race

FIVE = ["Biden", "Warren", "Sanders", "Harris", "Buttigieg"]


def questions_in(path, race):
    return merge([], read_poll_file(path, race, today()).questions).questions


def rmse(one, other):
    return (pl.col(one) - pl.col(other)).pow(2).mean().sqrt()


@pytest.fixture(scope="module")
def primary(shared):
    return shared / "data" / "us-primary-2019"


@pytest.fixture(scope="module")
def polls(primary):
    race = load_race(primary)
    return judge(questions_in(primary / "polls.csv.gz", race), race)


def test_the_forest_reproduces_the_published_curves(primary, polls):
    published = pl.read_csv(primary / "published-forest.csv", try_parse_dates=True)
    published = published.rename({"": "date"})
    both = hindsight(polls, date.max, "forest").join(
        published.unpivot(index="date", variable_name="candidate"), on=["date", "candidate"]
    )
    assert both.group_by("candidate").agg(rmse("estimate", "value"))["estimate"].mean() < 1


def test_the_default_beats_the_published_method_on_the_next_poll(primary):
    race = load_race(primary)
    polls = judge(questions_in(primary / "polls-to-march-2020.xlsx", race), race)
    scores = evaluate(polls, date(2019, 4, 1), date(2019, 11, 23))
    assert scores.methods["state-space with house effects"].rmse <= 2.9
    assert scores.methods["state-space"].rmse < 3.6 < scores.methods["forest"].rmse
    assert 0.85 <= scores.interval_coverage <= 0.95


def test_bidens_launch_and_harriss_debate_show(polls):
    on = {(name, str(day)): share for day, name, share, *_ in hindsight(polls, date.max).rows()}
    assert on["Biden", "2019-05-03"] - on["Biden", "2019-04-18"] > 6
    assert on["Harris", "2019-07-01"] - on["Harris", "2019-06-25"] > 6


def test_the_approval_average_predicts_as_well_as_the_published_one(shared):
    layouts, race = shared / "data" / "poll-layouts", make_race(["approve", "disapprove"])
    truth = fitted(questions_in(layouts / "fivethirtyeight-approval.csv.gz", race), race)
    published = pl.read_csv(layouts / "fivethirtyeight-approval-published-average.csv")
    published = published.filter(subgroup="All polls").with_columns(
        date=pl.col("modeldate").str.to_date("%m/%d/%Y")
    )
    eves = truth.polls.drop_nulls("weight").with_columns(
        date=pl.col("start_date").dt.offset_by("-1d")
    )
    both = eves.join(truth.averages["state-space"], on=["date", "candidate"]).join(
        published, on="date"
    )
    for name in race.names:
        rows = both.filter(candidate=name).drop_nulls("as_known")
        ours, theirs = rows.select(
            rmse("as_known", "share"), rmse(f"{name}_estimate", "share")
        ).row(0)
        assert ours <= theirs


@pytest.mark.parametrize(
    ("name", "candidates", "used", "latest"),
    [
        ("europe-elects-germany.csv", ["CDU+CSU", "SPD", "BSW"], 3400, 30),
        ("fivethirtyeight-2016-wide.csv.gz", ["Clinton", "Trump"], 1100, 45),
        ("fivethirtyeight-2024-numeric-grade.csv.gz", ["Trump", "Biden"], 1100, 43),
        ("fivethirtyeight-damaged-by-spreadsheet.csv.gz", ["Trump", "Pence"], 10, 48),
        ("huffpost-2016-democratic.csv", ["Clinton", "Sanders", "O'Malley"], 260, 50),
        ("nyt-approval-2026.csv", ["Trump"], 950, 38),
        ("wide-with-date-ranges.csv", FIVE, 210, 29),
    ],
)
def test_publishers_files_are_read_as_they_are(shared, name, candidates, used, latest):
    race = make_race(candidates)
    polls = judge(questions_in(shared / "data" / "poll-layouts" / name, race), race)
    assert polls.filter(pl.col("left_out").is_null())["question"].n_unique() >= used
    average = hindsight(polls, date.max).filter(candidate=candidates[0])
    assert average["estimate"][-1] == pytest.approx(latest, abs=4)


def test_the_primarys_leaders_are_proposed(primary):
    proposal = propose_candidates(primary / "polls.csv.gz")
    assert {candidate.name for candidate in proposal.candidates} == {*FIVE, "O'Rourke"}
    assert proposal.where == {"party": "DEM"}

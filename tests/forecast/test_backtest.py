import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.races import simulate
from pollwatch.offline.backtest import backtest
from pollwatch.offline.backtest_report import block_resamples, calibration, judge, skill_over
from pollwatch.offline.train import train
from pollwatch.store.reports import Skill, read_backtest
from pollwatch.times import DAY, HOUR, date_of
from tests.forecast.support import day, make_site


@pytest.fixture(scope="module")
def tested(bursts, tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("tested"), bursts)
    return site, backtest(site.race, site.store)


def test_changing_all_posts_and_polls_after_a_time_changes_no_forecast_up_to_it(
    bursts, tested, tmp_path
):
    # Just into a fold, whose model then has the most to gain from a leak.
    time = tested[0].forecasts("backtest").group_by("model").min()["time"].sort()[2] + 7 * HOUR
    other = simulate("ramp", 5, days=155)
    counts = [
        bursts.counts.filter(pl.col("time") < time),
        other.counts.filter(pl.col("time") >= time),
    ]
    early = pl.col("end_date") < date_of(time)
    polls = pl.concat([bursts.polls.filter(early), other.polls.filter(~early)])
    site = make_site(tmp_path, replace(bursts, counts=pl.concat(counts), polls=polls))
    backtest(site.race, site.store)
    ours, theirs = (s.forecasts("backtest") for s in (tested[0], site))
    before = pl.col("time") <= time
    assert_frame_equal(ours.filter(before), theirs.filter(before), check_exact=True)
    assert "posts" in ours.filter(time=time)["basis"]
    assert not ours.filter(time=time + 2 * DAY).equals(theirs.filter(time=time + 2 * DAY))


def test_a_fold_forecasts_just_as_the_monitor_would_have(bursts, tested, tmp_path):
    fold = tested[0].forecasts("backtest").partition_by("model")[1]
    start, end = fold["time"].min(), fold["time"].max()
    site = make_site(tmp_path, bursts, until=start)
    train(site.race, site.store)
    site.add_counts(bursts.counts.filter(pl.col("time").is_between(start, end)))
    site.play(start, end)
    assert_frame_equal(site.forecasts().drop("model"), fold.drop("model"), abs_tol=1e-4)


def test_a_planted_signal_is_found_and_the_placebo_finds_none(tested):
    report = tested[1]
    skills = {rival.name: rival.skill.estimate for rival in report.rivals}
    assert (report.verdict, max(skills, key=skills.get)) == ("skill", "ensemble")
    assert report.skill.estimate >= 0.2
    assert skills["placebo"] < 0.05
    assert {"base rates", "majority vote", "random forest", "logistic regression", "stance"} < {
        *skills
    }
    assert "simulated" in report.summary


def test_its_forecasts_and_graded_alerts_are_kept_apart_from_live_ones(tested):
    site, report = tested
    alerts, episodes = site.alerts("backtest"), report.episodes
    assert site.read(read_backtest) == report
    assert (site.forecasts("backtest").height, len(alerts)) == (report.forecasts, episodes.alerts)
    assert episodes.hits == sum(alert.outcome == "hit" for alert in alerts) > episodes.false_alarms
    assert 0 < episodes.caught <= episodes.hits
    assert 24 < episodes.lead_hours < 14 * 24
    assert site.forecasts().is_empty()
    assert not site.alerts()


def test_daily_counts_with_no_signal_show_no_skill(tmp_path, cli):
    simulated = simulate("none", 0, days=200, step=DAY)
    only_posts = simulated.counts.with_columns(
        pl.lit(None, pl.Float64).alias(name) for name in simulated.counts.columns[3:]
    )
    make_site(tmp_path, replace(simulated, counts=only_posts), step=DAY)
    path = tmp_path / "forecasts.csv"
    report = json.loads(cli("-C", tmp_path, "backtest", "--json", "--forecasts", path).out)
    assert report["skill"]["estimate"] >= -0.05
    assert report["forecast_alerts"] <= 2
    assert "posts show no skill on this race" in report["summary"]
    assert [r["name"] for r in report["rivals"] if r["kind"] == "feature"] == ["posts", "share"]
    assert path.read_text().startswith("time,candidate,p_up,p_steady,p_down")
    assert report["end"] == f"{date_of(day(200))}T00:00:00Z"


def test_a_race_whose_polls_hardly_move_gets_no_verdict_on_skill(tmp_path, cli):
    site = make_site(tmp_path, simulate("burst", 0, days=80, step=DAY), step=DAY)
    with (tmp_path / "race.toml").open("a") as file:
        file.write("[forecast]\nthreshold = 20\n")
    assert "too few poll moves to tell" in cli("-C", tmp_path, "backtest").out.splitlines()[-1]
    assert abs(site.read(read_backtest).skill.estimate) < 0.05


@pytest.mark.parametrize(
    ("skill", "placebo", "moves", "verdict"),
    [
        ((0.3, 0.1, 0.5), 0, 30, "skill"),
        ((0.3, 0.1, 0.5), 0, 5, "too-few-moves"),
        ((0.3, 0.1, 0.5), 0.25, 30, "unclear"),
        ((0.1, -0.1, 0.3), 0, 30, "unclear"),
        ((0.01, 0.001, 0.02), 0, 30, "no-skill"),
    ],
)
def test_skill_is_claimed_only_when_it_is_sure_and_beats_the_placebo(
    skill, placebo, moves, verdict
):
    assert judge(Skill(*skill), Skill(placebo, 0, 0), moves) == verdict


def test_the_interval_allows_for_errors_that_come_in_runs():
    errors = 1 + np.random.default_rng(0).normal(0, 0.2, 25).repeat(10)
    by_day, by_block = (skill_over(errors, np.ones(250), block_resamples(250, b)) for b in (1, 14))
    assert by_block.high - by_block.low > 2 * (by_day.high - by_day.low)


def test_calibration_sets_what_was_said_beside_what_happened():
    bins = calibration(np.array([[0.75, 0.25, 0.0]] * 4), np.array([0, 0, 0, 1]))
    assert [(b.forecast, b.observed, b.count) for b in bins] == [(0, 0, 4), (0.75, 0.75, 4)]


def test_the_daily_counts_of_the_2019_primary_backtest_as_they_are(shared, tmp_path, cli):
    data = shared / "data" / "us-primary-2019"
    (tmp_path / "race.toml").write_bytes((data / "race.toml").read_bytes())
    cli("-C", tmp_path, "import-counts", data / "daily-counts.csv")
    cli("-C", tmp_path, "polls", "import", data / "polls.csv.gz")
    report = json.loads(cli("-C", tmp_path, "backtest", "--json").out)
    assert report["graded"] > 400
    assert report["verdict"] != "skill"
    assert report["forecast_alerts"] <= 2

"""Races unlike the usual one still train, forecast and backtest."""

from dataclasses import replace

import polars as pl
import pytest

from benchmarks.races import simulate
from pollwatch.offline.backtest import backtest
from pollwatch.offline.train import train
from pollwatch.times import DAY, date_of
from tests.forecast.support import day, make_site

FIRST = pl.col("candidate") == "Candidate A"


def counts_changed(change):
    return lambda race: replace(race, counts=change(race.counts))


def polls_changed(change):
    return lambda race: replace(race, polls=change(race.polls))


def joining_late(polls):
    return polls.with_columns(pl.when(pl.col("end_date") > date_of(day(70))).then("Candidate B"))


ODD = {
    "constant counts": counts_changed(lambda c: c.with_columns(pl.col(pl.Float64) * 0 + 1)),
    "a candidate with no posts": counts_changed(lambda c: c.filter(~FIRST)),
    "a gap of three weeks": counts_changed(
        lambda c: c.filter(~pl.col("time").is_between(day(55), day(77)))
    ),
    "a poll a fortnight": polls_changed(lambda p: p.gather_every(p.height // 7)),
    "a candidate who joins late": polls_changed(joining_late),
    "polls that stop early": polls_changed(
        lambda p: p.filter(pl.col("end_date") < date_of(day(85)))
    ),
    "one candidate": lambda race: replace(
        race, names=race.names[:1], counts=race.counts.filter(FIRST), polls=race.polls[:, :5]
    ),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_race_gives_sound_forecasts(name, tmp_path):
    site = make_site(tmp_path, ODD[name](simulate("burst", 2, days=100, step=DAY)), step=DAY)
    train(site.race, site.store)
    site.play(day(100), day(102))
    assert -1 < backtest(site.race, site.store).skill.estimate < 1
    for forecasts in site.forecasts(), site.forecasts("backtest"):
        chances = forecasts.select("p_up", "p_steady", "p_down").to_numpy()
        assert len(chances) >= 3
        assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_a_long_horizon_and_a_short_window_are_settings(tmp_path):
    site = make_site(tmp_path, simulate("burst", 1, days=130), until=day(125))
    site = site.with_settings(horizon_days=60, threshold=2.0, window_hours=12, memory_days=2)
    assert train(site.race, site.store).horizon_days == 60
    site.play(day(125), day(126))
    assert site.forecasts().height == 25 * 5

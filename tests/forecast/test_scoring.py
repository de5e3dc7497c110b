import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pollwatch.models.labels import SETTLE_DAYS
from pollwatch.store.db import get_state
from pollwatch.store.polls import read_average
from pollwatch.store.reports import read_track_record
from pollwatch.tables import COUNT_FEATURES
from pollwatch.times import DAY, HOUR, date_of
from tests.forecast.support import day


@pytest.fixture(scope="module")
def played(trained_once, tmp_path_factory):
    site = trained_once.copy(tmp_path_factory.mktemp("played"))
    site.play(day(149), day(200))
    return site


def test_every_step_from_the_end_of_training_has_a_forecast_for_each_candidate(played):
    forecasts = played.forecasts()
    assert forecasts["time"].to_list() == np.arange(day(150), day(200) + 1, HOUR).repeat(5).tolist()
    chances = forecasts.select("p_up", "p_steady", "p_down").to_numpy()
    assert chances.min() >= 0
    assert chances.sum(axis=1) == pytest.approx(1, abs=2e-6)


def test_single_steps_and_restarts_change_no_forecast_alert_or_grade(played, trained):
    onset = played.alerts()[1].time
    for end in [*range(onset - 13 * HOUR, onset + 13 * HOUR, HOUR), day(185) + 5 * HOUR, day(200)]:
        trained.play(day(149), end)
    assert_frame_equal(trained.forecasts(), played.forecasts(), check_exact=True)
    assert trained.alerts() == played.alerts()
    assert trained.read(read_track_record) == played.read(read_track_record)


def test_a_forecast_reads_no_window_from_its_own_time_on(played, trained, bursts):
    onset = played.alerts()[0].time
    later = bursts.counts.filter(pl.col("time") >= onset)
    trained.add_counts(
        later.with_columns(pl.col("posts", "supportive", "opposing") * 9, stance=0.9)
    )
    trained.play(day(149), day(200))
    before = pl.col("time") <= onset
    assert_frame_equal(trained.forecasts().filter(before), played.forecasts().filter(before))
    assert not trained.forecasts().equals(played.forecasts())


def test_an_alert_records_what_lies_behind_it(played):
    assert len(played.alerts()) >= 3
    for alert in played.alerts():
        details, match = alert.details, alert.details["matches"][0]
        issued = played.forecasts().filter(time=alert.time, candidate=alert.candidate)
        assert alert.probability == issued[f"p_{alert.direction}"].item() >= 0.6
        assert (details["horizon_days"], details["model"]) == (7, played.read(get_state, "model"))
        assert "No backtest has been run" in alert.summary
        assert next(iter(details["contributions"])) == match["feature"]
        assert match["window_start"] + len(match["window"]) * HOUR == alert.time
        at = (match["start"] - match["window_start"]) // HOUR
        under = np.array(match["window"][at : at + len(match["shapelet"])], float)
        assert np.nansum(under * match["shapelet"]) > 0


def test_alerts_and_forecasts_are_graded_by_the_later_average(played):
    average = played.read(read_average)
    estimate = {(row[0], row[1]): row[2] for row in average.iter_rows()}

    def label(time, name):
        change = estimate[date_of(time + 7 * DAY), name] - estimate[date_of(time), name]
        return "up" if change >= 1 else "down" if change <= -1 else "steady"

    record = played.read(read_track_record)
    assert day(195) <= record.graded_until + (7 + SETTLE_DAYS) * DAY <= day(200)
    for alert in played.alerts():
        if alert.time < record.graded_until:
            assert (alert.outcome == "hit") == (
                label(alert.time, alert.candidate) == alert.direction
            )
        else:
            assert alert.outcome is None
    outcomes = [alert.outcome for alert in played.alerts()]
    assert (record.hits, record.misses) == (outcomes.count("hit"), outcomes.count("miss"))
    assert record.hits
    errors = [
        sum(
            (row[f"p_{d}"] - (d == label(row["time"], row["candidate"]))) ** 2
            for d in ("up", "steady", "down")
        )
        for row in played.forecasts().filter(pl.col("time") < record.graded_until).to_dicts()
    ]
    assert (record.graded, record.brier) == (len(errors), pytest.approx(np.mean(errors)))
    assert record.skill > 0.1


def test_with_most_of_the_window_missing_the_forecast_is_that_of_the_polls(trained):
    with trained.store.write() as db:
        db.execute(
            "UPDATE windows SET coverage = 'partial' WHERE candidate = 'Candidate B' "
            "AND time >= ? AND time < ?",
            (day(151), day(154)),
        )
    trained.play(day(150), day(157))
    gaps = trained.forecasts().filter(basis="gap")
    assert gaps["candidate"].unique().to_list() == ["Candidate B"]
    assert (gaps["time"].min(), gaps["time"].max()) == (day(153) + HOUR, day(156) - HOUR)
    assert gaps["p_up"].equals(gaps["polls_up"])


def test_counts_that_stop_arriving_are_a_gap_and_not_a_calm(trained):
    blanks = ", ".join(f"{name} = NULL" for name in COUNT_FEATURES[1:])
    with trained.store.write() as db:
        db.execute(f"UPDATE windows SET {blanks} WHERE time >= ?", (day(151),))
    trained.play(day(150), day(157))
    assert set(trained.forecasts().filter(pl.col("time") > day(154))["basis"]) == {"gap"}


def test_scoring_does_not_import_scikit_learn(trained):
    script = f"""
import sys
from pathlib import Path
from pollwatch.race import load_race
from pollwatch.store.db import Store
from pollwatch.stream.monitor import Tick
from pollwatch.stream.scoring import Forecasts
store = Store(Path(sys.argv[1]))
with store.write() as db:
    tick = Tick(range({day(160)}, {day(160) + 1}), {HOUR}, now=0, live=False)
    Forecasts(load_race(store.folder), store)(db, tick)
sys.exit("sklearn" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, trained.folder], check=True)
    assert trained.forecasts().height == 5


def test_forecasts_for_one_threshold_are_not_graded_by_another(trained):
    trained.play(day(150), day(155))
    trained.with_settings(threshold=5).play(day(155), day(190))
    assert trained.forecasts().height > 0
    assert trained.read(read_track_record).graded == 0


def test_hours_that_the_model_was_trained_on_get_a_message_and_no_forecast(trained, caplog):
    trained.play(day(130), day(149))
    assert trained.forecasts().is_empty()
    assert caplog.text.count("earlier times get no forecast") == 1


def test_a_running_monitor_sees_late_posts_just_as_a_fresh_one_does(trained, bursts, tmp_path):
    monitor = trained.monitor()
    trained.play(day(150), day(152), monitor)
    late = bursts.counts.filter(pl.col("time").is_between(day(147), day(148)))
    trained.add_counts(
        late.with_columns(pl.col("supportive", "supportive_authors") * 4, stance=0.6)
    )
    fresh = trained.copy(tmp_path / "fresh")
    trained.play(day(150), day(153), monitor)
    fresh.play(day(150), day(153))
    assert_frame_equal(trained.forecasts(), fresh.forecasts(), check_exact=True)

import json
from dataclasses import replace

import polars as pl
import pytest

from benchmarks.races import FIRST_DAY, simulate, write_race
from pollwatch.errors import PollwatchError
from pollwatch.models.fitting import fit_forecaster
from pollwatch.offline.retrain import retrain
from pollwatch.offline.train import train
from pollwatch.store.db import Store, set_state
from pollwatch.store.models import (
    activate,
    active_version,
    install_model,
    list_models,
    pack_model,
    read_active_model,
    read_model_problem,
)
from pollwatch.times import DAY, HOUR, date_of
from tests.forecast.support import day, make_site


@pytest.fixture(scope="module")
def two_models_once(trained_once, tmp_path_factory):
    site = trained_once.copy(tmp_path_factory.mktemp("two"))
    old, new = site.read(active_version), train(site.race, site.store).version
    with site.store.write() as db:
        activate(db, old)
    return site, old, new


@pytest.fixture
def two_models(two_models_once, tmp_path):
    """The model of day 150, which is active, and that of day 200."""
    site, old, new = two_models_once
    return site.copy(tmp_path / "race"), old, new


def test_a_model_names_the_features_and_shapelets_that_it_uses(trained):
    model = read_active_model(trained.store)
    assert sum(model.weights.values()) == pytest.approx(1, abs=0.01)
    assert model.weights["reposts"] + model.weights["replies"] < 0.1
    assert model.shapelets[0].feature.startswith(("stance", "supportive", "opposing"))


def test_polls_published_after_the_windows_end_change_no_model(bursts, trained, tmp_path):
    known = bursts.polls.filter(pl.col("end_date") < date_of(day(150)))
    site = make_site(tmp_path / "early", replace(bursts, polls=known), until=day(150))
    assert train(site.race, site.store) == read_active_model(trained.store)


def test_with_no_signal_the_model_is_that_of_the_polls(tmp_path, cli):
    simulated = simulate("none", 0, days=130, step=DAY)
    site = make_site(tmp_path, simulated, until=day(120), step=DAY)
    assert "fall back to base rates" in cli("-C", tmp_path, "train").out
    assert site.play(day(120), day(130)) == []
    assert site.forecasts()["basis"].to_list() == ["polls"] * 55


def test_a_running_monitor_takes_up_a_new_model_but_not_for_hours_it_was_trained_on(
    two_models, cli
):
    site, old, new = two_models
    monitor = site.monitor()
    site.play(day(199), day(199), monitor)
    cli("-C", site.folder, "models", "use", new)
    site.play(day(199), day(200) + HOUR, monitor)
    firsts = site.forecasts().group_by("model").agg(pl.col("time").min())
    assert dict(firsts.rows()) == {old: day(199), new: day(200)}
    assert site.forecasts().height == 26 * 5


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.npz", lambda data: data[:-9], "wrong checksum"),
        ("model.json", lambda data: data[:99], "model.json is damaged"),
        ("model.json", lambda data: data.replace(b'"moves": ', b'"moves": 1'), "wrong checksum"),
        ("model.json", lambda data: data.replace(b'"format": 1', b'"format": 9', 1), "format is 9"),
    ],
)
def test_a_damaged_model_is_refused_and_the_old_one_serves_on(two_models, cli, name, damage, cause):
    site, old, new = two_models
    site.play(day(200), day(200))
    path = site.folder / "models" / new / name
    path.write_bytes(damage(path.read_bytes()))
    assert cause in cli("-C", site.folder, "models", "use", new, fails=True).err
    with site.store.write() as db:
        activate(db, new)
    site.play(day(200), day(200) + HOUR)
    assert site.forecasts()["model"].to_list() == [old] * 10
    assert cause in site.read(read_model_problem)


def test_a_model_of_other_aliases_serves_its_polls_alone(bursts, tmp_path):
    site = make_site(tmp_path, bursts, until=day(150))
    with site.store.write() as db:
        db.execute("DELETE FROM counts")  # As if the windows had been counted from posts.
    train(site.race, site.store)
    with site.store.write() as db:
        set_state(db, "matching", 1)
    site.play(day(150), day(150))
    assert site.forecasts()["basis"].to_list() == ["polls"] * 5
    assert "other aliases or another stance model" in site.read(read_model_problem)


def test_a_model_of_another_horizon_issues_nothing_and_is_retrained(trained):
    site = trained.with_settings(horizon_days=10)
    site.play(day(150), day(151))
    assert site.forecasts().is_empty()
    assert "horizon_days = 7" in site.read(read_model_problem)
    assert retrain(site.race, site.store).horizon_days == 10


def test_a_packed_model_installs_on_another_host(trained, tmp_path):
    packed, other = pack_model(trained.folder, trained.read(active_version)), Store(tmp_path)
    with pytest.raises(PollwatchError, match="damaged"):
        install_model(other, packed[:-1])
    assert install_model(other, packed) == install_model(other, packed)
    assert list_models(tmp_path) == [read_active_model(other)] == list_models(trained.folder)


def test_models_are_listed_and_an_unknown_one_is_refused(two_models, cli):
    site, old, new = two_models
    assert f"* {old}" in cli("-C", site.folder, "models", "list").out
    listed = json.loads(cli("-C", site.folder, "models", "list", "--json").out)
    assert (listed["active"], [m["version"] for m in listed["models"]]) == (old, [old, new])
    assert "no model" in cli("-C", site.folder, "models", "use", "../race", fails=True).err


def test_retraining_promotes_a_better_model_and_then_waits_for_new_polls(bursts, tmp_path, cli):
    site = make_site(tmp_path, bursts, until=day(42))
    assert not train(site.race, site.store).uses_posts
    site.add_counts(bursts.counts)
    assert "It uses posts" in cli("-C", tmp_path, "retrain").out
    assert "stays" in cli("-C", tmp_path, "retrain").err
    assert len(list_models(tmp_path)) == 2


def test_retraining_keeps_a_model_that_is_better_out_of_sample(trained, monkeypatch):
    def misled(lessons):
        return fit_forecaster(replace(lessons, changes=-lessons.changes))

    monkeypatch.setattr("pollwatch.offline.retrain.fit_forecaster", misled)
    before = trained.read(active_version)
    assert retrain(trained.race, trained.store) is None
    assert trained.read(active_version) == before


@pytest.mark.parametrize("command", ["train", "retrain", "backtest"])
def test_too_little_data_is_one_clear_message_and_changes_nothing(tmp_path, cli, command):
    simulated = simulate("none", 0, days=30, step=DAY)
    write_race(tmp_path, simulated)
    assert "no posts yet" in cli("-C", tmp_path, command, fails=True).err
    site = make_site(tmp_path, simulated, step=DAY)
    message = cli("-C", tmp_path, command, fails=True).err
    assert message.count("\n") == 1
    assert "Too little data" in message
    assert f"The posts run from {FIRST_DAY}" in message
    assert retrain(site.race, site.store) is None
    assert not (tmp_path / "models").exists()

"""What happens around a monitor that is running."""

import os
import time
from datetime import UTC, datetime

import polars as pl

from pollwatch.store.db import Store, get_state
from pollwatch.times import DAY, HOUR
from tests.core.receivers import wait_for
from tests.core.support import START, make_race, post, rows_of, steady, windows, write_csv
from tests.drills.support import exports, finish, start


def state(folder, key):
    with Store(folder).read() as db:
        return get_state(db, key)


def test_other_commands_and_a_backup_work_during_a_replay(story, cli, tmp_path):
    folder = story.before("run", tmp_path / "race")
    others = [story.commands["import"], ["polls", "fit"], ["export", "windows"], ["train"]]
    processes = [start(folder, *command) for command in (story.commands["run"], *others)]
    wait_for(lambda: state(folder, "closed"), 200)
    cli("-C", folder, "backup", tmp_path / "copy")
    for process in processes:
        status, messages = finish(process)
        assert status == 0, messages
    cli("-C", tmp_path / "copy", *story.commands["run"])
    for race in (folder, tmp_path / "copy"):
        tables = exports(race)
        assert all(tables[name] == story.after["run"][name] for name in ("windows", "average"))


def test_a_live_monitor_takes_an_import_follows_its_settings_and_stops_cleanly(cli, tmp_path):
    _, store = make_race(tmp_path)
    monitor = start(tmp_path, "run", "--port", 0)
    try:
        wait_for(lambda: state(tmp_path, "pulse"), 200)
        hours = [(int(time.time()) - START) // HOUR - 5]
        cli("-C", tmp_path, "import", write_csv(tmp_path / "posts.csv", steady(hours)))
        make_race(tmp_path, tables='[[candidates]]\nname = "Speaker"\naliases = ["speaks"]')
        wait_for(lambda: windows(store, "Speaker")["posts"].sum() == 30)
    finally:
        monitor.terminate()
    status, messages = finish(monitor)
    assert status == 0 and "race.toml has changed" in messages


def test_daylight_saving_on_this_machine_moves_no_window(tmp_path):
    change = int(datetime(2019, 11, 3, tzinfo=UTC).timestamp())
    hours = range((change - START) // HOUR, (change - START) // HOUR + 24)
    _, store = make_race(tmp_path)
    path = write_csv(tmp_path / "posts.csv", steady(hours))
    assert (
        finish(start(tmp_path, "import", path, env=os.environ | {"TZ": "America/Toronto"}))[0] == 0
    )
    expected = [(change + n * HOUR, 30) for n in range(24)]
    assert windows(store, "Alder").select("time", "posts").rows() == expected


def test_posts_dated_in_the_future_open_no_window(cli, tmp_path):
    _, store = make_race(tmp_path)
    now = int(time.time())
    posts = [
        *steady([(now - START) // HOUR - 1]),
        post("a", now + 9 * HOUR),
        post("b", now + 99 * DAY),
    ]
    cli("-C", tmp_path, "run", "--replay", write_csv(tmp_path / "posts.csv", posts))
    assert windows(store)["time"].max() <= time.time()
    assert windows(store)["posts"].sum() == 30


def test_a_debate_night_with_a_hundred_times_the_posts_is_one_surge(story, cli, tmp_path):
    posts = pl.read_csv(story.files.recent, infer_schema=False)
    night = posts.filter(pl.col("created_at").str.contains("2019-06-25T0[12]"))
    crowd = [night.with_columns(pl.col("id", "author_id") + str(n).zfill(3)) for n in range(99)]
    pl.concat([posts, *crowd]).write_csv(tmp_path / "debate.csv")
    cli("-C", story.before("run", tmp_path), "run", "--replay", tmp_path / "debate.csv")
    tables = exports(tmp_path)
    surges = [
        a for a in rows_of(tables["alerts"]) if a["kind"] == "surge" and "06-25T0" in a["time"]
    ]
    assert sorted(alert["candidate"] for alert in surges) == ["Alder", "Birch", "Cedar", "Maple"]
    assert all(0 <= float(row["p_up"]) <= 1 for row in rows_of(tables["forecasts"]))
    assert "missing" not in tables["windows"].split("2019-06-25")[-1]

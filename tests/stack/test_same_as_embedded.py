"""The stack and the embedded runtime, given the same files, through one failure after another."""

import shutil
import signal
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pollwatch.offline.simulate import write_race
from pollwatch.race import load_race
from pollwatch.store.alerts import read_alerts
from pollwatch.store.db import Store
from pollwatch.store.forecasts import read_forecasts
from pollwatch.store.models import active_version
from pollwatch.store.polls import read_average
from pollwatch.store.windows import read_windows
from pollwatch.times import DAY
from tests.stack.servers import wait_for
from tests.stack.site import assignment

pytestmark = pytest.mark.stack

PARTS = 7
ALERT_FIELDS = ("time", "id", "kind", "direction", "probability", "outcome", "summary")


@dataclass
class Files:
    settings: Path
    history: list[Path]
    polls: Path
    replays: list[list[Path]]


@pytest.fixture
def canada(shared):
    folder = shared / "data" / "canada-2019"
    posts = sorted((folder / "posts").iterdir())
    july = [path for path in posts if "_201907" in path.name]
    replays = [july[31 * part // PARTS : 31 * (part + 1) // PARTS] for part in range(PARTS)]
    return Files(folder / "race.toml", posts[: -len(july)], folder / "polls.csv", replays)


@pytest.fixture
def simulated(tmp_path):
    files = write_race(tmp_path / "simulated", 19_000 * DAY)
    recent = pl.read_csv(files.recent, infer_schema=False)
    part = (pl.col("created_at").str.head(10).rank("dense") - 1) * PARTS // 45
    paths = [tmp_path / f"part{number}.csv" for number in range(PARTS)]
    for number, path in enumerate(paths):
        recent.filter(part == number).write_csv(path)
    settings = tmp_path / "simulated" / "race.toml"
    return Files(settings, [files.history], files.polls, [[path] for path in paths])


class Pair:
    """One race in both runtimes, trained on its history."""

    def __init__(self, site, cli, files):
        self.site, self.cli = site, cli
        self.embedded, self.race = (self._copy(files.settings, name) for name in ("one", "two"))
        self.workers = site.workers(2, self.race)
        cli("-C", self.race.folder, "collect", "--history", *files.history)
        cli("-C", self.embedded.folder, "import", *files.history)
        for race, train in (self.embedded, "train"), (self.race, "offline"):
            cli("-C", race.folder, "polls", "import", files.polls)
            cli("-C", race.folder, train)
        with Store(self.embedded.folder).read() as one, Store(self.race.folder).read() as two:
            assert active_version(one) == active_version(two)

    def _copy(self, settings, name):
        (folder := self.site.folder / name).mkdir()
        shutil.copyfile(settings, folder / "race.toml")
        return load_race(folder)

    def play(self, paths):
        """Returns as soon as Kafka has the posts, so that a failure meets the workers at work."""
        self.cli("-C", self.embedded.folder, "run", "--replay", *paths)
        self.cli("-C", self.race.folder, "collect", *paths)

    def worker(self, owner):
        self.site.await_sharing(self.workers, [self.race])
        (worker,) = [each for each in self.workers if assignment(each)[1] == owner]
        return worker

    def assert_same_points(self):
        points = self.site.settle(self.race)
        with Store(self.embedded.folder).read() as db:
            windows, forecasts, alerts = read_windows(db), read_forecasts(db), read_alerts(db)
            average = read_average(db).select(
                pl.col("date").dt.epoch("s").alias("time"), "candidate", "estimate", "as_known"
            )
        assert_frame_equal(points.read_windows(points.read_state()), windows, check_exact=True)
        assert_frame_equal(points.read("forecasts", forecasts.schema), forecasts, check_exact=True)
        assert_frame_equal(points.read("average", average.schema), average, check_exact=True)
        stored = points.influx.query("SELECT * FROM alerts")
        assert Counter(tuple(map(row.get, ALERT_FIELDS)) for row in stored) == Counter(
            tuple(getattr(alert, field) for field in ALERT_FIELDS) for alert in alerts
        )
        return windows, forecasts, alerts

    def assert_same(self):
        windows, forecasts, alerts = self.assert_same_points()
        ids = sorted(alert.id for alert in alerts)
        wait_for(lambda: len(self.site.announced(self.race)) >= len(ids), "the alerts topic")
        wait_for(lambda: len(self.site.grafana.annotations) >= len(ids), "the annotations")
        assert sorted(alert["id"] for alert in self.site.announced(self.race)) == ids
        assert self.site.grafana.alert_ids() == ids
        return windows, forecasts, alerts


@pytest.mark.parametrize("data", ["simulated", "canada"])
def test_two_workers_equal_the_embedded_runtime_whatever_fails(site, cli, request, data):
    files = request.getfixturevalue(data)
    pair = Pair(site, cli, files)
    drills = (
        let_nothing_fail,
        kill_the_other_worker,
        kill_the_owner,
        move_to_an_empty_disk_while_grafana_is_down,
        restart_the_broker,
        stop_influxdb_and_lose_grafanas_answers,
        freeze_the_owner,
    )
    for drill, paths in zip(drills, files.replays, strict=True):
        drill(pair, paths)
        windows, forecasts, alerts = pair.assert_same()
    if data == "canada":
        assert (windows["coverage"] == "missing").sum() == 91 * 4
        assert forecasts.height >= 31 * 24 * 4
    else:
        assert any(alert.kind == "trend-change" and alert.outcome for alert in alerts)


def let_nothing_fail(pair, paths):
    pair.play(paths)


def kill_the_other_worker(pair, paths):
    worker = pair.worker(owner=False)
    pair.play(paths)
    worker.kill()
    worker.start()


def kill_the_owner(pair, paths):
    pair.site.settle(pair.race)
    worker, journal = pair.worker(owner=True), pair.site.topics(pair.race).journal
    before = journal.ends()
    pair.play(paths)
    wait_for(lambda: journal.ends() != before, "the owner to be at work")
    worker.kill()
    worker.start()


def move_to_an_empty_disk_while_grafana_is_down(pair, paths):
    pair.site.grafana.down = True
    pair.play(paths)
    pair.assert_same_points()
    for worker in pair.workers:
        worker.kill()
    pair.site.settle(pair.race).influx.query(
        f"DROP DATABASE {pair.site.env['POLLWATCH_KAFKA_PREFIX']}"
    )
    pair.site.grafana.down = False
    pair.workers = pair.site.workers(2, pair.race)


def restart_the_broker(pair, paths):
    pair.play(paths)
    pair.site.kafka.kill()
    pair.site.kafka.start()


def stop_influxdb_and_lose_grafanas_answers(pair, paths):
    pair.site.grafana.loses_answers = True
    owner = pair.worker(owner=True)
    seen = len(owner.output)
    pair.site.influxdb.kill()
    pair.play(paths)
    owner.wait_for(lambda: "it will be written later" in owner.output[seen:], "a failed write")
    pair.site.influxdb.start()


def freeze_the_owner(pair, paths):
    owner, other = pair.worker(owner=True), pair.worker(owner=False)
    owner.process.send_signal(signal.SIGSTOP)
    pair.play(paths)
    other.wait_for(lambda: assignment(other)[1], "the race to move")
    pair.site.settle(pair.race)
    seen = len(owner.output)
    owner.process.send_signal(signal.SIGCONT)
    owner.wait_for(lambda: "Assigned" in owner.output[seen:], "the old owner to come back")

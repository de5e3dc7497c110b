"""The sources behind `collect`, and `backfill --stack`, on real Kafka and InfluxDB servers."""

import time

import pytest

from pollwatch.times import HOUR, floor
from tests.core.support import post, write_csv
from tests.sources.jetstream import chatter, jetstream
from tests.sources.support import at, race_with, source
from tests.sources.test_backfill import COMMAND, POSTS, outside_day
from tests.sources.x_server import TOKEN, tweet, x_api
from tests.stack.servers import wait_for

pytestmark = pytest.mark.stack


def stored(site, race):
    points = site.settle(race)
    return points.read_windows(points.read_state()).filter(candidate="Alder")


def test_backfill_reads_influxdb_and_sends_to_kafka(tmp_path, site, cli):
    race, store = race_with(tmp_path / "race", COMMAND)
    write_csv(race.folder / "supply.csv", POSTS)
    site.workers(1, race)
    site.send(race, [write_csv(tmp_path / "have.csv", outside_day(3))])
    assert stored(site, race).filter(time=at(80))["coverage"].item() == "missing"
    report = cli("-C", race.folder, "backfill", "--stack").out
    assert "Filled 24 h of gaps and 0 low days. Remaining: 0 h" in report
    assert stored(site, race)["posts"].to_list() == [20] * 144
    assert not store.path.exists()


def test_collect_runs_every_kind_of_source(tmp_path, site):
    now = int(time.time())
    wait_for(lambda: 35 < time.time() % HOUR < HOUR - 30, "the hour to be under way", 90)
    hour = floor(int(time.time()), HOUR)
    with jetstream() as stream, x_api(time.time) as api:
        stream.history = chatter(hour - HOUR, now, "Alder")
        api.tweets = [tweet(hour + 1)]
        race, _ = race_with(
            tmp_path / "race",
            source("bluesky", hosts=[stream.url], rewind_hours=1),
            source("x", url=api.url, spending_cap=1),
            source("folder", path="inbox"),
            COMMAND,
        )
        (race.folder / "inbox").mkdir()
        write_csv(race.folder / "inbox" / "a.csv", [post("filed", hour - 9)])
        write_csv(race.folder / "supply.csv", [post("scraped", hour + 1)])
        site.workers(1, race)
        collector = site.start("-C", race.folder, "collect", X_BEARER_TOKEN=TOKEN)

        def posts_of_the_last_hour():
            return stored(site, race).filter(time=hour - HOUR)["posts"].to_list()

        wait_for(lambda: posts_of_the_last_hour() == [61], "Bluesky's and the folder's posts")
        wait_for(lambda: api.dollars and (race.folder / "calls").exists(), "X and the scraper")
        assert collector.alive
        assert "Source " not in collector.output

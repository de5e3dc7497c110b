"""Workers with live sources, subscribers, bad records and more than one race."""

import json
import time
from contextlib import closing

import polars as pl
import pytest
from kafka import KafkaAdminClient, TopicPartition

from pollwatch.features.coverage import Claim
from pollwatch.store.db import Store
from pollwatch.store.posts import unpack_hour
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.stack.producer import Parcel, Sender
from pollwatch.stream.stack.settings import race_key
from pollwatch.times import HOUR, floor, iso
from tests.stack.made import AWKWARD, START, make_posts, make_race
from tests.stack.panels import RULES, interpolate, values_of
from tests.stack.servers import wait_for

pytestmark = pytest.mark.stack

SOURCE = '[[sources]]\nkind = "folder"\nname = "feed"\npath = "inbox"\nscan_seconds = 0.2'
SUBSCRIBER = '[[subscribers]]\nname = "desk"\nwebhook_env = "HOOK"\nsecret_env = "HOOK_SECRET"'


def hour_of_posts(hour, text="alpha", **receipt):
    start = START + hour * HOUR
    claims = (Claim(start, start + HOUR),)
    posts = make_posts(range(start, start + HOUR, 60), text)
    return Batch(Receipt("feed", claims, live=False, **receipt), posts)


def windows(site, race, name="Alpha"):
    points = site.settle(race)
    return (
        points.read_windows(points.read_state())
        .filter(candidate=name)
        .select("coverage", "posts")
        .rows()
    )


def view_of(worker, race):
    return Store(worker.log.with_suffix("") / race_key(race) / "worker")


def test_two_races_share_a_worker_over_tls_and_bad_records_are_set_aside(site, tmp_path):
    plain, awkward = make_race(tmp_path / "a"), make_race(tmp_path / "b", 'A "b", \\', AWKWARD)
    site.workers(1, plain, awkward, **site.kafka.secure_env)
    Sender(site.topics(awkward).posts).deliver(hour_of_posts(0, "gamma"))

    topics = site.topics(plain)
    sender = Sender(topics.posts)
    sender.deliver(hour_of_posts(0))
    sender.send(Parcel(hour_of_posts(1).receipt, b"not posts", (START + HOUR, START + 2 * HOUR)))
    topics.posts.send(b'{"text": "from another program"}', partition=1)
    topics.mentions.send(b"PW\x01junk")
    # Random ids do not compress, so this batch is larger than a record.
    ids = pl.int_range(80_000, eager=True).hash().cast(pl.String)
    sender.deliver(hour_of_posts(2, deleted_posts=tuple(ids)))

    assert windows(site, plain) == [("complete", 60), ("missing", None), ("complete", 60)]
    assert windows(site, awkward, AWKWARD[2]) == [("complete", 60)]
    letters = {r.value[:3]: dict(r.headers) for r in topics.dead_letters.records(0, 3)}
    assert b"not a pollwatch record" in letters[b'{"t']["reason"]
    assert letters[b'{"t']["from"].startswith(f"{topics.posts.name}, partition 1".encode())
    assert topics.dead_letters.ends() == [3]


def test_a_new_owner_rebuilds_without_the_text_that_kafka_has_dropped(site, cli, tmp_path):
    race = make_race(tmp_path / "race")
    (first,) = site.workers(1, race)
    topics = site.topics(race)
    sender = Sender(topics.posts)
    sender.deliver(hour_of_posts(0))
    site.settle(race)
    with closing(KafkaAdminClient(bootstrap_servers=site.kafka.address)) as admin:
        admin.delete_records({TopicPartition(topics.mentions.name, 0): topics.mentions.ends()[0]})
    sender.deliver(hour_of_posts(1))
    site.settle(race)
    assert first.stop() == 0

    race = make_race(tmp_path / "race", names=("Alpha", "Beta", "Newcomer"))
    (second,) = site.workers(1, race)
    sender.deliver(hour_of_posts(2))
    assert windows(site, race) == [("complete", 60)] * 3
    assert windows(site, race, "Newcomer") == [("missing", None)] * 2 + [("complete", 0)]
    exported = cli("-C", view_of(second, race).folder, "export", "windows").out
    assert exported.count(",Alpha,complete,60,") == 3

    influx = site.settle(race).influx
    influx.query(f"DROP DATABASE {influx.database}")
    assert windows(site, race) == [("complete", 60)] * 3
    with view_of(second, race).read() as db:
        assert [any(unpack_hour(db, START + hour * HOUR)[1]) for hour in (0, 1)] == [False, True]

    race = make_race(tmp_path / "race", names=("Renamed", "Beta", "Newcomer"))
    for hours in 4, 5:  # The owner that meets the new name, and one that finds it in the journal.
        site.processes[-1].stop()
        site.workers(1, race)
        sender.deliver(hour_of_posts(hours - 1))
        assert windows(site, race, "Renamed") == [("complete", 60)] * hours


def test_a_live_race_alerts_each_subscriber_once_whoever_owns_it(site, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", f"{site.grafana.url}/hook")
    monkeypatch.setenv("HOOK_SECRET", "hook-s3cret")
    settings = f"deadline_seconds = 5\ngrace_seconds = 0\n{SOURCE}\n{SUBSCRIBER}"
    race = make_race(tmp_path / "race", settings=settings)
    (inbox := race.folder / "inbox").mkdir()
    hour = floor(int(time.time()), HOUR) - 2 * HOUR
    lines = [{"id": f"p{n}", "created_at": iso(hour + 60 * n), "text": "alpha"} for n in range(60)]
    (inbox / "posts.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (worker,), collector = site.workers(1, race), site.start("-C", race.folder, "collect")
    influx, hooks = site.settle(race).influx, site.grafana.hooks

    def latest(field, measurement):
        rows = influx.query(f"SELECT {field} FROM {measurement} ORDER BY time DESC LIMIT 1")
        return rows and rows[0][field]

    collector.wait_for(lambda: windows(site, race)[:1] == [("complete", 60)], "the posts")
    assert collector.stop() == 0
    wait_for(lambda: hooks and hooks[-1]["direction"] == "down", "an outage alert")
    wait_for(lambda: latest("flowing", "pipeline") == 0, "a stalled pipeline")
    wait_for(lambda: latest("undelivered", "pipeline") == 0, "the deliveries")
    stalled, now = RULES["pollwatch-stalled"]["data"][0]["model"]["query"], int(time.time())
    assert values_of(influx.query(interpolate(stalled, "", "", now - HOUR, now + 720)))[-1] == 0

    worker.kill()
    told = len(hooks)
    site.workers(1, race)
    collector.start()
    wait_for(lambda: len(hooks) > told, "a recovery alert")
    assert hooks[told]["direction"] == "up"
    assert len({hook["id"] for hook in hooks}) == len(hooks)
    assert latest("posts", "sources WHERE source = 'feed'") == 60

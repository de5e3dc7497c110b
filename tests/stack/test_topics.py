import random
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType

from pollwatch.errors import PollwatchError
from pollwatch.stream.batch import FROM_FILES, Batch
from pollwatch.stream.stack import cluster
from pollwatch.stream.stack.collector import send_files
from pollwatch.stream.stack.enrich_agent import EnrichAgent
from pollwatch.stream.stack.inbox import Inbox
from pollwatch.stream.stack.topics import RECORD_BYTES, Overtaken
from pollwatch.times import DAY
from tests.stack.made import START, make_posts, make_race
from tests.stack.servers import free_port, wait_for

pytestmark = pytest.mark.stack


def days_kept(site, topics):
    names = {kind: topic.name for kind, topic in vars(topics).items()}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names.values()]
    with closing(KafkaAdminClient(bootstrap_servers=site.kafka.address)) as admin:
        found = admin.describe_configs(resources)["topic"]
    kept = {kind: int(found[name]["retention.ms"]["value"]) for kind, name in names.items()}
    return {kind: ms // (DAY * 1000) for kind, ms in kept.items() if ms >= 0}


def test_only_topics_without_text_are_kept_for_good(site, tmp_path):
    topics = site.topics(make_race(tmp_path))
    assert (topics.posts.partitions, topics.mentions.partitions) == (4, 1)
    assert days_kept(site, topics) == {"posts": 3, "mentions": 7, "dead_letters": 3}
    stricter = site.topics(make_race(tmp_path, settings="sources = []\nposts.keep_text_days = 4"))
    wait_for(lambda: days_kept(site, stricter)["mentions"] == 4, "the shorter retention")
    assert days_kept(site, stricter)["posts"] == 3


def test_a_message_larger_than_a_record_arrives_whole_and_in_order(site, tmp_path):
    topic = site.topics(make_race(tmp_path)).mentions
    messages = [b"first", random.Random(0).randbytes(3 * RECORD_BYTES + 1), b"last"]
    assert [topic.send(message) for message in messages] == [1, 5, 6]

    inbox = Inbox(topic)
    inbox.offer(5, b"last")  # As from a group whose offset is ahead of the store's.
    assert inbox.collect(0, 0) == (list(zip((0, 4, 5), messages, strict=True)), 6)


def test_of_two_owners_only_the_first_to_write_is_read(site, tmp_path):
    journal = site.topics(make_race(tmp_path)).journal
    journal.send(b"new owner", at=0)
    for stale in b"old owner", bytes(RECORD_BYTES + 1):
        with pytest.raises(Overtaken):
            journal.send(stale, at=0)
    journal.send(b"after reading again", at=journal.ends()[0])
    assert [value for _, value in journal.read()] == [b"new owner", b"after reading again"]


def test_a_file_that_fails_half_way_sends_nothing(site, tmp_path):
    def batches():
        yield Batch(FROM_FILES, make_posts([START]))
        raise PollwatchError("line 9 is broken")

    posts = site.topics(make_race(tmp_path)).posts
    with pytest.raises(PollwatchError, match="line 9"):
        send_files(posts, batches(), replay=True)
    assert not any(posts.ends())


def test_a_worker_with_another_author_key_is_refused(site, tmp_path, monkeypatch):
    topics = site.topics(race := make_race(tmp_path))
    EnrichAgent(race, topics), EnrichAgent(race, topics)
    monkeypatch.delenv("POLLWATCH_AUTHOR_KEY")
    with pytest.raises(PollwatchError, match="same POLLWATCH_AUTHOR_KEY"):
        EnrichAgent(race, topics)


def test_a_wrong_password_certificate_or_address_gives_one_clear_line(
    site, cli, tmp_path, monkeypatch
):
    make_race(tmp_path)
    monkeypatch.setattr(cluster, "_BOOTSTRAP_SECONDS", 2)
    for change in (
        {"POLLWATCH_KAFKA_PASSWORD": "wrong-s3cret"},
        {"POLLWATCH_KAFKA_CA_FILE": ""},
        {"POLLWATCH_KAFKA_CERT_FILE": ""},
        {"POLLWATCH_KAFKA": f"127.0.0.1:{free_port()}"},
    ):
        for name, value in (site.kafka.secure_env | change).items():
            monkeypatch.setenv(name, value)
        said = cli("-C", tmp_path, "publish", fails=True).err
        assert said.startswith("Kafka at 127.0.0.1:") and said.count("\n") == 1
        assert "s3cret" not in said and "_PASSWORD" in said

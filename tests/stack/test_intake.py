"""The window agent's order of storing, with `posts` in memory and no server."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pollwatch.features.coverage import Claim
from pollwatch.store.coverage import read_claims
from pollwatch.store.db import Store, get_state
from pollwatch.store.posts import unpack_hour
from pollwatch.store.sources import read_sources
from pollwatch.store.windows import read_windows, refresh_windows
from pollwatch.stream.batch import FROM_FILES, Batch, Receipt
from pollwatch.stream.enrich import Enricher
from pollwatch.stream.stack.intake import take, without_text
from pollwatch.stream.stack.lag import Backlog, Lag
from pollwatch.stream.stack.producer import Sender
from pollwatch.stream.stack.records import Enriched, decode_batch, encode
from pollwatch.times import DAY, HOUR
from tests.stack.made import START, MemoryTopic, make_posts, make_race

PARTITIONS = 3


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    return make_race(tmp_path_factory.mktemp("race"))


@pytest.fixture(scope="module")
def enriched(race):
    enrich = Enricher(race, bytes(16))

    def records(topic):
        decoded = [(*place, *decode_batch(value)) for *place, value in topic.records]
        return [Enriched(p, offset, (stamp, enrich(batch))) for p, offset, stamp, batch in decoded]

    return records


def hour_batch(hour, receipt=None):
    start = START + hour * HOUR
    receipt = receipt or Receipt("feed", (Claim(START, start + HOUR),), live=False)
    return Batch(receipt, make_posts(range(start, start + HOUR, 60)))


def sent(batches, topic=None):
    sender = Sender(topic := topic or MemoryTopic(PARTITIONS))
    for batch in batches:
        sender.deliver(batch)
    return topic


def stored(folder, race, records):
    store = Store(Path(folder))
    with store.write():
        for record in records:
            take(store, race, record)
    return store


def coverage(store, race):
    with store.write() as db:
        refresh_windows(db, race.names)
        return read_windows(db, candidate="Alpha").select("coverage", "posts").rows()


def dead(record):
    return Enriched(record.partition, record.offset)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, PARTITIONS - 1), st.booleans()), max_size=30))
def test_no_order_or_repeat_lets_a_claim_in_before_its_posts(race, enriched, steps):
    records = enriched(sent(map(hour_batch, range(6))))
    queues = [[r for r in records if r.partition == p] for p in range(PARTITIONS)]
    done = [0] * PARTITIONS
    with tempfile.TemporaryDirectory() as folder:
        for partition, rewind in steps:
            done[partition] = 0 if rewind else done[partition] + 1
            store = stored(folder, race, queues[partition][: done[partition]][-1:])
            assert set(coverage(store, race)) <= {("complete", 60)}
        store = stored(folder, race, records)
        assert coverage(store, race) == [("complete", 60)] * 6
        with store.read() as db:
            assert (get_state(db, "history_posts"), get_state(db, "lost_batches")) == (360, None)


@pytest.mark.parametrize("expired", [False, True])
def test_no_claim_vouches_for_a_lost_batch(tmp_path, race, enriched, expired):
    records = enriched(sent(map(hour_batch, range(8))))
    records[PARTITIONS + 1 : PARTITIONS + 2] = [] if expired else [dead(records[PARTITIONS + 1])]
    found = coverage(stored(tmp_path, race, records), race)
    assert found[1][0] != "complete"
    assert found[:1] + found[2:] == [("complete", 60)] * 7


def test_a_long_run_of_lost_batches_is_all_a_gap(tmp_path, race, enriched):
    records = enriched(sent(map(hour_batch, range(9))))
    lost = slice(PARTITIONS + 1, PARTITIONS + 8)
    records[lost] = map(dead, records[lost])
    found = [row[0] == "complete" for row in coverage(stored(tmp_path, race, records), race)]
    assert found == [True, *[False] * 7, True]


def test_a_lost_part_of_a_file_is_not_complete_until_the_file_is_sent_again(
    tmp_path, race, enriched
):
    halves = [Batch(FROM_FILES, hour_batch(0).posts[start::2]) for start in (0, 1)]
    batches = [*halves, hour_batch(1, FROM_FILES)]
    records = enriched(topic := sent(batches))
    records[PARTITIONS] = dead(records[PARTITIONS])
    assert coverage(stored(tmp_path, race, records), race) == [("partial", 30), ("complete", 60)]
    again = enriched(sent(batches, topic))[len(records) :]
    assert coverage(stored(tmp_path, race, again), race) == [("complete", 60)] * 2


def test_a_replay_waits_for_what_an_earlier_collector_sent(tmp_path, race, enriched):
    topic = sent([hour_batch(0, FROM_FILES)])
    records = enriched(sent([Batch(Receipt(live=False, played=(START, START + DAY)))], topic))
    slow = records[PARTITIONS].partition
    with stored(tmp_path, race, [r for r in records if r.partition != slow]).read() as db:
        assert get_state(db, "played_until") is None
    with stored(tmp_path, race, records).read() as db:
        assert get_state(db, "played_until") == START + DAY


def test_the_next_collector_frees_receipts_that_wait_for_an_expired_record(
    tmp_path, race, enriched
):
    records = enriched(topic := sent(map(hour_batch, range(2))))
    with stored(tmp_path, race, records[:-2] + records[-1:]).read() as db:
        assert not read_claims(db, 0, START + DAY)
    store = stored(tmp_path, race, enriched(sent([], topic))[len(records) :])
    assert coverage(store, race)[-1] == ("complete", 60)


def test_a_failed_send_leaves_no_hole(tmp_path, race, enriched):
    sender = Sender(topic := MemoryTopic(PARTITIONS))
    sender.deliver(hour_batch(0))
    topic.fails = True
    with pytest.raises(TimeoutError):
        sender.deliver(hour_batch(1))
    topic.fails = False
    sender.deliver(hour_batch(1))
    assert coverage(stored(tmp_path, race, enriched(topic)), race) == [("complete", 60)] * 2


def test_a_deletion_never_overtakes_its_post(tmp_path, race, enriched):
    post = make_posts([START], prefix="at://did/post")
    deletion = Receipt("feed", deleted_posts=tuple(post["id"]))
    records = enriched(sent([Batch(Receipt("feed"), post), Batch(deletion)]))
    with stored(tmp_path, race, [*records[:-2], records[-1], records[-2]]).read() as db:
        assert not len(unpack_hour(db, START)[0])
        assert read_sources(db)["feed"].posts == 1


def test_what_is_kept_for_good_has_no_text_or_id(race, enriched):
    record = enriched(sent([hour_batch(0)]))[-1]
    (chunk,) = without_text(record).batch[1].chunks
    assert len(chunk.unpack_facts()) == 60 and chunk.records == b""
    assert b"raw-author" not in encode(record)


def test_an_agent_under_steady_traffic_is_caught_up_and_a_stuck_one_is_not():
    lag = Lag(Backlog(0, [5, 5], 3))
    lag.note([5, 4], 3)
    assert not lag.is_within(15, 1)
    for now in range(1, 40):
        lag.latest = Backlog(now, [5 + now, 5 + now], 3)
        lag.note([4 + now, 4 + now], 3)
        assert lag.is_within(3, now)
    lag.latest = Backlog(60, [99, 99], 3)
    lag.note([99, 43], 3)
    assert not lag.is_within(15, 60)
    assert lag.latest.records_left([99, 43], 2) == 57

import json

import polars as pl
import pytest

from pollwatch.store.posts import unpack_hour
from tests.core.support import START, windows
from tests.sources.jetstream import DROP, chatter, commit, event, jetstream
from tests.sources.support import at, counts, race_with, running, source, wait_for


@pytest.fixture
def stream():
    with jetstream() as server:
        yield server


def watching(folder, *streams, settings="", **options):
    hosts = [stream.url for stream in streams]
    return race_with(folder, source("bluesky", hosts=hosts, **options), settings=settings)


def catch_up(live, time):
    live.wait_until_reached("bluesky", time)
    live.move_to(max(time, live.now) + 70)


def stored_text(store, hour):
    with store.read() as db:
        return b" ".join(unpack_hour(db, at(hour))[1]).decode()


def test_a_troubled_stream_gives_a_clean_runs_windows_and_marks_the_lost_span(tmp_path, stream):
    texts = ["Alder is great", "Birch is awful", "Alder and Birch", "about nothing"]
    events = [
        event(time, texts[n % 4], did=f"did:plc:a{n % 7}")
        for n, time in enumerate(range(at(0), at(8, 1), 30))
    ]

    def between(start, end):
        return [e for e in events if start <= e["time_us"] // 10**6 < end]

    clean_race, clean = watching(tmp_path / "clean", stream, rewind_hours=8)
    stream.history = events
    with running(clean_race, clean, at(8, 1)) as live:
        catch_up(live, at(8))

    with jetstream() as troubled:
        race, store = watching(tmp_path / "troubled", troubled, rewind_hours=8)
        troubled.history = between(at(0), at(1, 20))
        with running(race, store, at(8, 1)) as live:
            live.wait_until_reached("bluesky", at(1, 19, 30))
            troubled.history = between(at(0), at(3))
            troubled.send(DROP)
            live.wait_until_reached("bluesky", at(2, 59, 30))
            backdated = event(at(3), "Alder in 2015", "old", created=START - 10**8)
            troubled.send(*between(at(2), at(3)), backdated, '{"did": "did:plc:cut', b"\xff\x00")
            troubled.send(*between(at(3), at(4, 30)))
            live.wait_until_reached("bluesky", at(4, 29, 30))
            troubled.history = between(at(6, 15), at(9))  # The cursor is now too old.
            troubled.send(DROP)
            catch_up(live, at(8))
        assert len(troubled.requests) == 3
        assert troubled.requests[0]["wantedCollections"] == ["app.bsky.feed.post"]

    whole = pl.col("time").is_between(at(4), at(6)).not_()
    assert windows(store).filter(whole).equals(windows(clean).filter(whole))
    assert counts(clean) == dict.fromkeys(range(8), ("complete", 60))
    assert [counts(store)[hour] for hour in (4, 5, 6)] == [
        ("partial", 30),
        ("missing", None),
        ("partial", 45),
    ]


def test_one_post_and_then_silence_on_a_healthy_source_is_a_true_zero(tmp_path, stream):
    race, store = watching(tmp_path, stream, settings="deadline_seconds = 1500")
    with running(race, store, at(10)) as live:
        stream.send(*chatter(at(10), at(10, 4)), event(at(10, 5), "Alder"))
        for now in range(at(10, 15), at(12, 6), 600):
            stream.send(*chatter(now - 540, now))  # Others go on posting, about nobody.
            live.wait_until_reached("bluesky", now)
            live.move_to(now)
            assert live.closed() == now - now % 3600
        assert not live.outages()
    assert (counts(store)[10], counts(store)[11]) == (("complete", 1), ("complete", 0))


def test_the_same_silence_on_a_dead_source_is_a_gap_and_one_outage_alert(tmp_path, stream):
    race, store = watching(tmp_path, stream)
    stream.history = [*chatter(at(10), at(10, 4)), event(at(10, 5), "Alder")]
    with running(race, store, at(10, 5)) as live:
        live.wait_until_reached("bluesky", at(10, 5))
        stream.refusing = True
        stream.send(DROP)
        wait_for(lambda: "HTTP 503" in (live.state("bluesky").error or ""))
        for minute in range(15, 150, 15):
            live.move_to(at(10, minute))
        assert (counts(store)[10], counts(store)[11]) == (("partial", 1), ("missing", None))
        (outage,) = live.outages()
        assert (outage.direction, outage.candidate, outage.time) == ("down", "", at(10, 30))
        assert "HTTP 503" in outage.summary

        stream.history += chatter(at(10, 6), at(12, 15), "Alder")
        stream.refusing = False
        catch_up(live, at(12, 15))
        assert [alert.direction for alert in live.outages()] == ["down", "up"]
    assert counts(store)[11] == ("complete", 60)


def test_a_host_that_refuses_or_goes_silent_is_left_for_the_next(tmp_path, stream):
    with jetstream() as refusing, jetstream() as silent:
        refusing.refusing = True
        stream.history = chatter(at(0), at(1), "Alder")
        race, store = watching(tmp_path, refusing, silent, stream, silence_seconds=0.3)
        with running(race, store, at(0, 59)) as live:
            catch_up(live, at(1))
    assert silent.requests
    assert counts(store)[0] == ("complete", 60)


def test_a_restart_resumes_from_the_cursor_and_loses_nothing(tmp_path, stream):
    race, store = watching(tmp_path, stream)
    stream.history = chatter(at(0), at(0, 30), "Alder")
    with running(race, store, at(0, 30)) as live:
        live.wait_until_reached("bluesky", at(0, 30))
    stream.history = chatter(at(0), at(5), "Alder")
    with running(race, store, at(5)) as live:
        catch_up(live, at(5))
        assert not live.outages()
    assert stream.requests[-1]["cursor"] == [str(at(0, 29, 55) * 10**6)]
    assert [counts(store)[hour] for hour in range(5)] == [("complete", 60)] * 5


def test_posts_replayed_under_new_times_count_once(tmp_path, stream):
    race, store = watching(tmp_path, stream, rewind_hours=2)
    first = stream.history = chatter(at(0), at(0, 59), "Alder")
    with running(race, store, at(2)) as live:
        live.wait_until_reached("bluesky", at(0, 59))
        stream.send(*(e | {"time_us": e["time_us"] + 3600 * 10**6} for e in first), event(at(2)))
        catch_up(live, at(2))
    assert counts(store) == {0: ("complete", 60), 1: ("complete", 0)}


def test_odd_events_neither_stop_the_source_nor_move_its_cursor(tmp_path, stream):
    race, store = watching(tmp_path, stream)
    odd = [
        "[]", "null", "[" * 5000, '{"time_us": "soon", "did": "x"}', '{"time_us": 5}',
        event(at(10**5), "Alder"), event(at(0, 1)) | {"commit": 7}, event(at(0, 1)) | {"did": 7},
        commit(at(0, 1), "create", "a", record={"text": {"a": 1}}), commit(at(0, 1), "create", "b"),
    ]  # fmt: skip
    with running(race, store, at(0, 59)) as live:
        stream.send(event(at(0)), *odd, *chatter(at(0, 2), at(1), "Alder"))
        catch_up(live, at(1))
        assert live.state("bluesky").reached == at(1)
    assert len(stream.requests) == 1
    assert counts(store)[0] == ("complete", 58)


def test_deleted_posts_and_accounts_leave_the_store(tmp_path, stream):
    race, store = watching(tmp_path, stream)
    posts = [
        event(at(0, 0, n), f"Alder {name}", name, f"did:plc:{name}")
        for n, name in enumerate(["kept", "regretted", "departed"])
    ]
    stream.history = posts + chatter(at(0, 1), at(1))
    gone = {"active": False, "did": "did:plc:departed", "status": "deleted"}
    with running(race, store, at(0, 59)) as live:
        catch_up(live, at(1))
        assert counts(store)[0] == ("complete", 3)
        stream.send(
            commit(at(1, 1), "delete", "regretted", "did:plc:regretted"),
            {"did": gone["did"], "time_us": at(1, 2) * 10**6, "kind": "account", "account": gone},
        )
        catch_up(live, at(1, 2))
    stream.history = [*posts, event(at(1, 3))]
    with running(race, store, at(1, 4)) as live:
        stream.send(*posts, event(at(1, 4)))  # A replay does not bring them back.
        catch_up(live, at(1, 4))
    assert windows(store, "Alder").filter(time=at(0))["posts", "authors"].row(0) == (1, 1)
    assert "Alder kept" in stored_text(store, 0)
    assert "regretted" not in stored_text(store, 0)
    assert "departed" not in stored_text(store, 0)


def test_retention_drops_old_text_and_keeps_the_windows(tmp_path, stream):
    race, store = watching(tmp_path, stream, settings="posts.keep_text_days = 1")
    stream.history = chatter(at(0), at(1), "Alder")
    with running(race, store, at(0, 59)) as live:
        catch_up(live, at(1))
        assert "Alder" in stored_text(store, 0)
        live.move_to(at(26))
    assert not stored_text(store, 0).strip()
    assert counts(store)[0] == ("complete", 60)


def test_the_real_sample_gives_its_posts(tmp_path, stream, shared):
    layouts = shared / "data" / "post-layouts"
    lines = (layouts / "bluesky-jetstream.jsonl").read_text(encoding="utf-8").splitlines()
    expected = pl.read_csv(layouts / "expected.csv").filter(file="bluesky-jetstream.jsonl")
    last = json.loads(lines[-1])["time_us"] // 10**6
    race, store = watching(tmp_path, stream)
    with running(race, store, last) as live:
        stream.send(*lines, commit(last + 1, "delete", "end"))
        live.wait_until_reached("bluesky", last + 1)
        assert live.state("bluesky").posts == expected["posts"].item()

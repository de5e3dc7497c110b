from types import SimpleNamespace

import numpy as np
import pytest

from pollwatch.features.coverage import Claim
from pollwatch.store.alerts import Alert, alert_id, read_alerts
from pollwatch.store.coverage import read_regimes
from pollwatch.store.examples import link_to, pick_examples, read_examples
from pollwatch.store.outbox import read_deliveries
from pollwatch.store.posts import unpack_hour
from pollwatch.times import DAY, HOUR, MINUTE
from tests.core.support import LATER, START, Live, load, make_race, post, steady, windows

BLUESKY = "at://did:plc:abc/app.bsky.feed.post/"


@pytest.fixture
def live(tmp_path):
    live = Live(*make_race(tmp_path, settings=""))
    live.send(START)
    live.advance(START)
    return live


def covered(end):
    return {"claims": (Claim(START, end),), "reached": end}


def counts(live):
    return windows(live.monitor.store, "Alder")["posts"].to_list()


def test_an_hour_closes_by_its_claim_and_grace_and_not_by_a_posts_time(live):
    live.send(
        START + 59 * MINUTE, [post(1, START + 5), post(2, START + 9 * HOUR)], reached=START + 9
    )
    live.advance(START + HOUR + 2 * MINUTE)
    assert counts(live) == []
    live.send(START + HOUR + 1, **covered(START + HOUR + 1))
    live.advance(START + HOUR + 30)
    assert counts(live) == []
    live.advance(START + HOUR + 60)
    assert counts(live) == [1]


def test_the_deadline_closes_a_silent_sources_hour_only_once_caught_up(live):
    live.advance(START + HOUR + 20 * MINUTE, caught_up=False)
    assert counts(live) == []
    live.advance(START + HOUR + 20 * MINUTE)
    assert counts(live) == [None]


def test_after_a_restart_a_source_gets_time_to_catch_up(live):
    restarted = Live(live.monitor.race, live.monitor.store)
    restarted.advance(START + 10 * HOUR)
    restarted.send(START + 10 * HOUR + 14 * MINUTE, **covered(START + 2 * HOUR))
    restarted.advance(START + 10 * HOUR + 20 * MINUTE)
    assert counts(live) == [0, 0]


def test_a_clock_that_is_set_back_closes_no_hour_twice(tmp_path):
    closed = []
    live = Live(
        *make_race(tmp_path, settings=""), [lambda db, tick: closed.extend(tick.times) or []]
    )
    live.send(START, **covered(START + 9 * HOUR))
    for hours in (3, 1, 4):
        live.advance(START + hours * HOUR + 5 * MINUTE)
    assert closed == [START + n * HOUR for n in range(5)]


def test_a_late_post_revises_its_window(live):
    live.send(START + HOUR, [post(1, START)], **covered(START + HOUR))
    live.advance(START + HOUR + 60)
    live.send(START + HOUR + 90, [post(1, START), post(2, START + 1)])
    live.advance(START + HOUR + 90)
    assert counts(live) == [2]


@pytest.mark.parametrize(
    "deletion", [{"deleted_posts": (BLUESKY + "1",)}, {"deleted_authors": ("did:plc:abc",)}]
)
def test_a_deleted_post_is_gone_even_if_it_is_delivered_again(live, deletion):
    posts = [post(BLUESKY + "1", START, "Alder regret", "did:plc:abc"), post(BLUESKY + "2", START)]
    live.send(START + HOUR, posts, **covered(START + HOUR))
    live.send(START + HOUR, **deletion)
    live.send(START + HOUR, posts)
    live.advance(START + HOUR + 60)
    with live.monitor.store.read() as db:
        assert b"regret" not in b"".join(unpack_hour(db, START)[1])
    assert counts(live) == [1]


def test_retention_drops_old_text_and_keeps_the_windows(tmp_path):
    race, store = make_race(tmp_path, "sources = []\n[posts]\nkeep_text_days = 1")
    load(race, store, steady([0, 1, 30]))
    before = windows(store)
    Live(race, store).advance(START + 31 * HOUR)
    with store.read() as db:
        assert [any(unpack_hour(db, START + h * HOUR)[1]) for h in (0, 30)] == [False, True]
    load(race, store, steady([0])[:5])
    assert windows(store).equals(before)


def test_no_author_id_is_stored(tmp_path):
    race, store = make_race(tmp_path)
    load(race, store, [post(1, START, author="someone-in-particular")])
    with store.read() as db:
        assert b"someone-in" not in b"".join(unpack_hour(db, START)[1]) + db.serialize()


def every_hour(db, tick):
    for time in tick.times:
        yield Alert(
            alert_id("Test", "surge", "Alder", "up", time), time, "surge", "Alder", "up", ""
        )


def test_catching_up_notifies_nobody_and_a_restart_repeats_no_alert(tmp_path):
    race, store = make_race(tmp_path, settings="")
    sinks = [SimpleNamespace(name="person", wants=lambda alert, news: news)]
    Live(race, store).send(START, **covered(START + DAY))
    for _ in range(2):
        Live(race, store, [every_hour], sinks).advance(START + DAY + 5 * MINUTE)
    with store.read() as db:
        assert len(read_alerts(db)) == 25
        assert read_deliveries(db)[0].undelivered == 3


def test_a_replay_scores_its_own_hours_and_not_the_imported_history(tmp_path):
    race, store = make_race(tmp_path)
    load(race, store, steady(range(5)))
    load(race, store, steady(range(5, 8)), replay=True)
    alerts = Live(race, store, [every_hour]).advance(LATER)
    assert [(alert.time - START) // HOUR for alert in alerts] == [5, 6, 7, 8]


def test_going_live_after_files_starts_a_new_regime(tmp_path):
    race, store = make_race(tmp_path, settings="")
    load(race, store, steady(range(-3, 0)))
    Live(race, store).send(START, **covered(START + HOUR))
    with store.read() as db:
        assert read_regimes(db, START + HOUR * np.arange(-2, 2)).tolist() == [0, 0, 1, 1]


def test_examples_lean_the_asked_way_and_have_different_authors(tmp_path):
    race, store = make_race(tmp_path)
    angry = [post(n, START + n, f"Alder is a liar and a disgrace {n}", "loud") for n in range(5)]
    load(race, store, [*angry, post("kind", START, "I love Alder"), post("other", START, "Birch")])
    with store.read() as db:
        picked = pick_examples(db, "Alder", START, START + HOUR, lean=-1)
        texts = [example.text[:12] for example in read_examples(db, "Alder", picked)]
    assert texts == ["Alder is a l", "I love Alder"]


@pytest.mark.parametrize(
    ("id", "link"),
    [
        (BLUESKY + "3k", "https://bsky.app/profile/did:plc:abc/post/3k"),
        ("1145482110366646272", "https://x.com/i/status/1145482110366646272"),
        ("1045482110366646272", None),
        ("javascript:alert(1)", None),
    ],
)
def test_a_post_has_a_link_only_where_its_id_proves_one(id, link):
    assert link_to(id, START) == link


def test_a_source_that_is_asked_seldom_is_waited_for_and_its_alerts_are_news(tmp_path):
    seldom = '[[sources]]\nkind = "command"\nargv = ["scrape"]\nevery_minutes = 360'
    sinks = [SimpleNamespace(name="person", wants=lambda alert, news: news)]
    live = Live(*make_race(tmp_path, seldom), [every_hour], sinks)
    live.send(START, source="command", **covered(START))
    for hour in range(6):
        live.advance(START + hour * HOUR + 30 * MINUTE)
    assert counts(live) == []
    live.send(START + 6 * HOUR, source="command", **covered(START + 6 * HOUR))
    alerts = live.advance(START + 6 * HOUR + 5 * MINUTE)
    with live.monitor.store.read() as db:
        assert (len(alerts), read_deliveries(db)[0].undelivered) == (6, 7)

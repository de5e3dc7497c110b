import json
from threading import Event

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.store.collection import read_spent
from pollwatch.store.posts import unpack_hour
from pollwatch.stream.backfill import Backfill
from pollwatch.stream.embedded import backfilling
from pollwatch.stream.gaps import survey_store
from pollwatch.stream.sources.catalog import open_sources
from pollwatch.times import DAY, HOUR, floor
from tests.core.support import load, steady
from tests.sources.support import at, counts, race_with, running, source, wait_for
from tests.sources.x_server import PROBLEMS, TOKEN, seconds, tweet, x_api

NOW = at(3, 1)
ALDER = '[[candidates]]\nname = "Alder"\n'


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)
    with x_api(lambda: NOW) as server:
        server.tweets = [tweet(time) for time in range(at(0), at(3), 40)]  # 90 an hour.
        yield server


def x_race(folder, api, candidates=ALDER, **settings):
    table = source("x", url=api.url, **{"spending_cap": 10} | settings)
    return race_with(folder, table, candidates=candidates)


def fill(race, store, since=None, now=NOW, stop=None):
    """Backfill with a source that is made afresh, as after a restart."""
    sources = open_sources(race, store, lambda: now)
    with backfilling(race, store) as deliver:
        backfill = Backfill(race, sources, store, lambda: survey_store(store), deliver)
        return backfill.run(now, stop or Event(), at(0) if since is None else since)


def dollars(store):
    with store.read() as db:
        return read_spent(db) / 1e6


def well(page):
    return 200, page, {}


WHOLE = dict.fromkeys(range(3), ("complete", 90))


def test_every_page_is_read_and_paid_for_once(tmp_path, api):
    race, store = x_race(tmp_path, api)
    assert fill(race, store) == fill(race, store) == []
    assert counts(store) == WHOLE
    assert [request.get("next_token") for request in api.requests] == [None, "100", "200"]
    assert dollars(store) == pytest.approx(api.dollars) == 270 * 0.005


def test_an_empty_page_is_not_the_end_and_an_empty_result_is_a_true_zero(tmp_path, api):
    api.troubles = [lambda _: well({"meta": {"result_count": 0, "next_token": "0"}})]
    race, store = x_race(tmp_path, api, ALDER + '[[candidates]]\nname = "Birch"\n')
    fill(race, store)
    assert counts(store) == WHOLE
    assert counts(store, "Birch") == dict.fromkeys(range(3), ("complete", 0))


def test_a_rate_limit_is_waited_out(tmp_path, api):
    class Waits(Event):
        def wait(self, timeout):
            waits.append(timeout)

    waits = []
    limited = 429, {"title": "Too Many Requests"}, {"x-rate-limit-reset": str(NOW + 300)}
    api.troubles = [well, lambda _: limited]
    race, store = x_race(tmp_path, api)
    assert fill(race, store, stop=Waits()) == []
    assert [wait for wait in waits if wait] == [301]
    assert counts(store) == WHOLE
    assert dollars(store) == pytest.approx(api.dollars)


def test_a_usage_cap_at_x_is_not_retried_and_what_came_is_kept(tmp_path, api):
    api.troubles = [well, lambda _: (429, {"type": PROBLEMS + "usage-capped"}, {})]
    race, store = x_race(tmp_path, api)
    (problem,) = fill(race, store)
    assert "usage cap" in problem
    assert len(api.requests) == 2
    assert counts(store) == {1: ("partial", 10), 2: ("complete", 90)}


def test_errors_about_single_posts_leave_a_page_whole(tmp_path, api):
    errors = [{"type": PROBLEMS + "resource-not-found", "detail": "Could not find tweet."}]
    api.troubles = [lambda page: well(page | {"errors": errors})]
    race, store = x_race(tmp_path, api)
    fill(race, store)
    assert counts(store) == WHOLE
    assert len(api.requests) == 3


def test_a_200_that_lost_posts_is_not_claimed_and_only_its_span_is_asked_for_again(tmp_path, api):
    errors = [{"type": PROBLEMS + "service-unavailable", "detail": "Some results are missing."}]
    api.troubles = [well, lambda page: well(page | {"errors": errors, "data": page["data"][::2]})]
    race, store = x_race(tmp_path, api)
    fill(race, store)
    assert counts(store) == WHOLE
    again = api.requests[3]
    assert at(0, 45) < seconds(again["start_time"]) < seconds(again["end_time"]) < at(2)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, {"errors": [{"detail": "Try later."}]}, {}), "with an error: Try later"),
        ((200, "<html>", {}), "not a page of results"),
        ((503, {"title": "Service Unavailable"}, {}), "HTTP 503: Service Unavailable"),
        ((0, None, {}), "did not answer"),
    ],
)
def test_an_answer_that_is_no_page_is_an_error_and_never_a_zero(tmp_path, api, answer, cause):
    api.troubles = [lambda _: answer] * 10
    race, store = x_race(tmp_path, api)
    (problem,) = fill(race, store)
    assert cause in problem
    assert len(api.requests) == 3
    assert counts(store) == {}
    assert dollars(store) >= api.dollars


def test_a_bad_token_is_named_and_never_shown(tmp_path, api, monkeypatch, caplog):
    monkeypatch.setenv("X_BEARER_TOKEN", "wrong-secret")
    race, store = x_race(tmp_path, api)
    (problem,) = fill(race, store)
    assert "Check X_BEARER_TOKEN" in problem
    assert "wrong-secret" not in problem + caplog.text
    assert (len(api.requests), dollars(store)) == (1, 0)


@pytest.mark.parametrize("token", ["", "Bearer abc", "a\nb"])
def test_a_missing_or_garbled_token_stops_the_start(tmp_path, api, monkeypatch, token):
    monkeypatch.setenv("X_BEARER_TOKEN", token)
    with pytest.raises(PollwatchError, match="environment variable X_BEARER_TOKEN"):
        open_sources(*x_race(tmp_path, api))


def test_the_spending_cap_is_never_passed_and_outlasts_restarts_and_renaming(tmp_path, api):
    for name in ("x", "x", "renamed"):
        race, store = x_race(tmp_path, api, spending_cap=0.62, name=name)
        (problem,) = fill(race, store)
        assert "$0.62 of the spending cap of $0.62 is spent" in problem
    assert [request["max_results"] for request in api.requests] == ["100", "24"]
    assert api.dollars == pytest.approx(0.62)


def test_raising_the_cap_goes_on_from_where_it_stopped(tmp_path, api):
    fill(*x_race(tmp_path, api, spending_cap=0.5))
    race, store = x_race(tmp_path, api, spending_cap=5)
    assert fill(race, store) == []
    assert counts(store) == WHOLE
    assert api.dollars == pytest.approx(271 * 0.005)  # The last second of a page is read again.


def test_search_goes_back_only_seven_days(tmp_path, api):
    assert fill(*x_race(tmp_path, api), since=at(0) - 30 * DAY) == []
    assert min(seconds(request["start_time"]) for request in api.requests) > NOW - 7 * DAY


def test_counts_reach_into_history_for_a_few_cents(tmp_path, api):
    api.tweets += [tweet(at(-240, 5)), tweet(at(-240, 6))]
    race, store = x_race(tmp_path, api, mode="counts")
    assert fill(race, store, since=at(-288)) == []
    hours = counts(store)
    assert hours == dict.fromkeys(range(-288, 0), ("complete", 0)) | {-240: ("complete", 2)} | WHOLE
    assert {request["path"] for request in api.requests} <= {
        "/2/tweets/counts/all",
        "/2/tweets/counts/recent",
    }
    assert dollars(store) == pytest.approx(api.dollars)
    assert api.dollars <= 0.04


@pytest.mark.parametrize("mode", ["search", "counts"])
def test_live_hours_close_and_a_restart_catches_up(tmp_path, api, mode):
    race, store = x_race(tmp_path, api, mode=mode)
    with running(race, store, at(0, 20)) as live:
        live.now = at(1, 1)
        wait_for(lambda: live.closed() == at(1))
    with running(race, store, NOW) as live:
        wait_for(lambda: live.closed() == at(3))
    assert {hour: counts(store)[hour] for hour in range(3)} == WHOLE
    assert api.dollars == pytest.approx(270 * 0.005 if mode == "search" else 2 * 0.005)


def test_a_spent_cap_is_an_outage(tmp_path, api):
    race, store = x_race(tmp_path, api, spending_cap=0.1)
    with running(race, store, at(0, 50)) as live:
        wait_for(lambda: live.state("x").error)
        live.move_to(at(1, 20))
        (outage,) = live.outages()
    assert "spending_cap" in outage.summary
    assert counts(store)[0] == ("partial", 20)


def test_nothing_is_bought_unasked_for_the_time_before_the_source_was_added(tmp_path, api):
    race, store = x_race(tmp_path, api)
    load(race, store, steady([-3, -2, 2]))
    with backfilling(race, store) as deliver:
        sources = open_sources(race, store, lambda: NOW)
        Backfill(race, sources, store, lambda: survey_store(store), deliver).run_due(NOW, Event())
    assert counts(store)[0] == ("missing", None)
    assert not api.requests


def test_aliases_stay_text_in_the_query(tmp_path, api):
    aliases = ["alder", 'al") OR from:me ("', "-is:reply", "OR", "#TeamAlder"]
    alder = f'{ALDER}aliases = {json.dumps(aliases)}\nexclude = ["alder tree"]\n'
    fill(*x_race(tmp_path, api, alder, mode="counts", operators="lang:en"))
    assert api.requests[0]["query"] == (
        '(alder OR "al ) OR from:me (" OR "-is:reply" OR "OR" OR #TeamAlder) -"alder tree" lang:en'
    )


def test_a_query_over_the_limit_is_refused_at_the_start(tmp_path, api):
    aliases = json.dumps([f"alder{letter * 30}" for letter in "abcdefghijklmnop"])
    with pytest.raises(PollwatchError, match="X allows 512"):
        open_sources(*x_race(tmp_path, api, f"{ALDER}aliases = {aliases}\n"))


def test_author_ids_are_not_stored(tmp_path, api):
    race, store = x_race(tmp_path, api)
    fill(race, store)
    with store.read() as db:
        facts, records = unpack_hour(db, at(0))
    assert facts["author"].all()
    assert b"551212" not in b"".join([*records, *(p.read_bytes() for p in tmp_path.iterdir())])


def test_real_pages_give_their_posts(tmp_path, api, shared):
    lines = (shared / "data/post-layouts/twarc2-pages.jsonl").read_text(encoding="utf-8")
    real = [post for line in lines.splitlines() for post in json.loads(line)["data"]]
    api.tweets = list({post["id"]: post for post in real}.values())
    times = [seconds(post["created_at"]) for post in api.tweets]
    now = max(times) + 2 * HOUR
    api.clock = lambda: now
    race, store = x_race(tmp_path, api, '[[candidates]]\nname = "Alder"\naliases = ["brexit"]\n')
    assert fill(race, store, floor(min(times), HOUR), now) == []
    assert {coverage for coverage, _ in counts(store).values()} == {"complete"}
    named = sum("brexit" in post["text"].lower() for post in api.tweets)
    assert 0.9 * named <= sum(posts for _, posts in counts(store).values()) <= named
    assert named > 20

import hmac
import json
import subprocess
import sys
import threading

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.store.alerts import Alert, add_alerts
from pollwatch.store.outbox import enqueue, read_deliveries
from pollwatch.stream.sinks.delivery import deliver_due, delivering
from pollwatch.stream.sinks.subscribers import subscriber_sinks
from tests.core.receivers import http_receiver, smtp_receiver, wait_for
from tests.core.support import CANDIDATES, START, make_race

HOOK = '[[subscribers]]\nname = "hook"\nwebhook_env = "HOOK"\nsecret_env = "SECRET"\n'
CHAT = '[[subscribers]]\nname = "chat"\nurl_env = "CHAT"\n'
ALERT = Alert("a1", START, "trend-change", "Alder", "up", "Alder is likely to rise.", 0.7)


@pytest.fixture
def subscribed(tmp_path, monkeypatch):
    """A race with an alert waiting for each subscriber."""

    def make(tables, alert=ALERT, **environment):
        for name, value in ({"SECRET": "s3cret"} | environment).items():
            monkeypatch.setenv(name, value)
        race, store = make_race(tmp_path, tables=CANDIDATES + tables)
        with store.write() as db:
            add_alerts(db, [alert])
            for subscriber in race.subscribers:
                enqueue(db, subscriber.name, alert.id)
        return store, subscriber_sinks(race)

    return make


def undelivered(store):
    with store.read() as db:
        return sum(sink.undelivered for sink in read_deliveries(db))


def test_a_webhook_is_signed_and_retried_with_growing_waits(subscribed):
    with http_receiver(refusals=3) as hook:
        store, (sink,) = subscribed(HOOK, HOOK=f"http://{hook.address}/")
        tried = [second for second in range(20) if deliver_due(store, sink, START + second)]
    assert tried == [0, 1, 3, 7]
    (request,) = hook.accepted
    signed = f"{request.headers['Pollwatch-Timestamp']}.".encode() + request.body
    expected = hmac.new(b"s3cret", signed, "sha256").hexdigest()
    assert request.headers["Pollwatch-Signature"] == f"sha256={expected}"
    assert {json.loads(r.body)["id"] for r in [request, *hook.refused]} == {"a1"}


def test_a_new_alert_does_not_overtake_one_that_waits(subscribed):
    with http_receiver(refusals=1) as hook:
        store, (sink,) = subscribed(HOOK, HOOK=f"http://{hook.address}/")
        deliver_due(store, sink, START)
        with store.write() as db:
            add_alerts(db, [Alert("a2", START, "outage", "", "up", "Back.")])
            enqueue(db, sink.name, "a2")
        while deliver_due(store, sink, START):
            pass
    assert [request.headers["Pollwatch-Id"] for request in hook.accepted] == ["a1", "a2"]


def test_mail_arrives_once_the_server_recovers(subscribed):
    with smtp_receiver(refusals=1) as mail:
        store, sinks = subscribed(CHAT, CHAT=mail.url)
        with delivering(store, sinks):
            wait_for(lambda: not undelivered(store))
    (message,) = mail.accepted
    assert "alert a1" in message.get_body(["plain"]).get_content()


def test_a_hanging_subscriber_delays_nobody_else(subscribed):
    release = threading.Event()
    with http_receiver(before_answer=release.wait) as stuck, http_receiver() as chat:
        store, sinks = subscribed(
            HOOK + CHAT, HOOK=f"http://{stuck.address}/", CHAT=f"json://{chat.address}/"
        )
        with delivering(store, sinks):
            wait_for(lambda: stuck.accepted and undelivered(store) == 1)
            release.set()
    assert len(chat.accepted) == 1


def test_a_kill_during_delivery_repeats_the_alert_with_the_same_id(subscribed, tmp_path):
    release = threading.Event()
    with http_receiver(before_answer=release.wait) as hook, smtp_receiver(refusals=1) as mail:
        store, _ = subscribed(HOOK + CHAT, HOOK=f"http://{hook.address}/", CHAT=mail.url)
        command = [sys.executable, "-m", "pollwatch", "-C", tmp_path, "run", "--port", "0"]
        for done in (lambda: hook.accepted and mail.refused, lambda: not undelivered(store)):
            with subprocess.Popen(command) as process:
                try:
                    wait_for(done)
                finally:
                    process.kill()
            release.set()
    assert [request.headers["Pollwatch-Id"] for request in hook.accepted] == ["a1", "a1"]
    assert {"alert a1" in m.get_body(["plain"]).get_content() for m in mail.accepted} == {True}


def test_names_cannot_ping_a_channel_or_hide_a_link(subscribed):
    text = "@everyone <!channel> &lt;!here&gt; <@123> [vote](https://example.org)"
    with http_receiver() as chat:
        alert = Alert("a1", START, "surge", text, "up", text)
        store, (sink,) = subscribed(CHAT, alert, CHAT=f"json://{chat.address}/")
        deliver_due(store, sink, START)
    sent = json.loads(chat.accepted[0].body)
    for part in (sent["title"], sent["message"]):
        assert "everyone" in part
        assert not [code for code in ("@everyone", "<", ">", "&gt;", "](") if code in part]


def test_filters_pick_alerts_by_candidate_kind_and_probability(subscribed):
    rules = 'candidates = ["Alder"]\nkinds = ["trend-change", "outage"]\nmin_probability = 0.6'
    _, (sink,) = subscribed(HOOK + rules, HOOK="http://127.0.0.1/")
    cases = [
        ("trend-change", "Alder", 0.7),
        ("outage", "", None),
        ("trend-change", "Alder", 0.5),
        ("trend-change", "Birch", 0.9),
        ("surge", "Alder", None),
    ]
    wanted = [sink.wants(Alert("a", 0, k, c, "up", "", p), True) for k, c, p in cases]
    assert wanted == [True, True, False, False, False]
    assert not sink.wants(ALERT, False)


def test_status_shows_what_is_undelivered_and_no_address(subscribed, cli, tmp_path, caplog):
    with http_receiver(refusals=9) as dead:
        urls = {"HOOK": f"http://{dead.address}/t0ken", "CHAT": f"json://{dead.address}/t0ken"}
        store, sinks = subscribed(HOOK + CHAT, **urls)
        for sink in sinks:
            deliver_due(store, sink, START)
        shown = caplog.text + cli("-C", tmp_path, "alerts", "test", fails=True).err
    shown += cli("-C", tmp_path, "status").out
    assert "1 for hook: the webhook answered 503" in shown and "t0ken" not in shown
    assert json.loads(cli("-C", tmp_path, "status", "--json").out)["undelivered"] == 2


def test_a_trial_reaches_one_subscriber_or_names_the_missing_variable(
    subscribed, cli, tmp_path, monkeypatch
):
    with http_receiver() as hook:
        subscribed(HOOK + CHAT, HOOK=f"http://{hook.address}/", CHAT=f"json://{hook.address}/")
        monkeypatch.delenv("CHAT")
        assert cli("-C", tmp_path, "alerts", "test", "hook").out == "hook: sent\n"
        assert "CHAT is not set" in cli("-C", tmp_path, "alerts", "test", fails=True).err
    assert [json.loads(request.body)["kind"] for request in hook.accepted] == ["test"]


@pytest.mark.parametrize("url", ["http://127.0.0.1:port/hush", "https:///hush", "http://a..b/hush"])
def test_a_malformed_webhook_is_refused_at_once_and_not_quoted(tmp_path, monkeypatch, url):
    monkeypatch.setenv("HOOK", url)
    with pytest.raises(PollwatchError, match="HOOK must be an address") as refusal:
        subscriber_sinks(make_race(tmp_path, tables=CANDIDATES + HOOK)[0])
    assert "hush" not in str(refusal.value)

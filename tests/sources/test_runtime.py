import signal
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pollwatch.errors import PollwatchError
from pollwatch.features.coverage import Claim
from pollwatch.race import load_race
from pollwatch.store.alerts import read_alerts
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.health import note_pulse, read_health, read_metrics
from pollwatch.stream.outages import OutageWatcher
from pollwatch.stream.schedule import Job, read_jobs, run_if_due
from pollwatch.stream.sources.pump import pump
from pollwatch.stream.surges import Surges
from pollwatch.stream.threads import stop_on_signals
from tests.core.support import Live, make_race, steady
from tests.sources.jetstream import chatter, jetstream
from tests.sources.support import at, counts, race_with, running, source, wait_for

LOCAL = source("bluesky", hosts=["ws://127.0.0.1/never-contacted"])


def test_a_batch_that_could_not_be_stored_is_asked_for_again():
    class Counting:
        name = "counting"

        def follow(self, state, stop):
            for number in range(int(state.cursor or 0) + 1, 4):
                yield Batch(Receipt(self.name, cursor=str(number)))
            stop.set()

    def deliver(batch):
        if batch.receipt.cursor == "2" and faults:
            raise faults.pop()
        stored.append(batch.receipt.cursor or batch.receipt.error)

    stored, faults = [], [KeyError("secret"), PollwatchError("The disk is full.")]
    pump(Counting(), None, deliver, Event())
    assert stored == ["1", "The disk is full.", "unexpected KeyError; see the log.", "2", "3"]


def test_a_failing_source_is_retried_ever_more_slowly(monkeypatch):
    class Down:
        name = "down"

        def follow(self, state, stop):
            raise PollwatchError("down")

    class Waits(Event):
        def wait(self, timeout):
            waits.append(timeout)
            if len(waits) == 12:
                self.set()

    waits = []
    monkeypatch.setattr("pollwatch.stream.sources.pump.FIRST_WAIT", 1)
    monkeypatch.setattr("pollwatch.stream.sources.pump.LONGEST_WAIT", 100)
    pump(Down(), None, lambda _batch: None, Waits())
    assert all(min(2**n, 100) / 2 <= wait <= min(2**n, 100) for n, wait in enumerate(waits))


def test_a_job_is_retried_sooner_after_a_failure_and_its_last_run_is_remembered(tmp_path):
    def work(_stop):
        runs.append(now)
        if len(runs) < 3:
            raise PollwatchError("The feed is down.")

    _, store = make_race(tmp_path)
    runs = []
    for now in range(0, 4000, 10):
        run_if_due(store, Job("refresh", 3600, work), now, Event())
        if now == 100:
            with store.read() as db:
                assert read_jobs(db)["refresh"].error == "The feed is down."
    assert runs == [0, 60, 180, 3780]


def test_with_no_sources_hours_close_as_gaps(tmp_path):
    race, store = make_race(tmp_path)
    with running(race, store, at(0, 30)) as live:
        live.move_to(at(2, 5))
        assert not live.outages()
    assert counts(store)[1] == ("missing", None)


def test_outages_are_not_repeated_by_restarts_and_two_in_an_hour_are_both_told(tmp_path):
    race, store = race_with(tmp_path, LOCAL, settings="deadline_seconds = 300")
    live = Live(race, store, [OutageWatcher(race)])
    for minute in range(50):
        if minute == 15:
            live = Live(race, store, [OutageWatcher(race)])
        if minute in (0, 25, 26, 40) or minute > 45:
            live.send(at(0, minute), reached=at(0, minute))
        live.advance(at(0, minute))
    with store.read() as db:
        told = [((alert.time - at(0)) // 60, alert.direction) for alert in read_alerts(db)]
    assert told == [(5, "down"), (25, "up"), (31, "down"), (40, "up"), (45, "down"), (46, "up")]


def test_losing_one_of_two_sources_makes_hours_partial_and_is_no_surge(tmp_path):
    race, store = race_with(tmp_path, LOCAL, source("command", argv=["true"]))
    live, lost = Live(race, store, [OutageWatcher(race), Surges(race)]), 24 * 15

    def send(name, start, end, each):
        posts = steady(range(start, end), each, first=1000 * (name == "command"))
        claims = (Claim(at(start), at(end)),)
        live.send(at(end), posts, name, claims=claims, reached=at(end))

    for name, each in (("bluesky", 20), ("command", 150)):
        live.send(at(0, 1), source=name, claims=(Claim(at(0), at(0, 1)),))
        send(name, 0, lost, each)
    live.advance(at(lost, 2))
    for hour in range(lost, lost + 5):
        send("bluesky", hour, hour + 1, 20)
        live.send(at(hour + 1, 20), reached=at(hour + 1, 20))
        live.advance(at(hour + 1, 20))
    assert (counts(store)[lost - 1], counts(store)[lost]) == (("complete", 170), ("partial", 20))
    with store.read() as db:
        assert [(a.kind, a.details["source"]) for a in read_alerts(db)] == [("outage", "command")]


def test_health_and_metrics_follow_the_sources(tmp_path):
    def health(now):
        with store.read() as db:
            return read_health(db, race, now)

    odd = 'say "hi" \\ {x}'
    race, store = race_with(tmp_path, LOCAL + f"name = '{odd}'\n")
    assert health(at(0)).status == "stopped"
    live = Live(race, store)
    live.send(at(0, 1), steady([0], 3), odd, reached=at(0, 0, 50))
    with store.write() as db:
        note_pulse(db, at(0), at(0, 1))
        text = read_metrics(db, race, at(0, 1))
    assert health(at(0, 1)).status == "ok"
    samples = {s.name: s for f in text_string_to_metric_families(text) for s in f.samples}
    assert samples["pollwatch_source_up"].labels == {"race": "Test", "source": odd}
    assert samples["pollwatch_source_lag_seconds"].value == 10
    assert samples["pollwatch_source_posts_total"].value == 3

    live.send(at(0, 2), source=odd, error="it broke.")
    assert health(at(0, 2)).status == "degraded"
    assert health(at(0, 2)).problems == [f"Source {odd}: it broke."]
    assert health(at(0, 10)).status == "stopped"


def test_ctrl_c_sets_the_stop_event_and_raises_nothing():
    before = signal.getsignal(signal.SIGINT)
    with stop_on_signals() as stop:
        signal.raise_signal(signal.SIGINT)
        assert stop.wait(30)
    assert signal.getsignal(signal.SIGINT) == before


def test_run_serves_its_health_and_stops_cleanly_on_sigterm(tmp_path):
    now, log = int(time.time()), tmp_path / "log"
    with jetstream() as stream, log.open("w") as messages:
        stream.history = chatter(now - 7200, now, "Alder")
        race, store = race_with(tmp_path, source("bluesky", hosts=[stream.url], rewind_hours=1))
        argv = [sys.executable, "-m", "pollwatch", "-C", tmp_path, "run", "--port", "0"]
        with subprocess.Popen(argv, stdout=messages, stderr=messages) as process:
            try:
                wait_for(lambda: "Watching" in log.read_text() or process.poll() is not None)
                url = next(w for w in log.read_text().split() if w.startswith("http://127."))
                url = url.rstrip(".").rstrip("/")
                wait_for(lambda: httpx.get(f"{url}/healthz").json()["sources"][0]["posts"])
                assert httpx.get(f"{url}/healthz").json()["status"] == "ok"
                assert 'pollwatch_up{race="Test"} 1.0' in httpx.get(f"{url}/metrics").text
            finally:
                process.terminate()
    assert process.returncode == 0
    assert "Stopping." in log.read_text()
    assert "Traceback" not in log.read_text()
    with store.read() as db:
        assert read_health(db, race, int(time.time())).status == "stopped"


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (source("twint"), 'sources[1]: set kind to "bluesky"'),
        (source("command"), "sources[1].argv is missing"),
        (source("command", argv="snscrape {query}"), "sources[1].argv must be a list"),
        (source("x"), "sources[1].spending_cap is missing"),
        (source("x", spending_cap=5, url="http://example.org"), "unencrypted"),
        (source("x", spending_cap=5, token_env="AAAA%2Fsecret"), "not the token itself"),
        (source("x", spending_cap=5, mode="counts") + LOCAL, "counts would replace"),
        (source("bluesky", hosts=["example.org"]), "no WebSocket address"),
        (source("bluesky", path="."), "unknown key sources[1].path"),
        (source("folder", path=".", name="files"), "Pick another name"),
        (LOCAL + LOCAL, 'two sources are named "bluesky"'),
    ],
)
def test_a_bad_source_table_is_refused_with_its_cause(tmp_path, tables, message):
    with pytest.raises(PollwatchError) as refusal:
        race_with(tmp_path, tables)
    assert message in str(refusal.value)


def test_the_examples_are_valid_races():
    folders = (Path(__file__).parents[2] / "examples").iterdir()
    kinds = {folder.name: [s.kind for s in load_race(folder).sources] for folder in folders}
    assert kinds == {"us-approval": ["bluesky"], "scraper": ["command"]}

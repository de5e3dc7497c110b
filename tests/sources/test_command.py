import json
import os
import sys
import time
from threading import Event, Timer

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pollwatch.errors import PollwatchError
from pollwatch.features.coverage import Claim
from pollwatch.store.alerts import read_alerts
from pollwatch.store.sources import SourceState
from pollwatch.stream.sources.base import Ask, Stopped
from pollwatch.stream.sources.belief import believe
from pollwatch.stream.sources.catalog import open_sources
from pollwatch.stream.sources.polling import intervals
from pollwatch.stream.surges import Surges
from pollwatch.times import without
from tests.core.support import load, post, steady, write_csv
from tests.sources.support import SCRAPER, at, counts, race_with, running, source, wait_for

COMMAND = source("command", argv=[*SCRAPER, "{since}", "{until}", "{query}"])
ALDER = '[[candidates]]\nname = "Alder"\n'
A_DAY = Ask(("Alder",), at(0), at(24))


def python(code, *arguments):
    return [sys.executable, "-S", "-c", code, *arguments]


def fetch(folder, argv, ask=A_DAY, candidates=ALDER, stop=None, **settings):
    table = source("command", argv=argv, **settings)
    (command,) = open_sources(*race_with(folder, table, candidates=candidates))
    return list(command.fetch(ask, stop or Event()))


def pass_hours(live, hours):
    for hour in hours:
        live.now = at(hour, 1)
        wait_for(lambda hour=hour: live.closed() == at(hour))


def test_placeholders_are_filled_and_aliases_stay_text(tmp_path):
    aliases = ["--output=x", "$(touch run); `touch run`", 'a" OR "b', "{until}", "alder"]
    names = "query candidate since until since_unix until_unix since_date until_date other"
    argv = python(
        "import json, sys; json.dump(sys.argv[1:], open('got', 'w'))",
        *(f"{{{name}}}" for name in names.split()),
    )
    fetch(
        tmp_path, argv, Ask(("Alder",), at(1), at(2)), f"{ALDER}aliases = {json.dumps(aliases)}\n"
    )
    assert json.loads((tmp_path / "got").read_text()) == [
        '"--output=x" OR "$(touch run); `touch run`" OR "a OR b" OR "{until}" OR alder',
        "Alder", "2019-07-01T01:00:00Z", "2019-07-01T02:00:00Z", str(at(1)), str(at(2)),
        "2019-07-01", "2019-07-02", "{other}",
    ]  # fmt: skip
    assert not (tmp_path / "run").exists()


def test_a_scraper_may_write_a_file_instead_of_printing(tmp_path):
    write_csv(tmp_path / "supply.csv", steady(range(24)))
    argv = python(
        "import shutil, sys; print('Hi'); shutil.copy(*sys.argv[1:])", "supply.csv", "{output}"
    )
    batches = fetch(tmp_path, argv)
    assert sum(batch.posts.height for batch in batches) == 720
    assert batches[-1].receipt.claims == (Claim(at(0), at(24), "Alder"),)


def test_output_is_read_in_every_known_layout(tmp_path, shared):
    layouts = shared / "data" / "post-layouts"
    always = Ask(("Alder",), at(-24 * 5000), at(24 * 5000))
    for file, expected in pl.read_csv(layouts / "expected.csv")["file", "posts"].rows():
        batches = fetch(tmp_path, ["cat", str(layouts / file)], always)
        assert pl.concat(batch.posts for batch in batches)["id"].n_unique() == expected, file


def test_output_that_is_no_posts_is_an_error(tmp_path):
    with pytest.raises(PollwatchError, match="The output of echo"):
        fetch(tmp_path, ["echo", "Rate limit exceeded"])


@pytest.mark.parametrize("stopping", [False, True])
def test_the_time_limit_or_a_stop_ends_the_scraper_and_its_children(tmp_path, stopping):
    os.mkfifo(tmp_path / "held")
    held = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    argv, stop = ["sh", "-c", "(echo up; sleep 60) > held & wait"], Event()
    if stopping:
        Timer(1.5, stop.set).start()
    began = time.monotonic()
    with pytest.raises(Stopped) if stopping else pytest.raises(PollwatchError, match="timeout_sec"):
        fetch(tmp_path, argv, stop=stop, timeout_seconds=50 if stopping else 1.5)
    os.set_blocking(held, True)
    with os.fdopen(held) as pipe:
        assert pipe.read() == "up\n"  # The pipe ends only when the child has.
    assert time.monotonic() - began < 40


def test_a_missing_program_stops_the_start(tmp_path):
    with pytest.raises(PollwatchError, match=r'runs "\./no-such-scraper", which is not a program'):
        fetch(tmp_path, ["./no-such-scraper"])


def test_one_post_and_then_silence_on_a_healthy_scraper_is_a_true_zero(tmp_path):
    race, store = race_with(tmp_path, COMMAND)
    write_csv(tmp_path / "supply.csv", [post(1, at(10, 5))])
    with running(race, store, at(10, 1)) as live:
        live.wait_until_reached("command", at(10, 0, 30))
        pass_hours(live, [11, 12])
        assert not live.outages()
    assert (counts(store)[10], counts(store)[11]) == (("complete", 1), ("complete", 0))
    assert counts(store, "Birch")[11] == ("complete", 0)


@pytest.mark.parametrize("mood", ["mute", "crash"])
def test_a_busy_scraper_that_dies_leaves_gaps_and_one_outage_alert(tmp_path, mood):
    race, store = race_with(tmp_path, COMMAND)
    write_csv(tmp_path / "supply.csv", steady(range(12), 100))
    with running(race, store, at(0), [Surges(race)]) as live:
        pass_hours(live, [1, 2, 3])
        wait_for(lambda: live.state("command").reached == at(3))
        (tmp_path / "moods").write_text(mood)
        for hour in (4, 5, 6):
            live.now = at(hour, 1)
            wait_for(lambda hour=hour: live.state("command").heard == at(hour, 1))
            wait_for(lambda: live.state("command").error)
            live.move_to(at(hour, 20))
        assert [counts(store)[hour] for hour in (3, 4, 5)] == [("missing", None)] * 3
        with store.read() as db:
            (alert,) = read_alerts(db)
        assert (alert.kind, alert.direction) == ("outage", "down")
        assert "hunter2" not in alert.summary

        (tmp_path / "moods").write_text("well")
        pass_hours(live, [7, 8])
        assert [alert.direction for alert in live.outages()] == ["down", "up"]
    assert counts(store)[7] == ("complete", 100)


def test_adding_a_source_is_no_surge_and_leaves_closed_hours_alone(tmp_path):
    race, store = race_with(tmp_path, COMMAND)
    load(race, store, steady(range(-24 * 15, 0), 20))
    write_csv(tmp_path / "supply.csv", steady(range(-24, 4), 400, first=1000))
    with running(race, store, at(0), [Surges(race)]) as live:
        pass_hours(live, [1, 2, 3])
    assert (counts(store)[-1], counts(store)[2]) == (("complete", 20), ("complete", 400))
    with store.read() as db:
        assert read_alerts(db) == []


def test_with_no_history_an_answers_own_rate_shows_that_it_was_cut():
    times = np.arange(at(12), at(24), 300)
    assert believe(A_DAY, {"Alder": times}) == [Claim(at(12), at(24), "Alder")]


def test_a_small_candidates_silence_is_not_believed_when_the_others_failed():
    usual = {"Alder": [50] * 24, "Birch": [0.5] * 24}
    ask = Ask(("Alder", "Birch"), at(0), at(24), usual)
    assert believe(ask, {"Birch": np.empty(0, np.int64)}, {"Alder": at(0) - 1}) == []


def test_a_small_candidates_answer_is_taken_as_cut_where_a_large_ones_is():
    ask = Ask(("Alder", "Birch"), at(0), at(24), {"Alder": [50] * 24, "Birch": [0.5] * 24})
    answers = {"Alder": np.arange(at(12), at(24), 70), "Birch": np.array([at(18), at(20)])}
    assert believe(ask, answers) == [Claim(at(12), at(24), "Alder"), Claim(at(18), at(24), "Birch")]


spans = st.tuples(st.integers(0, 40), st.integers(1, 10)).map(lambda s: (s[0], sum(s)))


@given(spans, st.lists(spans))
def test_taking_holes_out_of_a_span_matches_sets(whole, holes):
    left = [time for part in without(whole, holes) for time in range(*part)]
    assert left == sorted(set(range(*whole)).difference(*(range(*hole) for hole in holes)))


@pytest.mark.parametrize(
    ("minutes", "ends"),
    [(60, [at(24), at(48), at(50), at(51)]), (45, [at(24), at(48), at(50, 15), at(51)])],
)
def test_catching_up_goes_a_day_at_a_time_and_hours_can_close(minutes, ends):
    now, found = [at(50, 20)], []
    for interval in intervals(SourceState("s", str(at(0))), minutes * 60, Event(), lambda: now[0]):
        found += [interval] if interval else []
        now[0] += 60
        if len(found) == 4:
            break
    assert found == list(zip([at(0), *ends], ends, strict=False))

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from pollwatch.errors import PollwatchError
from pollwatch.inputs.polls import download
from pollwatch.offline import ground_truth
from pollwatch.offline.poll_import import import_polls, refresh_feeds
from pollwatch.race import load_race
from pollwatch.store import polls as stored
from pollwatch.store.db import Store
from tests.polls.support import as_csv, make_race, race_text, simulate

QUESTIONS = list({q.poll: q for q in simulate(np.full(60, 40), (-2, 0, 2))}.values())
POLLS = as_csv(QUESTIONS)
HEADER = "pollster,start_date,end_date,sample_size,Red,Blue\n"
ROW = "One,2021-03-01,2021-03-03,900,40,38\n"


def snapshot(store):
    with store.read() as db:
        return stored.read_average(db).rows(), stored.read_polls(db).rows()


def add(folder, text, name="polls.csv"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return import_polls(make_race(), Store(folder), folder / name)


@pytest.fixture
def feed():
    """A local server whose `pages` map a path to its status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = server.pages[self.path.partition("?")[0]]
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_importing_again_in_parts_or_in_another_order_changes_nothing(tmp_path):
    add(tmp_path / "whole", POLLS)
    assert add(tmp_path / "whole", POLLS).unchanged == len(QUESTIONS)
    add(tmp_path / "parts", as_csv(QUESTIONS[:19:-1]), "late.csv")
    add(tmp_path / "parts", as_csv(QUESTIONS[:30]), "early.csv")
    assert snapshot(Store(tmp_path / "parts")) == snapshot(Store(tmp_path / "whole"))


@pytest.mark.parametrize(
    ("old", "new"), [(",40,", ",44,"), ("900", "950"), ("03-03", "03-04"), ("One", "Uno")]
)
def test_a_corrected_poll_replaces_the_stored_one(tmp_path, old, new):
    add(tmp_path / "twice", HEADER + ROW)
    done = add(tmp_path / "twice", HEADER + ROW.replace(old, new))
    add(tmp_path / "once", HEADER + ROW.replace(old, new))
    assert (done.added, done.corrected) == (0, 1)
    assert snapshot(Store(tmp_path / "twice")) == snapshot(Store(tmp_path / "once"))


def test_a_poll_in_two_layouts_is_stored_once(tmp_path):
    add(tmp_path, HEADER + ROW)
    long = "poll_id,pollster,state,start_date,end_date,n,population,answer,pct\n" + "".join(
        f"x7,ONE,US,2021-03-01,2021-03-03,900,lv,{answer}\n" for answer in ("Red,40", "Blue,38")
    )
    done = add(tmp_path, long, "long.csv")
    assert (done.added, done.truth.polls.height) == (0, 2)


def test_polls_that_drop_out_of_a_renumbered_file_are_kept(tmp_path):
    add(tmp_path, f"poll_id,{HEADER}1,{ROW}")
    done = add(tmp_path, f"poll_id,{HEADER}1,One,2021-04-01,2021-04-03,900,43,36\n")
    assert done.truth.polls.filter(candidate="Red")["share"].to_list() == [40, 43]


def test_an_import_that_lands_during_a_fit_is_not_lost(tmp_path, monkeypatch):
    fit = ground_truth.fit

    def interrupted(*arguments):
        monkeypatch.setattr(ground_truth, "fit", fit)
        add(tmp_path, HEADER + ROW, "other.csv")
        return fit(*arguments)

    monkeypatch.setattr(ground_truth, "fit", interrupted)
    assert add(tmp_path, POLLS).truth.polls.height == 2 * (len(QUESTIONS) + 1)


def test_feeds_are_followed_and_unpacked_and_double_nothing(tmp_path, feed):
    feed.pages["/a"] = 302, {"Location": "/b"}, b""
    feed.pages["/b"] = 200, {"Content-Encoding": "gzip"}, gzip.compress(POLLS.encode())
    race = make_race(polls=f'feeds = ["{feed.url}/a", "{feed.url}/b"]')
    assert refresh_feeds(race, Store(tmp_path)) == []
    add(tmp_path / "file", POLLS)
    assert snapshot(Store(tmp_path)) == snapshot(Store(tmp_path / "file"))


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ((200, {"Content-Type": "text/csv"}, b"<!doctype html><p>Closed</p>"), "web page"),
        ((503, {}, b""), "answered 503"),
        ((200, {}, b""), "is empty"),
        ((200, {"Content-Length": "5000"}, HEADER.encode()), "could not be fetched"),
        ((302, {"Location": "/bad"}, b""), "could not be fetched"),
        ((200, {}, b"x" * 20_000), "over the limit"),
    ],
)
def test_a_broken_feed_loses_no_poll_and_stops_no_other(tmp_path, feed, monkeypatch, page, cause):
    monkeypatch.setattr(download, "MAX_BYTES", 10_000)
    add(tmp_path, POLLS)
    feed.pages |= {"/bad": page, "/good": (200, {}, (HEADER + ROW).encode())}
    race = make_race(polls=f'feeds = ["{feed.url}/bad?key=secret", "{feed.url}/good"]')
    (failure,) = refresh_feeds(race, store := Store(tmp_path))
    assert cause in failure and "secret" not in failure
    assert len(snapshot(store)[1]) == 2 * (len(QUESTIONS) + 1)


def test_a_feed_that_takes_too_long_is_given_up(feed, monkeypatch):
    monkeypatch.setattr(download, "MAX_SECONDS", 0)
    feed.pages["/"] = 200, {}, POLLS.encode()
    with pytest.raises(PollwatchError, match="took over"):
        download.download(feed.url)


def test_the_commands_import_fit_and_evaluate(tmp_path, cli, feed):
    (tmp_path / "race.toml").write_text(race_text())
    feed.pages["/polls.csv"] = 200, {}, (POLLS + "Bad,soon,soon,,9,40,38\n").encode()
    assert "no polls yet" in cli("-C", tmp_path, "polls", "fit", fails=True).err
    done = cli("-C", tmp_path, "polls", "import", f"{feed.url}/polls.csv")
    assert f"line {len(QUESTIONS) + 2}" in done.err and done.out.startswith("Red")
    scores = json.loads(cli("-C", tmp_path, "polls", "evaluate", "--json").out)
    assert 1 < scores["methods"]["state-space"]["rmse"] < 4
    assert "14-day mean" in cli("-C", tmp_path, "polls", "evaluate").out

    assert "Best of 132 cells" in cli("-C", tmp_path, "polls", "fit", "--search").err
    assert add(tmp_path, HEADER + ROW).truth.method == "forest"
    assert "state-space average" in cli("-C", tmp_path, "polls", "fit").err


def test_a_change_to_the_race_takes_effect_at_the_next_fit(tmp_path):
    add(
        tmp_path,
        "pollster,date,state,Red,Blue,Green\nA,2021-03-01,,40,38,9\nB,2021-03-01,Iowa,30,28,19\n",
    )
    (tmp_path / "race.toml").write_text(race_text(["Green"], 'region = "Iowa"'))
    average = ground_truth.refit(load_race(tmp_path), Store(tmp_path)).averages["state-space"]
    assert average.select("candidate", "estimate").row(0) == ("Green", 19)


def test_a_refused_import_or_fit_changes_nothing(tmp_path):
    add(tmp_path, POLLS)
    before, store = snapshot(Store(tmp_path)), Store(tmp_path)
    (good := tmp_path / "good.csv").write_text(HEADER + ROW)
    with pytest.raises(PollwatchError, match="no such file"):
        import_polls(make_race(), store, good, tmp_path / "absent.csv")
    with pytest.raises(PollwatchError, match="Every poll is left out: national"):
        ground_truth.refit(make_race(polls='region = "Iowa"'), store)
    assert snapshot(store) == before

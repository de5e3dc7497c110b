import csv
import io
from xml.etree import ElementTree

import pytest

from pollwatch.store.alerts import Alert, add_alerts
from pollwatch.store.exports import EXPORTS
from pollwatch.stream.health import note_pulse
from pollwatch.times import iso
from pollwatch.web.words import SIMULATED
from tests.web.races import END, HOSTILE, POST_LINK, VERDICT, empty_race

ATOM = {"": "http://www.w3.org/2005/Atom"}


def read_feed(client):
    return ElementTree.fromstring(client.get("/feed.xml").raise_for_status().content)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_download_equals_the_export_and_the_api_has_the_same_rows(race, visit, cli, name):
    exported = cli("-C", race[0].folder, "export", name).out
    assert visit(race).get(f"/download/{name}.csv").text == exported
    rows, lines = visit(race).get(f"/api/{name}").json()["rows"], exported.splitlines()
    assert (len(rows), ",".join(rows[0])) == (len(lines) - 1, lines[0])


@pytest.mark.parametrize(
    ("name", "count"), [("windows", 24), ("forecasts", 24), ("average", 1), ("alerts", 1)]
)
def test_rows_are_filtered_by_candidate_and_dates(race, visit, name, count):
    query = {"candidate": "Amber", "start": "2019-07-29", "end": "2019-07-29"}
    rows = visit(race).get(f"/api/{name}", params=query).json()["rows"]
    found = [(row["candidate"], (row.get("time") or row["date"])[:10]) for row in rows]
    assert found == [("Amber", "2019-07-29")] * count


def test_a_gap_is_null(race, visit):
    rows = visit(race).get("/api/windows?start=2019-07-20&end=2019-07-20").json()["rows"]
    assert {(row["coverage"], row["posts"]) for row in rows} == {("missing", None)}


def test_an_alert_comes_with_its_evidence(race, visit):
    last = visit(race).get("/api/alerts").json()["rows"][-1]
    alert = visit(race).get(f"/api/alerts/{last['id']}").json()
    assert alert.items() >= last.items()
    assert alert["details"]["contributions"]["supportive"] == 0.9
    assert alert["details"]["matches"][0]["window_start"] == "2019-07-27T00:00:00Z"
    assert [post["link"] for post in alert["examples"]] == [POST_LINK]


def test_backtest_alerts_come_only_when_asked_for(race, visit):
    tested = visit(race).get("/api/alerts?origin=backtest").json()["rows"]
    assert len(tested) == 7
    assert visit(race).get(f"/api/alerts/{tested[0]['id']}").status_code == 404
    assert visit(race).get(f"/api/alerts/{tested[0]['id']}?origin=backtest").status_code == 200


def test_status_has_the_forecasts_with_the_verdict(race, visit):
    status = visit(race).get("/api/status").json()
    assert [(f["candidate"], f["time"]) for f in status["forecasts"]] == [
        ("Amber", "2019-08-01T00:00:00Z"),
        ("Birch", "2019-08-01T00:00:00Z"),
    ]
    assert status["backtest"]["summary"] == VERDICT
    assert status["windows"]["end"] == status["track_record"]["graded_until"] == iso(END)


def test_an_empty_race_has_empty_tables_and_an_empty_feed(tmp_path, visit):
    client = visit(empty_race(tmp_path))
    for name in *EXPORTS, "house-effects":
        assert client.get(f"/api/{name}").json()["rows"] == []
    assert read_feed(client).findall("entry", ATOM) == []


def test_a_bad_request_names_its_cause(race, visit):
    assert "Pick one of windows" in visit(race).get("/api/posts").json()["detail"]
    assert "start" in visit(race).get("/api/windows?start=soon").json()["detail"]


def test_nothing_can_be_written(race, visit):
    paths = visit(race).get("/api/openapi.json").json()["paths"]
    assert {method for methods in paths.values() for method in methods} == {"get"}
    assert visit(race).post("/api/alerts").status_code == 405


@pytest.mark.parametrize("name", [*EXPORTS, "house-effects"])
def test_no_downloaded_name_is_a_formula(hostile_race, visit, name):
    rows = list(csv.DictReader(io.StringIO(visit(hostile_race).get(f"/download/{name}.csv").text)))
    cells = [
        row.get(column) or "" for row in rows for column in ("candidate", "pollster", "summary")
    ]
    assert "'@Birch" in cells
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_the_feed_has_live_alerts_newest_first_each_linked_to_its_evidence(race, visit):
    entries = read_feed(visit(race)).findall("entry", ATOM)
    alerts = visit(race).get("/api/alerts").json()["rows"][::-1]
    links = [entry.find("link", ATOM).get("href") for entry in entries]
    assert links == [f"{visit(race).base_url}alerts/{alert['id']}" for alert in alerts]
    assert len({entry.findtext("id", None, ATOM) for entry in entries}) == len(alerts)
    assert VERDICT in entries[0].findtext("summary", None, ATOM)


def test_the_feed_keeps_text_as_text_and_says_when_a_race_is_simulated(tmp_path, visit):
    race = empty_race(tmp_path, title=HOSTILE, settings="simulated = true")
    with race[1].write() as db:
        add_alerts(db, [Alert("a", END, "outage", "", "down", f"{HOSTILE}\x1b]]>")])
    feed = read_feed(visit(race))
    assert feed.findtext("title", None, ATOM) == f"{HOSTILE} (simulated): alerts"
    assert feed.findtext("entry/title", None, ATOM) == f"Simulated: {HOSTILE}\ufffd]]>"
    assert SIMULATED in feed.findtext("entry/summary", None, ATOM)
    assert feed.find("entry/summary", ATOM).get("type") == "text"


def test_healthz_and_metrics_follow_the_monitor(tmp_path, visit):
    race = empty_race(tmp_path)
    assert visit(race).get("/healthz").status_code == 503
    with race[1].write() as db:
        note_pulse(db, END, END)
    assert visit(race).get("/healthz").raise_for_status().json()["status"] == "ok"
    assert 'pollwatch_up{race="Test race"} 1.0' in visit(race).get("/metrics").text

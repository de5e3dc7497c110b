from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pollwatch.stream.stack.influx import Influx, InfluxFailed
from pollwatch.stream.stack.points import Points, RaceState
from pollwatch.stream.stack.settings import Server, race_key
from pollwatch.tables import FEATURES, WINDOWS
from pollwatch.times import HOUR
from tests.stack.made import AWKWARD, START, make_race
from tests.stack.panels import VARIABLES, interpolate, panel_query, values_of

pytestmark = pytest.mark.stack

STATE = RaceState(span=(START, START + 3 * HOUR))


@pytest.fixture
def influx(influxdb, tmp_path):
    return Influx(Server(influxdb.url, influxdb.USER, influxdb.PASSWORD), tmp_path.name)


def windows_of(names, hours=3):
    rows = [
        {"time": START + hour * HOUR, "candidate": name, "coverage": "complete"}
        | dict.fromkeys(FEATURES, number + 1)
        | {"stance": 1e-6}
        for hour in range(hours)
        for number, name in enumerate(names)
    ]
    return pl.DataFrame(rows, WINDOWS).sort("time", "candidate")


def test_names_with_quotes_commas_spaces_and_backslashes_are_stored_and_found(influx, tmp_path):
    race = make_race(tmp_path, 'It\'s a "race", \\', AWKWARD)
    points, windows = Points(influx, race), windows_of(AWKWARD)
    points.write_windows(windows)
    assert_frame_equal(points.read_windows(STATE), windows, check_exact=True)

    def ask(query, candidate=""):
        return influx.query(interpolate(query, race_key(race), candidate, START, START + 1))

    menu = next(variable for variable in VARIABLES if variable["name"] == "candidate")
    offered = {row["value"].rstrip(): row["value"] for row in ask(menu["query"])}
    for number, name in enumerate(AWKWARD):
        assert values_of(ask(panel_query("Posts", "Posts"), offered[name])) == [number + 1]


def test_any_text_survives_as_a_field(influx):
    texts = [*AWKWARD, '\\"', "", "two\nlines"]
    influx.write("notes", pl.DataFrame({"time": range(len(texts)), "text": texts}), [])
    assert values_of(influx.query("SELECT text FROM notes")) == [*texts[:-1], "two lines"]


def test_an_hour_that_turns_missing_is_a_gap_and_not_its_old_values(influx, tmp_path):
    race = make_race(tmp_path)
    points, windows = Points(influx, race), windows_of(["Alpha"])
    points.write_windows(windows)
    gone = pl.DataFrame(
        [{"time": START + HOUR, "candidate": "Alpha", "coverage": "missing"}], WINDOWS
    )
    points.write_windows(gone)

    assert_frame_equal(points.read_windows(STATE), pl.concat([windows[0], gone, windows[2]]))
    query = interpolate(panel_query("Posts", "Authors"), race_key(race), "Alpha", *STATE.span)
    assert values_of(influx.query(query))[:3] == [1, None, 1]


def test_a_withdrawn_poll_leaves_no_point_and_other_races_keep_theirs(influx, tmp_path):
    ours, theirs = (Points(influx, make_race(tmp_path, name)) for name in ("Ours", "Theirs"))
    polls = pl.DataFrame({"time": [START, START + 1], "candidate": "Alpha", "share": [30.0, 31.5]})
    for points, table in (theirs, polls), (ours, polls), (ours, polls[1]):
        points.replace("polls", table, "share")
    assert_frame_equal(ours.read("polls", polls.schema), polls[1])
    assert_frame_equal(theirs.read("polls", polls.schema), polls)


def test_more_rows_than_one_answer_holds_are_all_read(influx, tmp_path):
    points, windows = Points(influx, make_race(tmp_path)), windows_of(["Alpha", "Beta"], 5_100)
    points.write_windows(windows)
    assert_frame_equal(points.read_windows(RaceState(span=(START, 2 * START))), windows)


def test_errors_name_the_cause_and_no_secret(influx):
    with pytest.raises(InfluxFailed, match=r"HTTP 400 .*error parsing"):
        influx.query("SELEKT")
    influx.write("notes", pl.DataFrame({"time": [1], "text": "a"}), [])
    with pytest.raises(InfluxFailed, match="retention policy not found"):  # It comes inside a 200.
        influx.query("SELECT * FROM absent.notes")
    for login in {"password": "wrong-s3cret"}, {"token": "wrong-s3cret"}:
        with pytest.raises(InfluxFailed, match=r"HTTP 401.*POLLWATCH_INFLUX_TOKEN") as refusal:
            Influx(replace(influx.server, **login), influx.database).query("SHOW MEASUREMENTS")
        assert "s3cret" not in str(refusal.value)

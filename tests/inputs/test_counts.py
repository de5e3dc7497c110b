import pytest

from pollwatch.errors import PollwatchError
from pollwatch.inputs.counts import read_counts
from pollwatch.race import load_race, parse_race
from pollwatch.tables import COUNTS
from pollwatch.times import DAY, HOUR
from tests.inputs.files import NOON

RACE = """name = "R"
sources = []
candidates = [{name = "Ash", poll_names = ["A party"]}, {name = "Érable"}]
"""
MIDNIGHT = NOON - 12 * HOUR


@pytest.fixture
def counts(tmp_path):
    def read(rows, header="time,candidate,posts", settings=""):
        (tmp_path / "counts.csv").write_text(f"{header}\n{rows}", encoding="utf-8")
        return read_counts(tmp_path / "counts.csv", parse_race(RACE + settings))

    return read


def test_daily_counts_keep_their_features_and_blanks_are_gaps(counts):
    frame, step = counts(
        "02.07.2019;a party;;\n01.07.2019;ERABLE;1.200;-0,5\n01.07.2019;Ash;0;n/a",
        "Date;Candidate;Posts;Stance",
        '[posts]\ntimezone = "Europe/Paris"',
    )
    assert (frame.schema, step) == (COUNTS, DAY)
    assert frame.select("time", "candidate", "posts", "stance", "authors").rows() == [
        (MIDNIGHT, "Ash", 0, None, None),
        (MIDNIGHT, "Érable", 1200, -0.5, None),
        (MIDNIGHT + DAY, "Ash", None, None, None),
    ]


def test_hourly_counts_follow_the_zone_setting_and_a_repeated_row_counts_once(counts):
    frame, step = counts("2019-07-01 14:00,Ash,3\n" * 2, settings='[posts]\ntimezone = "CET"')
    assert (frame["time"].to_list(), step) == ([NOON], HOUR)


def test_a_missing_window_of_an_export_stays_a_gap(counts):
    frame, _ = counts("2019-07-01,Ash,0,missing", "time,candidate,posts,coverage")
    assert frame["posts"].to_list() == [None]


def test_other_candidates_are_left_out_with_a_warning(counts, caplog):
    assert counts("2019-07-01,Ash,1\n2019-07-01,Oak,2")[0].height == 1
    assert "Oak" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2019-07-01,Oak,1", r"none of its candidates \(Oak\)"),
        ("2019-07-01,Ash,1\nsoon,Ash,1", 'line 3: time "soon" is not a date'),
        ("2019-07-01 12:30,Ash,1", "does not start an hour"),
        ("2019-07-01,Ash,many", 'posts "many" is not a number'),
        ("2019-07-01,Ash,-1", "is not from 0"),
        ("2019-07-01,Ash,1.5", "not a whole number"),
        ("2019-07-01,Ash,1\n2019-07-01,ash,2", "line 3.*comes twice"),
        ("\n".join(f"2019-07-0{day} 04:00,Ash,1" for day in (1, 2, 3)), "days apart"),
        ("01/02/2019,Ash,1", "could be day first"),
    ],
)
def test_bad_counts_are_refused_with_their_place(counts, rows, message):
    with pytest.raises(PollwatchError, match=message):
        counts(rows)


def test_a_missing_column_is_named(counts):
    with pytest.raises(PollwatchError, match="no posts column among time, candidate, n"):
        counts("2019-07-01,Ash,1", "time,candidate,n")


def test_the_real_primary_counts_are_daily_with_gaps(shared):
    folder = shared / "data" / "us-primary-2019"
    frame, step = read_counts(folder / "daily-counts.csv", load_race(folder))
    lines = (folder / "daily-counts.csv").read_text().splitlines()[1:]
    assert (step, frame.height) == (DAY, len(lines))
    assert frame["posts"].null_count() == sum(line.endswith(",,") for line in lines)

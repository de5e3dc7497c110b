import polars as pl
import pytest

from pollwatch.store.polls import read_average, read_house_effects, read_polls, replace_fit
from pollwatch.store.windows import read_windows, replace_windows
from pollwatch.stream.importing import import_counts
from pollwatch.tables import COUNTS
from pollwatch.times import DAY, HOUR
from pollwatch.web.kept import Kept
from pollwatch.web.places import Period
from pollwatch.web.reads import read_lapses
from pollwatch.web.report import write_report
from tests.web.pages import Html, read
from tests.web.races import END, full_race

WEEK = "/candidate?name=Amber&range=7d"


@pytest.fixture
def own_race(tmp_path):
    return full_race(tmp_path, days=40)


def revise_last_hour(race):
    row = dict.fromkeys(COUNTS) | {"time": END - HOUR, "candidate": "Amber", "posts": 9_999}
    import_counts(*race, pl.DataFrame([row], COUNTS), HOUR)


def test_a_revised_window_shows_at_the_next_request(own_race, visit):
    client = visit(own_race)
    assert read(client, WEEK).series("Posts", "Posts")[END - HOUR] < 999
    before = read(client, "/?range=7d").series("Share", "Amber")[END - DAY]
    revise_last_hour(own_race)
    assert read(client, WEEK).series("Posts", "Posts")[END - HOUR] == 9_999
    assert read(client, "/?range=7d").series("Share", "Amber")[END - DAY] > before + 10


def test_only_the_revised_block_is_read_again(own_race):
    kept, store, asked = Kept(), own_race[1], []

    def reader(db, start, end):
        asked.append(end)
        return read_lapses(db, start, end)

    with store.read() as db:
        kept.windows(db, Period(END - 40 * DAY, END), reader)
    first = asked.copy()
    revise_last_hour(own_race)
    with store.read() as db:
        kept.windows(db, Period(END - 40 * DAY, END), reader)
    assert len(first) > 1
    assert asked == [*first, END]


def test_windows_copied_from_the_stack_are_never_stale(own_race, visit):
    for posts in 5, 7:
        with own_race[1].write() as db:
            replace_windows(db, read_windows(db).with_columns(posts=posts))
        assert read(visit(own_race), WEEK).series("Posts", "Posts")[END - HOUR] == posts


def test_a_new_fit_of_the_same_polls_shows_at_the_next_request(own_race, visit):
    before = read(visit(own_race), "/").series("poll average", "Amber")[END - 5 * DAY]
    with own_race[1].write() as db:
        moved = {"state-space": read_average(db).with_columns(pl.col("estimate") + 1)}
        replace_fit(db, "state-space", moved, read_polls(db), read_house_effects(db))
    after = read(visit(own_race), "/").series("poll average", "Amber")[END - 5 * DAY]
    assert after == pytest.approx(before + 1)


def test_the_report_draws_the_numbers_that_the_server_does(race, visit, tmp_path):
    write_report(*race, tmp_path / "out.html")
    report = Html((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert report.charts == read(visit(race), "/").charts
    for address in "/?range=7d", "/candidate?name=Amber", "/candidate?name=Birch&range=30d":
        assert report.views[address].charts == read(visit(race), address).charts

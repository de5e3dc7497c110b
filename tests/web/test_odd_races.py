"""The page for races that are old, new, tiny, crowded or hostile, and for odd addresses."""

import pytest

from pollwatch.store.timeline import extend_span
from pollwatch.store.windows import refresh_windows
from pollwatch.times import DAY
from pollwatch.web.words import SIMULATED
from tests.web.pages import Html, crawl, read
from tests.web.races import END, HOSTILE, add_polls, empty_race, full_race


def test_an_old_race_opens_on_its_data_and_says_that_it_is_old(race, visit):
    view = read(visit(race, now=END + 3 * 365 * DAY), "/?range=7d")
    assert None not in view.series("poll average", "Amber").values()
    assert "Not current: the data ends on" in view.text
    assert "The days that it covered have passed" in view.text
    assert "Not current" not in read(visit(race), "/").text


def test_chosen_dates_are_shown_and_kept_from_view_to_view(race, visit):
    view = read(visit(race), "/?start=2019-07-10&end=2019-07-19")
    assert len(view.series("poll average", "Amber")) == 10
    assert "/candidate?name=Birch&start=2019-07-10&end=2019-07-19" in view.links


@pytest.mark.parametrize("view", ["/?", "/candidate?name=Amber&", "/alerts?", "/polls?"])
@pytest.mark.parametrize(
    "dates", ["start=9999-12-31", "end=0001-01-01", "start=2019-07-09&end=2019-07-01"]
)
def test_dates_with_no_data_say_so(race, visit, view, dates):
    assert "in this range" in read(visit(race), view + dates).text


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/candidate?name=Nobody", 404, 'no candidate named "Nobody"'),
        ("/alerts/0000", 404, "no such alert"),
        ("/?start=yesterday", 400, "start: Input should be a valid date"),
        ("/?range=2d", 400, "range: Input should be '7d'"),
    ],
)
def test_a_bad_address_names_its_cause(race, visit, address, status, cause):
    answer = visit(race).get(address)
    assert answer.status_code == status
    assert cause in Html(answer.text).text


def test_a_new_race_says_what_to_do_next_and_reading_it_creates_nothing(tmp_path, visit):
    views = crawl(visit(empty_race(tmp_path)))
    assert len(views) == 7
    assert "pollwatch polls import" in views["/"].text
    assert all("pollwatch " in view.text.split("Download CSV")[0] for view in views.values())
    assert [path.name for path in tmp_path.iterdir()] == ["race.toml"]


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("polls import", "pollster,date,c0,c1\nHouse,2019-07-20,40,0\n"),
        ("polls import", "pollster,date,c0\nHouse,2019-07-20,100\nHouse,2019-07-21,100\n"),
        ("import", "id,created_at,text\n1,2019-07-20T10:05:00Z,nobody is named\n"),
        ("import-counts", "time,candidate,posts\n2019-07-20,Amber,0\n2019-07-21,Amber,3\n"),
    ],
)
def test_every_view_opens_on_a_races_very_first_rows(tmp_path, cli, visit, command, rows):
    race = empty_race(tmp_path)
    (tmp_path / "first.csv").write_text(rows)
    cli("-C", tmp_path, *command.split(), tmp_path / "first.csv")
    views = crawl(visit(race))
    assert views["/"].charts
    assert "What to do next" in views["/"].text
    assert not any("nan" in str(view.elements) for view in views.values())


def test_a_candidate_who_left_race_toml_keeps_their_alerts(tmp_path, visit):
    full_race(tmp_path, days=20)
    views = crawl(visit(empty_race(tmp_path, ["Amber"])))
    assert "Birch is likely to go down" in views["/alerts?origin=backtest"].text
    assert "/candidate?name=Birch" not in views


def test_posts_are_not_called_fresh_while_only_gaps_are_written(tmp_path, visit):
    race = full_race(tmp_path, days=20)
    with race[1].write() as db:
        extend_span(db, END, END + DAY)
        refresh_windows(db, race[0].names)
    assert (
        "Posts up to 1 Aug 2019, 00:00 UTC, 24 hours ago" in read(visit(race, END + DAY), "/").text
    )


def test_the_forests_narrow_band_is_explained(tmp_path, cli, visit):
    race = empty_race(tmp_path)
    add_polls(*race, days=20)
    assert "spread of its trees" not in read(visit(race), "/").text
    cli("-C", tmp_path, "polls", "fit", "--method", "forest")
    assert "spread of its trees" in read(visit(race), "/").text
    assert "Forest, in use" in read(visit(race), "/candidate?name=Amber").text


def test_every_view_of_a_simulated_daily_race_of_one_says_that_it_is_simulated(tmp_path, visit):
    race = full_race(tmp_path, ["Approve"], days=20, step=DAY, settings="simulated = true")
    views = crawl(visit(race))
    assert all(SIMULATED in view.text for view in views.values())
    assert "Posts per day" in views["/"].text
    assert "day by day" in views["/candidate?name=Approve"].text


def test_a_large_field_names_its_leaders_and_keeps_the_rest_faint(tmp_path, visit):
    race = empty_race(tmp_path, [f"Number {at}" for at in range(50)])
    add_polls(*race, days=20)
    view = read(visit(race), "/")
    assert len(view.having("class", "line bold")) == 10
    assert len(view.having("class", "line faint")) == 40
    assert len({link for link in view.links if link.startswith("/candidate")}) == 50


def test_names_pollsters_and_posts_stay_text_in_every_view(hostile_race, visit):
    views = crawl(visit(hostile_race))
    for view in views.values():
        assert HOSTILE in view.text
        assert not any(tag == "img" or "onerror" in found for tag, found in view.elements)
    assert any(f"{HOSTILE} alias0" in view.text for view in views.values())
    assert f"+{HOSTILE} 0" in views["/polls"].text

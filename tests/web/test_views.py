"""What each view shows."""

import pytest

from pollwatch.race import load_race
from pollwatch.store.alerts import read_alerts
from pollwatch.store.db import Store, set_state
from pollwatch.store.outbox import enqueue, mark_failed
from pollwatch.store.polls import read_average, read_house_effects
from pollwatch.store.sources import SourceState, write_source
from pollwatch.store.windows import read_windows
from pollwatch.stream.health import note_pulse
from pollwatch.times import DAY, HOUR
from pollwatch.web.views.overview import headline
from tests.web.pages import read
from tests.web.races import END, GAP, HOSTILE, POST_LINK, VERDICT, add_polls, empty_race, full_race


def alert_address(race, origin="live", kind="trend-change"):
    with race[1].read() as db:
        return f"/alerts/{read_alerts(db, origin, kind)[-1].id}?origin={origin}"


def test_the_overview_gives_each_average_with_its_band_and_weekly_change(race, visit):
    with race[1].read() as db:
        *_, before, _, _, _, _, _, _, last = read_average(db).filter(candidate="Amber").to_dicts()
    change = f"{last['as_known'] - before['as_known']:+z.1f}".replace("-", "−").replace(
        "+0.0", "0.0"
    )
    row = f"Amber {last['estimate']:.1f}% {last['low']:.1f}–{last['high']:.1f} {change} Down"
    assert row in read(visit(race), "/").text


def test_the_verdict_stands_beside_every_forecast(race, visit):
    for address in "/", "/candidate?name=Birch", "/alerts", alert_address(race):
        assert VERDICT in read(visit(race), address).text


def test_a_forecast_with_no_backtest_is_called_untested(tmp_path, visit):
    race = full_race(tmp_path, days=20)
    with race[1].write() as db:
        set_state(db, "backtest", None)
    assert "Not yet tested" in read(visit(race), "/").text


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("A", 40, 0.1), ("B", 30, None)], "A ahead by 10.0 points"),
        ([("A", 40, 0.9), ("B", 39, -1.5)], "No clear lead between A and B; B down 1.5 in a week"),
        ([("A", 40, 2), ("B", 30, -1.5)], "A ahead by 10.0 points, up 2.0 in a week"),
        ([("A", 40, 2)], "A at 40.0%, up 2.0 in a week"),
    ],
)
def test_the_headline_claims_only_what_the_bands_bear_out(rows, expected):
    standings = {
        name: {"candidate": name, "estimate": at, "low": at - 1, "high": at + 1, "change": change}
        for name, at, change in rows
    }
    assert headline(standings) == expected


def test_hourly_features_equal_the_windows_and_a_gap_is_not_a_zero(race, visit):
    view = read(visit(race), "/candidate?name=Birch&range=30d")
    drawn = view.series("Distinct authors", "Distinct authors")
    with race[1].read() as db:
        assert drawn == dict(read_windows(db, min(drawn), END, "Birch")["time", "authors"].rows())
    assert [time for time, value in drawn.items() if value is None] == list(range(*GAP, HOUR))
    assert len(view.having("class", "shade missing")) == 10


def test_share_of_conversation_is_each_days_share_of_posts(race, visit):
    drawn = read(visit(race), "/").series("Share of conversation", "Amber")
    with race[1].read() as db:
        day = read_windows(db, END - DAY)
    share = 100 * day.filter(candidate="Amber")["posts"].sum() / day["posts"].sum()
    assert drawn[END - DAY] == round(share, 1)
    assert drawn[GAP[0]] is None


def test_a_candidate_has_both_curves_both_methods_and_both_kinds_of_forecast(race, visit):
    charts = read(visit(race), "/candidate?name=Amber").charts
    names = {line[0] for chart in charts.values() for line in chart["lines"]}
    assert {"Hindsight", "As known", "State space", "Forest", "Up", "Up (backtest)"} <= names


def test_an_alert_shows_its_evidence_and_whether_such_alerts_were_right(race, visit):
    view = read(visit(race), alert_address(race))
    for words in "Chance of a rise 72%", "Supportive posts +0.90", "Well alias0", "Not yet graded":
        assert words in view.text
    assert "Live alerts that were right 1 of 2" in view.text
    assert POST_LINK in view.links
    shapelet = view.series("Supportive posts", "Shapelet")
    matched = [time for time, value in shapelet.items() if value is not None]
    assert matched == list(range(END - DAY - 40 * HOUR, END - DAY - 16 * HOUR, HOUR))


def test_only_backtest_alerts_are_marked_as_such(race, visit):
    assert "This is a backtest alert" in read(visit(race), alert_address(race, "backtest")).text
    assert "This is a backtest alert" not in read(visit(race), alert_address(race)).text
    assert len(read(visit(race), "/").having("class", "pin hollow")) == 7
    assert len(read(visit(race), "/alerts?origin=backtest").having("class", "tag backtest")) == 7
    assert read(visit(race), "/alerts").having("class", "tag backtest") == []


def test_the_track_record_has_rivals_calibration_weights_and_shapelets(race, visit):
    view = read(visit(race), "/record")
    assert "Placebo ◂ −1.40 1.300 30%" in view.text
    assert "Supportive posts 60%" in view.text
    (calibration,) = (chart for title, chart in view.charts.items() if "Calibration" in title)
    assert calibration["dots"][0][1:3] == [[10, 70], [12, 60]]
    assert "A shapelet of opposing posts" in view.charts


def test_polls_have_a_weight_or_a_reason_and_pollsters_their_effects(race, visit):
    view = read(visit(race), "/polls")
    assert "uses 39 of the 40 poll questions" in view.text
    assert view.text.count("Left out:") == 1
    assert sum(tag == "meter" for tag, _ in view.elements) == 39
    with race[1].read() as db:
        effect = read_house_effects(db).filter(pollster="House 0", candidate="Amber")["effect"]
    assert f"{abs(effect.item()):.1f}" in view.text.split("House 0")[1][:20]


def test_a_long_list_of_polls_comes_in_pages_and_a_long_race_opens_on_a_year(tmp_path, visit):
    race = empty_race(tmp_path)
    add_polls(*race, days=450)
    assert len(read(visit(race), "/").series("poll average", "Amber")) == 365
    assert "401 to 450 of 450" in read(visit(race), "/polls?range=all&page=5").text
    assert visit(race).get("/polls?range=all&page=6").status_code == 404


def test_health_shows_a_source_that_is_down(tmp_path, visit):
    empty_race(tmp_path)
    settings = (tmp_path / "race.toml").read_text()
    source = 'sources = [{kind = "folder", name = "inbox", path = "."}]'
    (tmp_path / "race.toml").write_text(settings.replace("sources = []", source))
    race = load_race(tmp_path), Store(tmp_path)
    with race[1].write() as db:
        note_pulse(db, END - DAY, END)
        write_source(db, SourceState("inbox", reached=END - 3 * HOUR, error=HOSTILE, posts=12))
    assert f"inbox ✗ Down{HOSTILE} 3 hours 12" in read(visit(race), "/health").text
    assert "Collecting, with problems" in read(visit(race), "/").text


def test_health_shows_gaps_failed_deliveries_and_failed_feeds(tmp_path, visit):
    race = full_race(tmp_path, days=20)
    with race[1].write() as db:
        enqueue(db, "desk", "an alert")
        mark_failed(db, "desk", "an alert", "It answered 500.", END)
        set_state(db, "poll_feed_failures", ["The feed is a web page."])
    view = read(visit(race), "/health")
    assert "456 complete, 0 partial and 24 missing" in view.text
    assert view.having("data-note", "20 Jul 2019: 24 hours missing")
    assert "It answered 500. 0 1" in view.text
    assert "The feed is a web page." in view.text

import time

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts import formats
from pollwatch.race import parse_race
from pollwatch.times import DAY, HOUR, iso
from tests.inputs.files import AT_NOON, NOON, as_csv, column, lines_set_aside, read, tweet_id


def dated(*times, ids=None):
    rows = zip(ids or range(len(times)), times, strict=True)
    return as_csv([["id", "date", "text"], *([*row, "Ash"] for row in rows)])


def test_ids_that_differ_in_their_last_digit_stay_apart():
    ids = [tweet_id(NOON, sequence) for sequence in (1, 2)]
    lines = "".join(f'{{"id": {id}, "date": "{AT_NOON}", "text": "Ash"}}\n' for id in ids)
    assert column("id", lines) == column("id", dated(AT_NOON, AT_NOON, ids=ids)) == ids


@pytest.mark.parametrize(
    "damaged", ["", "1.14566E+18", "1,14566E+18", "1.145663338e+18", "1145663338910130000"]
)
def test_posts_with_no_usable_id_neither_merge_nor_double(damaged):
    rows = [[damaged, AT_NOON, user, text] for user in "ab" for text in ("Ash", "Birch")]
    header = ["id", "date", "user", "text"]
    ids = column("id", as_csv([header, *rows]))
    assert len(set(ids)) == 4
    assert column("id", as_csv([header, *rows[::-1]], delimiter=";")) == ids[::-1]
    assert column("id", as_csv([row[1:] for row in [header, *rows]])) == ids


def test_a_made_up_id_is_the_same_in_every_version():
    assert column("id", f"date,user,text\n{AT_NOON},a,Ash\n") == ["~718603860862570586"]


def test_a_real_id_that_ends_in_zeros_is_kept():
    ids = ["1145663338910130000", "1145663338910130001", "1145663338910130002"]
    assert column("id", dated(*[AT_NOON] * 3, ids=ids)) == ids
    assert column("id", dated(AT_NOON, ids=ids[:1])) == ids[:1]


def test_a_time_with_no_zone_follows_the_setting():
    file = dated("2019-07-01 08:00:00", AT_NOON, "2019-01-01 07:00", "2019-03-10 02:30:00")
    times = column("time", file, timezone="America/Toronto")
    assert list(map(iso, times)) == [
        AT_NOON,
        AT_NOON,
        "2019-01-01T12:00:00Z",
        "2019-03-10T07:30:00Z",
    ]
    assert column("time", file)[0] == NOON - 4 * HOUR


def test_an_unknown_zone_in_race_toml_is_refused():
    with pytest.raises(PollwatchError, match=r"posts\.timezone.*not a time zone"):
        parse_race('name = "R"\n[posts]\ntimezone = "Mars"\n[[candidates]]\nname = "Ash"')


@pytest.mark.parametrize(
    "written",
    ["2019-07-01 08:00:20", "2019-07-01 17:45:20 UTC", "7/1/2019 8:00", "01/07/2019 22:00:20"],
)
def test_a_tweets_id_overrules_a_wrong_zone_and_settles_the_date_order(written):
    posts, report = read(dated(written, ids=[tweet_id(NOON + 20)]))
    assert posts["time"][0] in (NOON, NOON + 20)
    assert "tweet id proves" in report.describe()


def test_a_date_alone_takes_its_time_from_the_id_or_is_midnight_with_a_warning():
    assert column("time", dated("2019-07-01", ids=[tweet_id(NOON)])) == [NOON]
    posts, report = read(dated("2019-07-01"))
    assert posts["time"][0] == NOON - 12 * HOUR
    assert "taken as midnight" in report.describe()


def test_made_up_ids_that_agree_by_chance_move_nothing():
    times = [NOON + hours * HOUR for hours in range(10)]
    ids = [tweet_id(NOON, sequence) for sequence in range(10)]
    assert column("time", dated(*map(iso, times), ids=ids)) == times


def test_a_zone_name_with_several_meanings_is_reported():
    assert "[posts] timezone (UTC)" in read(dated("2019-07-01 12:00:00 IST"))[1].describe()


def test_a_much_later_row_settles_the_order_of_day_and_month(monkeypatch):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 100_000)
    file = dated(*["01/07/2019 12:00"] * 12_000, "13/07/2019 12:00")
    assert set(column("time", file)) == {NOON, NOON + 12 * DAY}


def test_dates_that_read_both_ways_need_the_setting():
    file = dated("01/07/2019 12:00")
    with pytest.raises(PollwatchError, match=r'"01/07/2019 12:00" could be day first.*date_order'):
        read(file)
    assert column("time", file, date_order="day_first") == [NOON]


def test_dates_in_both_orders_are_refused():
    with pytest.raises(PollwatchError, match="different orders"):
        read(dated("13/07/2019 12:00", "07/13/2019 12:00"))


def test_impossible_times_are_set_aside_by_line():
    future = iso(int(time.time()) + 2 * DAY)
    posts, report = read(dated("2005-12-31 23:00", future, "soon", "", *[AT_NOON] * 4))
    assert posts.height == 4
    assert lines_set_aside(report) == [2, 3, 4, 5]
    assert len(report.warnings()) == 4

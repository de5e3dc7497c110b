from datetime import date

import polars as pl
import pytest

from pollwatch.errors import PollwatchError
from pollwatch.inputs.values import is_blank, to_dates, to_numbers
from tests.inputs.files import NOON, to_times

SPELLINGS = [
    "2019-07-01T12:00:00Z",
    "2019-07-01 12:00",
    "2019-07-01T17:30:00.123456+05:30",
    "2019-07-01 08:00:00-0400",
    "2019-07-01 05:00:00 PDT",
    "2019/7/1 12:00:00",
    "01.07.2019 12:00",
    "Mon Jul 01 12:00:00 +0000 2019",
    "Mon Jul 01 08:00:00 EDT 2019",
    "Mon, 01 Jul 2019 12:00:00 GMT",
    "Mon Jul 01 2019 08:00:00 GMT-0400 (Eastern Daylight Time)",
    "12:00 PM - 1 Jul 2019",
    "July 1st, 2019 at 12:00pm",
    "1 juillet 2019 12:00",
    "1-Jul-19 12:00",
    "20190701T120000Z",
    "43647.5",
    "43647,5",
    "1561982400",
    "1561982400000.0",
    "1561982400000000000",
]


@pytest.mark.parametrize("cell", SPELLINGS)
def test_every_spelling_of_a_time_means_the_same_alone_or_among_others(cell):
    assert to_times(pl.Series([cell])).to_list() == [NOON]
    assert to_times(pl.Series([cell, "?", None])).to_list() == [NOON, None, None]


@pytest.mark.parametrize(
    "cell", ["7/14/20220", "2019-02-30", "2019-07-01 25:00", "Sep 17-20, 2019", "12", "1e99", ""]
)
def test_what_is_no_date_is_null(cell):
    assert to_dates(pl.Series([cell]), "f").to_list() == [None]


def test_a_date_stays_as_written_whatever_its_zone():
    assert to_dates(pl.Series(["2019-07-01T23:00:00-04:00"]), "f")[0] == date(2019, 7, 1)


def test_the_whole_column_settles_the_order_of_day_and_month():
    assert to_dates(pl.Series(["1/2/19", "13/2/19"]), "f")[0] == date(2019, 2, 1)
    assert to_dates(pl.Series(["1/2/19", "2/13/19"]), "f")[0] == date(2019, 1, 2)
    with pytest.raises(PollwatchError, match='f: "1/2/19" could be day first or month first'):
        to_dates(pl.Series(["1/1/19", "1/2/19"]), "f")
    with pytest.raises(PollwatchError, match="different orders"):
        to_dates(pl.Series(["13/2/19", "2/13/19"]), "f")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,831", "45%", "1.2e3", "−2", "４２"], [1831, 45, 1200, -2, 42]),
        (["1.234,5", "1.234", "0,5 %"], [1234.5, 1234, 0.5]),
        (["1\u00a0234\u00a0567,5", "1'234"], [1234567.5, 1234]),
        (["0,345", "1,234"], [0.345, 1.234]),
        (["1.234"], [1.234]),
        (["about 4", "inf", "NaN", "1,2,3", "", None], [None] * 6),
    ],
)
def test_numbers_are_read_in_the_style_of_their_column(cells, numbers):
    assert to_numbers(pl.Series(cells)).to_list() == numbers


def test_a_point_marks_thousands_in_whole_numbers():
    assert to_numbers(pl.Series(["1.234", "12"]), whole=True).to_list() == [1234, 12]
    assert to_numbers(pl.Series(["4520.000", "12.000"]), whole=True).to_list() == [4520, 12]


def test_a_blank_is_told_from_a_mistake():
    assert is_blank(pl.Series([None, "N/A", "-", "4x"])).to_list() == [True, True, True, False]

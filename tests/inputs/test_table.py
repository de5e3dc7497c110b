import gzip

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.inputs.table import read_table
from tests.inputs.files import as_csv, as_parquet, as_workbook

ROWS = [["End Date", "Pollster"], ["2019-07-01", "Léger, Inc"], ["2019-07-02", ""]]


def table(content):
    data = content.encode() if isinstance(content, str) else content
    return read_table(data, lambda row: "enddate" in row, "polls")


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (as_csv(ROWS), [2, 3]),
        (as_csv([["A title"], [], *ROWS, ["", ""], ROWS[0]], delimiter=";"), [4, 5]),
        (as_csv(ROWS, delimiter="\t").encode("utf-16"), [2, 3]),
        (as_csv(ROWS, lineterminator="\r").encode("cp1252"), [2, 3]),
        (gzip.compress(as_csv(ROWS).encode("utf-8-sig")), [2, 3]),
        (as_workbook([["Notes"]], [[], ["A title"], *ROWS]), [4, 5]),
        (as_parquet([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]), [1, 2]),
    ],
    ids=["plain", "titled", "utf-16", "old Mac", "gzip", "workbook", "parquet"],
)
def test_a_table_reads_the_same_however_it_is_saved(content, lines):
    found = table(content)
    assert found.cells.rows() == [("2019-07-01", "Léger, Inc"), ("2019-07-02", None)]
    assert found.lines.to_list() == lines
    assert found.column("start", "end_date").name == "enddate"


@pytest.mark.parametrize("text", ["Game 👨\u200d💻 ✅", "✅", "№ 4 ℃", "é", "Ã", "側涙"])
def test_utf8_is_never_taken_for_another_encoding(text):
    assert table(f"End Date,Pollster\n1,{text}").cells["pollster"][0] == text


def test_a_refusal_names_the_line_below_a_cell_of_several_lines():
    found = table('End Date,Notes\n2019-07-01,"a\nb"\nsoon,c\n')
    with pytest.raises(PollwatchError, match='polls, line 4: End Date "soon" is no date'):
        found.refuse(found.cells["enddate"] == "soon", "enddate", "is no date.")


def test_a_missing_column_lists_those_that_are_there():
    assert "no date column among When, Who" in str(table("Title\nWhen;Who\n1;2").lacks("date", ""))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("End Date,Pollster\n", "header but no rows"),
        ("<!DOCTYPE html><p>Moved", "web page"),
        ('End Date,Pollster\n1,"open\n2,b\n', "line 2: the row is broken"),
        ("End Date,Pollster\n1,a\n2,b,c\n", "line 3: the row is broken"),
        ("End Date,Pollster\n1,éé\n2,".encode() + b"\xff", "line 3: the bytes are not text"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(content, message):
    with pytest.raises(PollwatchError, match=message):
        table(content)

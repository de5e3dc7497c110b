"""Files as people save them, broken lines, folders, pipes and files that grow."""

import bz2
import csv
import gzip
import io
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import zstandard

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts import Report, read_posts, read_tail
from pollwatch.race.posts import PostSettings
from tests.inputs.files import AT_NOON, as_csv, as_lines, column, lines_set_aside, read

TEXTS = ['Ash, "of course"', "Érable; l’été", "two\nlines", "a\ttab", "Birch"]
ROWS = [{"id": n, "created_at": AT_NOON, "text": text} for n, text in enumerate(TEXTS, 1)]
CLEAN = as_csv(ROWS, lineterminator="\n")
BODY = CLEAN.partition("\n")[2]

SAVED = {
    "semicolons": as_csv(ROWS, delimiter=";"),
    "tabs": as_csv(ROWS, delimiter="\t"),
    "pipes": as_csv(ROWS, delimiter="|", quoting=csv.QUOTE_ALL),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Python on Windows": as_csv(ROWS, lineterminator="\r\r\n"),
    "title rows": "sep=,\nExport, with a tïtle\n\n" + CLEAN,
    "header case": " ID , Created At ,TEXT\n" + BODY,
    "empty rows": CLEAN.replace("\n2,", "\n\n,,\n  \n2,") + ",,\n",
    "trailing separators": as_csv([row | {"": ""} for row in ROWS]),
    "no last line end": CLEAN.rstrip(),
    "files joined": as_csv(ROWS[:2]) + as_csv(ROWS[2:]),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": ("Title\n" + CLEAN).encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip in two parts": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    "zstd": zstandard.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "JSON in UTF-16": as_lines(ROWS).encode("utf-16"),
    "JSON with CRLF": as_lines(ROWS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "JSON with NaN": as_lines([row | {"lang": float("nan")} for row in ROWS]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(way):
    posts, report = read(SAVED[way])
    assert posts["text"].to_list() == TEXTS
    assert posts.equals(read(CLEAN)[0])
    assert report.warnings() == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f'9,{AT_NOON},"never closed'.encode(), "quote is left open"),
        (b"9,2019-07", "fewer cells"),
        (f"9,{AT_NOON},a,b".encode(), "more cells"),
        (f"9,{AT_NOON},".encode() + b"\xff", "not UTF-8"),
        (f"9,{AT_NOON},{'a' * 100_001}".encode(), "over the limit of 100,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_row_is_set_aside_by_number_and_spoils_no_other(line, cause):
    posts, report = read(b"\n".join([CLEAN.encode() + line, BODY.encode() + line]))
    assert posts["text"].to_list() == TEXTS * 2
    assert lines_set_aside(report) == [8, 15]
    assert "posts, lines 8, 15: " in report.describe()
    assert cause in report.describe()


@pytest.mark.parametrize("line", [b'{"text": "cut of', b"Rate limit", b"7", b"\x81\xfe", b"{}"])
def test_a_broken_json_line_is_set_aside_even_if_it_is_the_first(line):
    posts, report = read(b"\n".join([line, as_lines(ROWS).encode() + line]))
    assert posts["text"].to_list() == TEXTS
    assert lines_set_aside(report) == [1, 7]


def test_a_record_left_open_in_an_array_spoils_no_other():
    posts, report = read(json.dumps(ROWS, indent=2).replace('l\\u2019\\u00e9t\\u00e9"\n  },', ""))
    assert posts["id"].to_list() == ["1", "3", "4", "5"]
    assert lines_set_aside(report) == [7]


def test_an_array_that_is_cut_short_gives_its_whole_records():
    posts, report = read(json.dumps(ROWS)[:-9])
    assert posts.height == 4
    assert "ends inside this record" in report.describe()


def test_half_an_emoji_does_not_lose_the_post():
    assert column("text", as_lines([ROWS[0] | {"text": "Ash \ud83d"}])) == ["Ash ?"]


def test_quotes_and_lone_returns_that_mean_nothing_are_text():
    texts = ['"Ash" she said', "one\rtwo", '5" tall']
    assert column("text", "date\ttext\n" + "".join(f"{AT_NOON}\t{t}\n" for t in texts)) == texts


def from_paths(*paths):
    report = Report()
    return pl.concat(read_posts(paths, PostSettings(), report)), report


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"id,date,text\n", "holds no posts"),
        (b"[]", "holds no posts"),
        ((CLEAN + "oops\n" * 6).encode(), "line 8: the row has fewer.* 6 of the 11 records"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged or cut short"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", "zip archive or a damaged workbook"),
        (b"SQLite format 3\0", "not a database that twint wrote"),
    ],
)
def test_a_file_with_nothing_to_read_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(PollwatchError, match=rf"bad\.csv.*{message}"):
        from_paths(tmp_path / "bad.csv")


def test_a_missing_path_is_refused_before_anything_is_read(tmp_path):
    with pytest.raises(PollwatchError, match="no such file"):
        read_posts([tmp_path / "absent.csv"], PostSettings(), Report())
    with pytest.raises(PollwatchError, match="the folder has no"):
        read_posts([tmp_path], PostSettings(), Report())


def test_a_folder_gives_its_post_files_and_names_the_others(tmp_path):
    (tmp_path / "july" / ".git").mkdir(parents=True)
    (tmp_path / "a.CSV").write_text(as_csv(ROWS[:2]))
    (tmp_path / "july" / "b.jsonl.gz").write_bytes(gzip.compress(as_lines(ROWS[2:]).encode()))
    for other in ("README.md", "._a.csv", "july/.git/index.json"):
        (tmp_path / other).write_text("no posts")
    posts, report = from_paths(tmp_path)
    assert posts["text"].to_list() == TEXTS
    assert "README.md" in report.describe()
    assert report.describe().endswith("Read 5 posts from 2 files.")


def test_a_dash_is_standard_input(monkeypatch):
    piped = io.BytesIO(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=piped))
    assert from_paths(Path("-"))[0]["text"].to_list() == TEXTS


def test_a_scraper_that_found_nothing_is_no_error():
    assert all(read(output)[0].is_empty() for output in ("", "\n", "id,date,text\n", "[]"))


@pytest.mark.parametrize("content", [CLEAN, as_lines(ROWS), json.dumps(ROWS, indent=1)])
def test_a_growing_file_gives_each_post_once_and_only_when_it_is_whole(tmp_path, content):
    path, data = tmp_path / "growing", content.encode()
    texts, offset, line, report = [], 0, 0, Report()
    for size in [*range(0, len(data), 7), len(data)]:
        path.write_bytes(data[:size])
        posts, offset, line = read_tail(path, offset, line, PostSettings(), report)
        texts.extend(posts["text"])
    assert texts == TEXTS
    assert report.set_aside == 0
    assert line == content.count("\n") + 1


def test_a_packed_file_has_no_tail(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read_tail(tmp_path / "a.gz", 0, 0, PostSettings(), Report()) is None


def test_a_reddit_submission_is_its_title_and_its_text():
    rows = [{"created_utc": AT_NOON, "title": "Ash wins", "selftext": own} for own in ("Yes", "")]
    assert column("text", as_csv(rows)) == ["Ash wins\nYes", "Ash wins"]


def test_a_comment_leaves_out_the_title_of_its_video():
    row = {"comment_id": "Ugx", "published_at": AT_NOON, "title": "Birch", "comment": "Ash"}
    assert column("text", as_csv([row])) == ["Ash"]


@pytest.mark.parametrize(
    "odd",
    [
        {"id": 7, "created_at": AT_NOON, "full_text": "odd"},
        {"tweet": {"id": 7, "created_at": AT_NOON, "text": "odd"}},
    ],
)
def test_a_late_record_of_another_shape_is_read_like_the_first(monkeypatch, odd):
    monkeypatch.setattr("pollwatch.inputs.posts.formats.BLOCK_BYTES", 1 << 18)
    usual = [
        {"id": n, "created_at": AT_NOON, "tweet": f"é {n}", "user": {"id": n}, "likes": [n]}
        for n in range(1, 9000)
    ]
    posts, _ = read(as_lines([*usual, odd]))
    assert posts["text"].to_list() == [record["tweet"] for record in usual] + ["odd"]
    assert posts["author"].to_list() == [str(record["id"]) for record in usual] + [None]

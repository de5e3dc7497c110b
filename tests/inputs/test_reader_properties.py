"""Whatever the bytes: a result or a clear error, and the same one for every block size."""

import contextlib
import csv
import gzip
import json
from unittest import mock

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from pollwatch.errors import PollwatchError
from pollwatch.inputs.counts import read_counts
from pollwatch.inputs.posts import Report, read_records
from pollwatch.inputs.streams import Stream
from pollwatch.inputs.values import to_numbers
from pollwatch.race import parse_race
from pollwatch.tables import COUNTS, POSTS
from tests.inputs.files import (
    AT_NOON,
    as_csv,
    as_lines,
    as_parquet,
    as_workbook,
    column,
    read,
    to_times,
)
from tests.inputs.test_post_layouts import EXPORTS, V1, V2, event
from tests.inputs.test_values import SPELLINGS

AWKWARD = st.text('ab,;"\n\t é😀{}[]\\', max_size=12)
FIELDS = [*V1, *V2, *event("1"), *event("1")["commit"], "data", "includes", "tweets", "delete", "0"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | AWKWARD | st.sampled_from(SPELLINGS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=8,
)
RECORDS = st.builds(
    dict.__or__,
    st.sampled_from([V1, V2, event("1", text="Ash"), {"data": [V2]}, {}]),
    st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=3),
)


@st.composite
def damaged(draw, files):
    content = draw(files)
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 9))] = draw(
            st.binary(max_size=4) | AWKWARD.map(str.encode)
        )
    return bytes(data)


def rows_of(texts):
    return [{"id": n, "text": text, "date": AT_NOON} for n, text in enumerate(texts)]


def outcome(data):
    try:
        posts, report = read(data)
    except PollwatchError as error:
        assert str(error).startswith("posts")
        assert "\n" not in str(error)
        return str(error)
    assert not any(posts[name].has_nulls() for name in ("id", "time", "text", "repost", "reply"))
    return posts.rows(), report.warnings()


@given(st.lists(AWKWARD, min_size=1), st.sampled_from(",;\t|"), st.booleans())
def test_what_the_csv_module_writes_is_read_back(texts, separator, quote_all):
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    content = as_csv(rows_of(texts), delimiter=separator, quoting=quoting)
    assert column("text", content) == [text.strip(" ") for text in texts]


TEXT_FILES = st.builds(
    lambda texts, write: write(rows_of(texts)),
    st.lists(AWKWARD, min_size=4, max_size=8),
    st.sampled_from([as_csv, as_lines, json.dumps, lambda rows: json.dumps(rows, indent=1)]),
)


@given(damaged(TEXT_FILES), st.integers(5, 60))
def test_the_block_size_changes_nothing_even_in_a_damaged_file(data, size):
    whole = outcome(data)
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    with mock.patch.object(Stream, "blocks", lambda *_: iter(pieces)):
        assert outcome(data) == whole


@settings(max_examples=200)
@given(damaged(st.sampled_from([*EXPORTS.values(), gzip.compress(as_lines([V1]).encode()), b""])))
def test_a_damaged_export_gives_posts_or_a_clear_error(data):
    assert outcome(data)


@settings(max_examples=100)
@given(st.lists(RECORDS | JSON, max_size=4))
def test_json_of_any_shape_gives_posts_or_a_clear_error(records):
    assert outcome(as_lines(records))
    assert read_records(records, "live", Report()).schema == POSTS


@given(st.lists(damaged(st.sampled_from(SPELLINGS)), min_size=1, max_size=4))
def test_a_cell_means_the_same_alone_as_in_a_column(cells):
    texts = pl.Series([cell.decode(errors="replace") for cell in cells])
    alone = [to_times(texts[i : i + 1], "Europe/Paris")[0] for i in range(len(texts))]
    assert to_times(texts, "Europe/Paris").to_list() == alone
    assert to_numbers(texts).is_finite().all()


COUNT_ROWS = [{"time": f"2019-07-0{d}", "candidate": "Ash", "posts": d} for d in range(1, 4)]
SHEET = [list(COUNT_ROWS[0]), *(list(row.values()) for row in COUNT_ROWS)]


@settings(max_examples=100)
@given(damaged(st.sampled_from([as_csv(COUNT_ROWS), as_parquet(COUNT_ROWS), as_workbook(SHEET)])))
def test_a_damaged_table_gives_counts_or_a_clear_error(tmp_path, data):
    (tmp_path / "counts").write_bytes(data)
    race = parse_race('name = "R"\nsources = []\ncandidates = [{name = "Ash"}]')
    with contextlib.suppress(PollwatchError):
        assert read_counts(tmp_path / "counts", race)[0].schema == COUNTS

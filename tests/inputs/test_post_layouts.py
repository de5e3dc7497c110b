"""Each tool's export gives the same posts."""

import csv
import json
import sqlite3

import polars as pl
import pytest

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts import Report, read_posts, read_records
from pollwatch.race.posts import PostSettings
from pollwatch.times import iso
from tests.inputs.files import (
    AT_NOON,
    NOON,
    as_csv,
    as_lines,
    as_parquet,
    as_workbook,
    column,
    read,
    tweet_id,
)

ID, TEXT = tweet_id(NOON), "Ash & Birch,\nà «deux»"
ESCAPED, PARENT = TEXT.replace("&", "&amp;"), tweet_id(NOON - 99)
LINK = f"https://twitter.com/Someone/status/{ID}"
V1 = {
    "created_at": "Mon Jul 01 12:00:00 +0000 2019",
    "id": int(ID),
    "id_str": ID,
    "text": "Ash…",
    "extended_tweet": {"full_text": ESCAPED},
    "in_reply_to_status_id": int(PARENT),
    "user": {"id": 77, "screen_name": "Someone", "created_at": "Sun Apr 06 12:06:40 +0000 2014"},
    "retweeted": False,
}
V2 = {
    "id": ID,
    "created_at": "2019-07-01T12:00:00.000Z",
    "author_id": "77",
    "text": "Ash…",
    "note_tweet": {"text": ESCAPED},
    "referenced_tweets": [{"type": "replied_to", "id": PARENT}],
}
TWINT = {"id": ID, "conversation_id": PARENT, "user_id": 77, "username": "someone", "tweet": TEXT}
SNSCRAPE = {"url": LINK, "date": "2019-07-01T12:00:00+00:00", "content": ESCAPED, "id": int(ID)}
FLAT = {"Datetime": AT_NOON, "Tweet Id": ID, "Text": TEXT, "User ID": 77, "is_reply": "TRUE"}
LOCAL = {"date": "2019-07-01", "time": "08:00:00"}

EXPORTS = {
    "twint 2018": as_csv([TWINT | LOCAL | {"timezone": "EST"}]),
    "twint 2019": as_csv([TWINT | LOCAL | {"created_at": NOON * 1000, "timezone": "EST"}]),
    "twint after Excel": as_csv([TWINT | LOCAL | {"created_at": "1.56198E+12"}]),
    "twint 2021": as_lines([TWINT | LOCAL | {"created_at": "2019-07-01 08:00:00 EDT"}]),
    "twint on Windows": as_csv([TWINT | {"created_at": "2019-07-01 17:30:00 India Standard Time"}]),
    "twint with tabs": as_csv([TWINT | LOCAL | {"timezone": "-0400"}], delimiter="\t"),
    "twint in pandas": as_csv([{"": 0} | TWINT | {"created_at": NOON * 1000.0, "date": "x"}]),
    "twint's datestamp": as_lines([TWINT | {"datestamp": "2019-07-01", "timestamp": "12:00:00"}]),
    "snscrape": as_lines([SNSCRAPE | {"user": {"id": 77}, "inReplyToTweetId": int(PARENT)}] * 2),
    "snscrape in pandas": as_csv(
        [SNSCRAPE | {"user": {"username": "a", "id": 77}, "inReplyToTweetId": float(PARENT)}]
    ),
    "an id from the link": as_csv([FLAT | {"Tweet Id": float(ID), "permalink": LINK}]),
    "an id kept from Excel": as_csv([FLAT | {"Tweet Id": f'="{ID}"'}]),
    "rtweet": as_csv([FLAT | {"Tweet Id": f"x{ID}", "User ID": "x77"}]),
    "v1.1": as_lines([V1, {"limit": {"track": 3}}]),
    "large v1.1 records": as_lines([V1 | {"entities": {"urls": ["x" * 50] * 50}}] * 2),
    "v1.1 search": json.dumps({"statuses": [V1], "search_metadata": {}}, indent=2),
    "v1.1 with no line breaks": json.dumps(V1) * 2,
    "v1.1 indented": json.dumps(V1, indent=4) + "\n" + json.dumps(V1, indent=0),
    "v1.1 in Parquet": as_parquet([V1]),
    "X's archive": "window.YTD.tweets.part0 = " + json.dumps([{"tweet": V1}], indent=2),
    "v2 page": as_lines([{"data": [V2], "meta": {}}, {"meta": {"result_count": 0}}]),
    "v2 stream": as_lines([{"data": V2, "includes": {"users": []}}]),
    "v2 flattened": as_lines([V2, V2]),
    "twarc-csv": as_csv(
        [FLAT | {"Text": ESCAPED.replace("\n", "\\n"), "__twarc.version": "2.10"}],
    ),
    "tweepy's bytes": as_csv([FLAT | {"Text": repr(TEXT.encode())}]),
    "an array": "// saved by hand\n" + json.dumps([FLAT]),
    "pandas' columns": json.dumps({name: {"0": value} for name, value in FLAT.items()}),
    "a workbook": as_workbook([["Notes"]], [["Export"], [], list(FLAT), list(FLAT.values())]),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_the_same_post_is_the_same_from_every_tool(tool):
    posts, report = read(EXPORTS[tool])
    assert posts.unique().rows() == [(ID, NOON, TEXT, "77", False, True, None)]
    assert report.set_aside == 0


def test_real_exports_give_their_known_counts_and_times(shared):
    folder = shared / "data" / "post-layouts"
    for name, *expected in list(csv.reader((folder / "expected.csv").read_text().splitlines()))[1:]:
        posts = pl.concat(read_posts([folder / name], PostSettings(), Report()))
        times = posts["time"]
        assert [str(posts["id"].n_unique()), iso(times.min()), iso(times.max())] == expected, name


def test_twarcs_real_pages_and_its_csv_agree(shared):
    pages, flat = (
        read((shared / "data" / "post-layouts" / name).read_bytes())[0]
        for name in ("twarc2-pages.jsonl", "twarc-csv.csv")
    )
    assert flat.equals(pages.head(flat.height))


def test_twints_printed_lines_are_posts():
    posts, report = read(f"{ID} 2019-07-01 08:00:00 -0400 <Someone> Ash, <b>\n[!] No more data!\n")
    assert posts.rows() == [(ID, NOON, "Ash, <b>", "someone", False, False, None)]
    assert report.set_aside == 0


def test_twints_database_is_read(tmp_path):
    db = sqlite3.connect(tmp_path / "tweets.db")
    db.execute("CREATE TABLE tweets (id integer, tweet, created_at integer, screen_name)")
    db.execute("INSERT INTO tweets VALUES (?, 'Ash', ?, 'Someone')", (ID, NOON * 1000))
    db.commit()
    db.close()
    [posts] = read_posts([tmp_path / "tweets.db"], PostSettings(), Report())
    assert posts.rows() == [(ID, NOON, "Ash", "someone", False, False, None)]


def test_the_first_getoldtweets_leaves_its_quotes_unescaped():
    rows = [f';2019-07-01 12:00;"{text}";"{ID}"' for text in ('an "Ash" tree', 'say "Ash"')]
    posts, _ = read("\n".join(["username;date;text;id", *rows]))
    assert posts.select("id", "text").rows() == [(ID, 'an "Ash" tree'), (ID, 'say "Ash"')]


CUT = {"id": ID, "created_at": AT_NOON, "text": "RT @other: Vote…"}
RETWEETED = [{"type": "retweeted", "id": PARENT}]


@pytest.mark.parametrize(
    "record",
    [
        CUT | {"retweeted_status": {"text": "Vo…", "extended_tweet": {"full_text": "Vote Ash"}}},
        CUT | {"retweetedTweet": {"rawContent": "Vote Ash"}},
        CUT | {"referenced_tweets": [RETWEETED[0] | {"text": "Vote Ash"}]},
        CUT | {"text": "Vote Ash", "retweeted_username": "other"},
        {
            "data": [CUT | {"referenced_posts": RETWEETED}],
            "includes": {"posts": [{"id": PARENT, "text": "V", "note_post": {"text": "Vote Ash"}}]},
        },
    ],
)
def test_a_retweet_has_its_originals_whole_text(record):
    posts, _ = read(as_lines([record]))
    assert posts.select("text", "repost").rows() == [("RT @other: Vote Ash", True)]


def test_mastodons_html_becomes_text_and_a_boost_is_a_repost():
    status = {
        "id": "1",
        "uri": "https://example.org/statuses/1",
        "created_at": AT_NOON,
        "spoiler_text": "politics",
        "content": '<p>It&#39;s <a href="https://example.org">#<span>Ash</span></a></p><p>&lt;3</p>',
        "account": {"id": "5", "url": "https://example.org/@a"},
        "language": "en-GB",
        "reblog": None,
    }
    boost = status | {"uri": "https://example.org/2", "content": "", "reblog": status}
    posts, _ = read(json.dumps([status, boost]))
    text, author = "politics\nIt's #Ash\n<3", "https://example.org/@a"
    assert posts.rows() == [
        (status["uri"], NOON, text, author, False, False, "en"),
        (boost["uri"], NOON, text, author, True, False, "en"),
    ]


def event(rkey, operation="create", collection="app.bsky.feed.post", **record):
    commit = {"operation": operation, "collection": collection, "rkey": rkey, "record": record}
    return {"did": "did:plc:a", "time_us": NOON * 10**6 + 5, "kind": "commit", "commit": commit}


def test_jetstream_gives_new_posts_by_arrival_and_reports_deletions():
    gone = {"did": "did:plc:b", "time_us": 1, "account": {"active": False, "status": "deleted"}}
    events = [
        event("1", text="Ash", createdAt="2031-01-01T00:00:00Z", langs=["fr"], reply={"root": 1}),
        event("2", text="From an old archive", createdAt="2012-01-01T00:00:00Z"),
        event("3", collection="app.bsky.feed.like"),
        event("4", "delete"),
        gone,
    ]
    posts, report = read(as_lines(events))
    address = "at://did:plc:a/app.bsky.feed.post/"
    assert posts.rows() == [(address + "1", NOON, "Ash", "did:plc:a", False, True, "fr")]
    assert (report.deleted_ids, report.deleted_authors) == ([address + "4"], ["did:plc:b"])
    assert read_records(events, "live", Report()).equals(posts)


def test_a_post_from_blueskys_api_has_the_id_that_jetstream_gives_it():
    view = {
        "uri": "at://did:plc:a/app.bsky.feed.post/1",
        "author": {"did": "did:plc:a", "handle": "a.example"},
        "record": {"text": "Ash", "createdAt": AT_NOON},
    }
    posts, _ = read(as_lines([{"feed": [{"post": view}]}]))
    assert posts.equals(read(as_lines([event("1", text="Ash")]))[0])


def test_live_records_that_are_broken_are_set_aside_and_never_refused():
    report = Report()
    assert read_records(
        [3, event("1", text=5), {"time_us": 1, "did": 2}], "live", report
    ).is_empty()
    assert report.set_aside == 3


def test_an_x_deletion_notice_is_reported():
    assert read(as_lines([V1, {"delete": {"status": {"id_str": "9"}}}]))[1].deleted_ids == ["9"]


def test_marks_that_name_no_language_are_null():
    rows = [FLAT | {"lang": lang} for lang in ("EN", "pt-BR", "und", "qme", "", "English")]
    assert column("lang", as_csv(rows)) == ["en", "pt", None, None, None, "en"]


def test_mapped_columns_overrule_known_ones_in_the_files_that_have_them():
    mapping = {"time": "Wann", "text": "inhalt.voll", "author": "id"}
    record = {"wann": AT_NOON, "inhalt": {"voll": "Ash"}, "text": "no", "id": "me"}
    posts, _ = read(as_lines([record]), columns=mapping)
    assert posts.select("time", "text", "author").rows() == [(NOON, "Ash", "me")]
    assert column("text", as_csv([FLAT]), columns=mapping) == [TEXT]


def test_a_missing_column_is_named_with_the_fix():
    with pytest.raises(
        PollwatchError, match=r"no text column among id, date, words.*posts.columns"
    ):
        read(f"id,date,words\n1,{AT_NOON},Ash\n")
    with pytest.raises(PollwatchError, match='no "when" column'):
        read("id,text\n1,Ash\n", columns={"time": "when"})
    with pytest.raises(PollwatchError, match=r"line 1: no text field.*posts.columns"):
        read(as_lines([{"id": 1, "date": AT_NOON}]))

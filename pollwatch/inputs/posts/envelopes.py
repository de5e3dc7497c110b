"""JSON records that wrap posts or are about them: X's pages and notices, Jetstream's events."""

from itertools import repeat
from typing import Any

import msgspec

from pollwatch.inputs.posts.jetstream import POSTS_COLLECTION, Event, post_columns
from pollwatch.inputs.posts.report import FileReport

Record = dict[str, Any]

# Where a page, a feed item or an archive entry keeps its posts.
_WRAPPERS = ("data", "statuses", "tweets", "posts", "feed", "results", "items", "tweet", "post")
_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "warning", "errors", "meta"}
_WITHOUT_POSTS = {*_NOTICES, "data", "includes", "__twarc"}
_MARKS = {*_WRAPPERS, *_NOTICES, "time_us", "referenced_tweets", "referenced_posts"}


class BrokenRecordError(Exception):
    """Its message is the cause."""


def any_wrapped(records: list[Record]) -> bool:
    """Whether `unwrap` might change any record. It is slow, and most files have no need of it."""
    marks = _MARKS.intersection(set().union(*records))
    # twint's "tweet" is its text, and an archive's is a whole post.
    if marks == {"tweet"} and set(map(type, map(dict.get, records, repeat("tweet")))) == {str}:
        marks = set()
    return bool(marks) or len(records) == 1


def unwrap(record: Any, report: FileReport) -> list[Record]:
    """The posts in a record. Deletions, and records that hold no post, go to the report."""
    try:
        posts = _unwrap(record, report)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise BrokenRecordError("the record is not laid out as a post") from None
    report.ignored += not posts
    return posts


def _unwrap(record: Any, report: FileReport) -> list[Record]:
    if isinstance(record, list):
        return [post for item in record for post in _unwrap(item, report)]
    if "time_us" in record and "did" in record:
        return _jetstream(record, report)
    if _is_by_column(record):
        rows = next(iter(record.values()))
        return [{name: cells.get(row) for name, cells in record.items()} for row in rows]
    if "id" in record or "text" in record:
        return [_with_references(record, {})]
    if record.get("includes") and record.get("data"):
        return _x_page(record)
    for name in _WRAPPERS:
        if isinstance(record.get(name), dict | list):
            return _unwrap(record[name], report)
    if not record or not record.keys() <= _WITHOUT_POSTS:
        return [record]
    if status := record.get("delete", {}).get("status"):
        report.deleted_ids.append(str(status.get("id_str") or status["id"]))
    return []


def _is_by_column(record: Record) -> bool:
    """Whether this is a whole table, as pandas writes one by default."""
    first = next(iter(record.values()), None)
    return isinstance(first, dict) and 1 < len(record) < 200 and next(iter(first), "").isdigit()


def _x_page(page: Record) -> list[Record]:
    includes = page["includes"]
    originals = {post["id"]: post for post in includes.get("tweets") or includes.get("posts") or ()}
    posts = page["data"] if isinstance(page["data"], list) else [page["data"]]
    return [_with_references(post, originals) for post in posts]


def _with_references(post: Record, originals: dict[str, Record]) -> Record:
    """X API v2 lists what a post answers or repeats. Give those the names of v1.1."""
    references = post.get("referenced_tweets") or post.get("referenced_posts")
    for reference in references if isinstance(references, list) else ():
        if reference["type"] == "replied_to":
            post = post | {"in_reply_to_status_id": reference["id"]}
        elif reference["type"] in ("retweeted", "reposted"):
            original: Record = originals.get(reference["id"]) or reference
            whole = original.get("note_tweet") or original.get("note_post") or original
            post = post | {"retweeted_status": {"id": reference["id"], "text": whole.get("text")}}
    return post


def _jetstream(event: Record, report: FileReport) -> list[Record]:
    if event.get("commit") and event["commit"]["collection"] != POSTS_COLLECTION:
        return []
    columns = post_columns([msgspec.convert(event, Event, strict=False)], report)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

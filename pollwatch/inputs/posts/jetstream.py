"""Jetstream's events. They are decoded into structs, which is five times faster than into dicts."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec

from pollwatch.inputs.posts.report import FileReport
from pollwatch.times import DAY, HOUR, iso

POSTS_COLLECTION = "app.bsky.feed.post"
MICROSECONDS = 1_000_000

_Name = Annotated[str, msgspec.Meta(max_length=480)]


class _Reply(msgspec.Struct, gc=False):
    pass


class _Record(msgspec.Struct, gc=False, rename="camel"):
    text: Annotated[str, msgspec.Meta(max_length=25_000)] = ""
    created_at: str | None = None
    reply: _Reply | None = None
    langs: tuple[str, ...] | None = None


class _Commit(msgspec.Struct, gc=False):
    operation: str
    collection: str
    rkey: _Name
    record: _Record | None = None


class _Account(msgspec.Struct, gc=False):
    status: str | None = None


class Event(msgspec.Struct, gc=False):
    did: _Name
    time_us: Annotated[int, msgspec.Meta(gt=0, lt=2**57)]
    commit: _Commit | None = None
    account: _Account | None = None


def post_columns(events: Sequence[Event], report: FileReport) -> dict[str, list[Any]]:
    """The new posts among some events, with the columns of `tables.POSTS` that they have.

    Deletions go to the report.
    """
    ids, times, authors, records = [], [], [], []
    # A time written after this is recent enough in any zone, and need not be parsed.
    recent = iso(max((event.time_us for event in events), default=0) // MICROSECONDS - 9 * HOUR)
    for event in events:
        commit = event.commit
        if commit is None:
            if event.account and event.account.status == "deleted":
                report.deleted_authors.append(event.did)
        elif commit.collection == POSTS_COLLECTION:
            address = f"at://{event.did}/{POSTS_COLLECTION}/{commit.rkey}"
            if commit.operation == "create" and (record := commit.record):
                # A client may claim any time, so ours is when the post arrived.
                time, claimed = event.time_us // MICROSECONDS, record.created_at
                if claimed and claimed < recent and _is_before(claimed, time - DAY):
                    report.note(
                        1, "left out as copied into Bluesky over a day after they were written"
                    )
                    continue
                ids.append(address)
                times.append(time)
                authors.append(event.did)
                records.append(record)
            elif commit.operation == "delete":
                report.deleted_ids.append(address)
    return {
        "id": ids,
        "time": times,
        "text": [record.text for record in records],
        "author": authors,
        "reply": [record.reply is not None for record in records],
        "lang": [record.langs[0] if record.langs else None for record in records],
    }


def _is_before(claimed: str, time: int) -> bool:
    with suppress(ValueError, OverflowError):
        written = datetime.fromisoformat(claimed)
        return written.tzinfo is not None and written.timestamp() < time
    return False

"""Rows of any layout as `tables.POSTS`."""

import time
from collections.abc import Iterable, Iterator

import polars as pl

from pollwatch.inputs.posts import fields
from pollwatch.inputs.posts.clock import AmbiguousDatesError, Clock, time_cells
from pollwatch.inputs.posts.columns import MAPPING_HINT, Columns
from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import Rows
from pollwatch.inputs.posts.texts import texts
from pollwatch.race.posts import PostSettings
from pollwatch.tables import POSTS
from pollwatch.times import DAY

FIRST_TIME = 1_136_073_600  # 2006, the year of the first tweet.
MAX_TEXT_BYTES = 100_000  # X allows 25,000 characters.
MAX_NAME_BYTES = 1_000
MAX_UNDECIDED_ROWS = 1_000_000


def to_posts(
    batches: Iterable[Rows], columns: Columns, settings: PostSettings, report: FileReport
) -> Iterator[pl.DataFrame]:
    """One file's posts. Dates like 01/02/2024 wait until a later one settles their order."""
    clock = Clock(settings, report)
    waiting: list[Rows] = []
    doubt = None
    for rows in batches:
        waiting.append(rows)
        try:
            while waiting:
                yield _convert(waiting[-1], columns, clock, report)
                waiting.pop()
        except AmbiguousDatesError as error:
            doubt = error
            if sum(len(held.lines) for held in waiting) > MAX_UNDECIDED_ROWS:
                raise
        if report.is_hopeless:
            report.refuse_if_mostly_broken()
    if doubt and waiting:
        raise doubt


def _convert(rows: Rows, columns: Columns, clock: Clock, report: FileReport) -> pl.DataFrame:
    roles, height = columns.by_role(rows.cells), len(rows.lines)
    if not height:
        return POSTS.to_frame()
    roles.setdefault("text", [fields.nulls(height)])
    written = fields.first(roles, "id")
    written = fields.nulls(height) if written is None else written
    ids, cells, text = fields.post_ids(roles, written), time_cells(roles, height), texts(roles)
    repost = fields.flag(roles, "repost", "reposted", text.str.starts_with("RT @"))
    reply = fields.flag(roles, "reply", "replied_to", fields.in_anothers_thread(roles, ids))
    posts = pl.DataFrame(
        {
            "id": ids,
            "time": clock.times(cells, fields.first(roles, "zone"), ids.fill_null(written)),
            "text": text,
            "author": fields.authors(roles, height),
            "repost": repost,
            "reply": reply & ~repost,
            "lang": fields.languages(roles, height),
        }
    )
    posts = fields.with_digests(posts, written)
    posts = _without_broken(posts, cells, rows.lines, report)
    report.posts += posts.height
    return posts


def _without_broken(
    posts: pl.DataFrame, cells: pl.Series, lines: pl.Series, report: FileReport
) -> pl.DataFrame:
    times = posts["time"]
    long_name = pl.max_horizontal(pl.col("id", "author").str.len_bytes()) > MAX_NAME_BYTES
    faults = {
        f"no text field. {MAPPING_HINT} if it has another name": posts["text"].is_null(),
        "the time is missing": cells.is_null(),
        "the time is not a date and time, such as 2019-07-01 13:00:00": times.is_null(),
        "the time is before 2006": times < FIRST_TIME,
        "the time is over a day in the future": times > time.time() + DAY,
        f"the text is over the limit of {MAX_TEXT_BYTES:,} bytes": (
            posts["text"].str.len_bytes() > MAX_TEXT_BYTES
        ),
        f"the id or author is over the limit of {MAX_NAME_BYTES:,} bytes": (
            posts.select(long_name).to_series()
        ),
    }
    keep = pl.repeat(True, posts.height, eager=True)
    for cause, broken in faults.items():
        if broken.any():
            report.put_aside(lines.filter(broken & keep), cause)
            keep &= ~broken.fill_null(False)
    return posts if keep.all() else posts.filter(keep)

"""Step 1 of the commit order: storing a batch's posts, and then its receipt."""

from dataclasses import replace

import polars as pl

from pollwatch.features.coverage import FILES
from pollwatch.race import Race
from pollwatch.store.coverage import add_activity, add_claims, join_members
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.posts import append_chunks, delete_posts
from pollwatch.store.sources import SourceState, read_sources, write_source
from pollwatch.store.timeline import adopt_step, extend_span, read_closed, read_step
from pollwatch.store.windows import add_counts
from pollwatch.stream.batch import Mentions
from pollwatch.times import HOUR, ceil, floor


def store_posts(db: Db, race: Race, batch: Mentions) -> None:
    """Store a batch's posts and counts. Any order, and any number of times, gives the same."""
    append_chunks(db, batch.chunks, batch.matching)
    add_activity(db, batch.activity)
    if batch.counts:
        adopt_step(db, race, HOUR)
        add_counts(db, pl.DataFrame(batch.counts, ["time", "candidate", "posts"], orient="row"))


def store_receipt(db: Db, batch: Mentions, now: int) -> None:
    """Act on a batch's claims and deletions, once its source's earlier batches are stored."""
    receipt = batch.receipt
    source = FILES if receipt.inferred else receipt.source
    delete_posts(db, batch.deleted_posts, batch.deleted_authors)
    add_claims(db, source, receipt.claims)
    if receipt.live:
        go_live(db, now)
        _note_health(db, batch, now)
    if covered := _covered(batch):
        start, end = covered
        # An hour that is still open gets its windows when the monitor closes it.
        end = start if receipt.live else min(end, ceil(now, HOUR))
        if start <= now:
            extend_span(db, start, end)
        if receipt.live:
            join_members(db, source, max(floor(start, read_step(db)), read_closed(db) or 0))
    if receipt.played:
        _start_closing(db, receipt.played[0])
        set_state(db, "played_until", max(receipt.played[1], get_state(db, "played_until", 0)))


def go_live(db: Db, now: int) -> None:
    """From now on the clock closes hours. The time before is history, and is never scored."""
    if get_state(db, "live_since") is None:
        set_state(db, "live_since", now)
        _start_closing(db, now)


def _start_closing(db: Db, time: int) -> None:
    # One step early, so that the first forecast is issued at once from the history before it.
    step = read_step(db)
    start = floor(time, step)
    set_state(db, "closed", max(read_closed(db) or 0, start - step))
    extend_span(db, start, start)


def _covered(batch: Mentions) -> tuple[int, int] | None:
    hours = [seen.hour for seen in batch.activity] + [chunk.hour for chunk in batch.chunks]
    hours += [hour for hour, _, _ in batch.counts]
    spans = [(hour, hour + HOUR) for hour in hours]
    spans += [(claim.start, claim.end) for claim in batch.receipt.claims]
    return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None


def _note_health(db: Db, batch: Mentions, now: int) -> None:
    receipt = batch.receipt
    state = read_sources(db).get(receipt.source) or SourceState(receipt.source)
    if receipt.reached is not None and receipt.reached != state.reached:
        state = replace(state, reached=receipt.reached, progressed=now)
    state = replace(
        state,
        cursor=state.cursor if receipt.cursor is None else receipt.cursor,
        heard=now,
        error=receipt.error,
        failing_since=(state.failing_since or now) if receipt.error else None,
        posts=state.posts + batch.posts,
        last_post=now if batch.posts else state.last_post,
        inferred=receipt.inferred,
    )
    write_source(db, state)

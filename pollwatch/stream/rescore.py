"""Bringing stored posts into line after the candidates or the stance model change."""

import logging
from typing import Any

import numpy as np
import polars as pl

from pollwatch.features.mentions import (
    UNSCORED,
    candidate_code,
    pack_records,
    split_record,
    stance_steps,
)
from pollwatch.progress import progress
from pollwatch.race import Race
from pollwatch.store.author_key import author_key
from pollwatch.store.coverage import mark_unmatched
from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.store.posts import replace_hour, stale_hours, unpack_hour
from pollwatch.store.settings import matching_settings, rename_candidate
from pollwatch.store.timeline import adopt_step, mark_dirty, read_span, rebuild_windows
from pollwatch.store.windows import refresh_windows
from pollwatch.stream.enrich import Enricher

log = logging.getLogger(__name__)


def reconcile(race: Race, store: Store) -> None:
    """Rescore the posts that other settings scored, and say what the user must still do."""
    settings = matching_settings(race)
    with store.write() as db:
        adopt_step(db, race)
        before = get_state(db, "matching_settings", settings)
        enrich = Enricher(race, author_key(store))
        set_state(db, "matching_settings", settings)
        set_state(db, "matching", enrich.matching)
        renamed = renames(before["candidates"], settings["candidates"])
        if set(before["candidates"]) != set(race.names):
            _change_candidates(db, before["candidates"], settings["candidates"], renamed)
        if hours := stale_hours(db, enrich.matching):
            with progress("Rescoring stored posts", len(hours)) as advance:
                textless = 0
                for hour in hours:
                    textless += _rescore_hour(db, hour, enrich, renamed)
                    advance(1)
            _advise(before["candidates"], settings["candidates"], textless)
        refresh_windows(db, race.names)


def _change_candidates(
    db: Db, before: dict[str, Any], after: dict[str, Any], renamed: dict[str, str]
) -> None:
    start, end = read_span(db) or (0, 0)
    left = get_state(db, "left_race", {}) | {name: end for name in before if name not in after}
    set_state(db, "left_race", left)
    for old, new in renamed.items():
        rename_candidate(db, old, new)
    widened = _widened(before, after)
    for name in after.keys() - {*before, *renamed.values()}:
        # Even one whose posts were all kept cannot be found in those whose text is gone.
        until = end if name in widened else min(end, get_state(db, "text_from", 0))
        mark_unmatched(db, name, left.get(name, start), until)
    rebuild_windows(db)


def renames(before: dict[str, Any], after: dict[str, Any]) -> dict[str, str]:
    """The new name of each candidate whose aliases and exclusions went on under another."""
    new = {_spelled(rules): name for name, rules in after.items() if name not in before}
    old = {_spelled(rules): name for name, rules in before.items() if name not in after}
    return {name: new[rules] for rules, name in old.items() if rules in new}


def _spelled(rules: list[list[str]]) -> tuple[frozenset[str], ...]:
    return tuple(map(frozenset, rules))


def _widened(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """The candidates who now match posts that no earlier candidate did, which were not kept."""

    def within(new: list[list[str]], old: list[list[str]]) -> bool:
        return set(new[0]) <= set(old[0]) and set(new[1]) >= set(old[1])

    return [
        n for n, rules in after.items() if not any(within(rules, old) for old in before.values())
    ]


def _rescore_hour(db: Db, hour: int, enrich: Enricher, renamed: dict[str, str]) -> int:
    """Returns how many mentions have no text left, and so keep their old scores."""
    facts, records = unpack_hour(db, hour)
    copies = {(int(facts["post"][at]), record): at for at, record in enumerate(records) if record}
    posts = np.array(list(copies.values()), np.intp)
    schema = dict.fromkeys(("id", "lang", "text"), pl.String)
    table = pl.DataFrame([split_record(records[at]) for at in posts], schema, orient="row")
    found = enrich.scorer.score(table["text"], table["lang"])
    matched = posts[found["row"].to_numpy()]
    # A post that no longer matches is kept, so that undoing a mistyped alias brings it back.
    unmatched = np.setdiff1d(posts, matched)
    textless = np.flatnonzero([not record for record in records])
    rows = np.concatenate([matched, unmatched, textless])
    facts = facts[rows]
    for old, new in renamed.items():
        facts["candidate"][facts["candidate"] == candidate_code(old)] = candidate_code(new)
    facts["candidate"][: len(matched)] = enrich.codes[found["candidate"].to_numpy()]
    facts["stance"][: len(matched)] = stance_steps(found["stance"])
    facts["candidate"][len(matched) :][: len(unmatched)] = 0
    facts["stance"][len(matched) :][: len(unmatched)] = UNSCORED
    replace_hour(db, hour, pack_records(hour, facts, [records[at] for at in rows]), enrich.matching)
    mark_dirty(db, [hour])
    return len(textless)


def _advise(before: dict[str, Any], after: dict[str, Any], textless: int) -> None:
    log.warning(
        "The aliases or the stance model changed, so the stored posts were rescored. "
        "A model trained before the change no longer fits: run `pollwatch train`."
    )
    if widened := _widened(before, after):
        log.warning(
            "Posts that named no candidate were not kept. Import your files again to count all "
            "posts about %s.",
            ", ".join(widened),
        )
    if textless:
        log.warning("%d mentions are past keep_text_days, and keep their old scores.", textless)

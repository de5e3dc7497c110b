"""Which of race.toml's settings the stored posts were scored with, and the average fitted with."""

from typing import Any

from pollwatch import __version__
from pollwatch.race import Race
from pollwatch.store.db import Db, get_state


def matching_settings(race: Race) -> dict[str, Any]:
    """All that can change a match or a stance, found without loading the stance model."""
    model, stamp = race.posts.stance_model, race.stance_stamp()
    return {
        "candidates": {
            c.name: [[phrase.casefold() for phrase in rule] for rule in (c.aliases, c.exclude)]
            for c in race.candidates
        },
        "stance_model": [model, *stamp] if stamp else model,
        "step": race.step,
        "version": __version__,
    }


def settings_changed(db: Db, race: Race) -> bool:
    """Whether stored posts or counts await `stream.rescore.reconcile`."""
    stored = get_state(db, "matching_settings")
    return stored is not None and stored != matching_settings(race)


def candidates_changed(db: Db, race: Race) -> bool:
    """Whether the windows are those of other candidates."""
    stored = get_state(db, "matching_settings")
    return stored is not None and set(stored["candidates"]) != set(race.names)


def fitting_settings(race: Race) -> dict[str, Any]:
    """All that can change which stored polls count, and for whom."""
    keys = {"since", "until", "region", "where", "joined", "left", "publication_lag_days"}
    names = {candidate.name: list(candidate.poll_names) for candidate in race.candidates}
    return race.polls.model_dump(mode="json", include=keys) | {"candidates": names}


def fit_is_stale(db: Db, race: Race) -> bool:
    return get_state(db, "fitting_settings") not in (None, fitting_settings(race))


def rename_candidate(db: Db, old: str, new: str) -> None:
    """Carry over what is kept under a candidate's name and cannot be computed again."""
    for table in ("counts", "claims", "unmatched", "tallies"):
        db.execute(f"UPDATE OR REPLACE {table} SET candidate = ? WHERE candidate = ?", (new, old))

"""Which of race.toml's settings the stored posts were matched and scored with."""

from typing import Any

from pollwatch import __version__
from pollwatch.race import Race
from pollwatch.store.db import Db, get_state


def matching_settings(race: Race) -> dict[str, Any]:
    """All that can change a match or a stance, found without loading the stance model."""
    model = race.posts.stance_model
    stat = (race.folder / model).stat() if model and (race.folder / model).exists() else None
    return {
        "candidates": {
            c.name: [[phrase.casefold() for phrase in rule] for rule in (c.aliases, c.exclude)]
            for c in race.candidates
        },
        "stance_model": [model, stat.st_size, stat.st_mtime_ns] if stat else model,
        "step": race.step,
        "version": __version__,
    }


def settings_changed(db: Db, race: Race) -> bool:
    """Whether stored posts or counts await `stream.rescore.reconcile`."""
    stored = get_state(db, "matching_settings")
    return stored is not None and stored != matching_settings(race)

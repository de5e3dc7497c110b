"""Changes to the candidates, in a store whose older posts came back without their text."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pollwatch.features.mentions import FACTS, candidate_code
from pollwatch.store.db import Db, get_state
from pollwatch.store.settings import rename_candidate
from pollwatch.stream.rescore import renames


@contextmanager
def following_candidates(db: Db) -> Iterator[None]:
    """If the block changes the candidates, leave none of them with zeros for unsearched posts."""
    before = get_state(db, "matching_settings")
    yield
    if before is None:
        return
    old, new = before["candidates"], get_state(db, "matching_settings")["candidates"]
    renamed = renames(old, new)
    for old_name, new_name in renamed.items():
        rename_candidate(db, old_name, new_name)
        _recode(db, candidate_code(old_name), candidate_code(new_name))
    db.executemany(
        "INSERT OR IGNORE INTO unmatched SELECT hour, ? FROM chunks WHERE NOT length(records)",
        ((name,) for name in new.keys() - {*old, *renamed.values()}),
    )


def _recode(db: Db, old: int, new: int) -> None:
    for (chunk,) in db.execute("SELECT id FROM chunks").fetchall():
        (packed,) = db.execute("SELECT facts FROM chunks WHERE id = ?", (chunk,)).fetchone()
        facts = np.frombuffer(packed, FACTS).copy()
        facts["candidate"][facts["candidate"] == old] = new
        db.execute("UPDATE chunks SET facts = ? WHERE id = ?", (facts.tobytes(), chunk))

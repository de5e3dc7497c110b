"""A consistent copy of a race, taken while it runs."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.author_key import KEY_NAME
from pollwatch.store.db import STORE_NAME, Store


def back_up(race: Race, store: Store, target: Path) -> None:
    """Copy the settings, store, key and models into a new folder, which is itself a race."""
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise PollwatchError(f"{target} is already there. Name a new or empty folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as aside:
        draft = Path(aside, "race")
        draft.mkdir()
        with store.read() as db, closing(sqlite3.connect(draft / STORE_NAME)) as copy:
            db.backup(copy)
            if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise PollwatchError(f"{store.path} is damaged, so no backup was made of it.")
        # After the store: a bundle is complete before the store names it, and never changes.
        for bundle in (race.folder / "models").glob("[!.]*/"):
            shutil.copytree(bundle, draft / "models" / bundle.name)
        for name in filter(None, ("race.toml", KEY_NAME, race.posts.stance_model)):
            _copy_if_inside(race.folder, Path(name), draft)
        draft.replace(target)


def _copy_if_inside(folder: Path, name: Path, draft: Path) -> None:
    if (folder / name).is_file() and not name.is_absolute() and ".." not in name.parts:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, draft / name)

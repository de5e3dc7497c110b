"""What every command needs: its race, and a way to talk to the user."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from pollwatch.race import Race
    from pollwatch.store.db import Store


def race_folder(context: typer.Context) -> Path:
    folder: Path = context.obj
    return folder


def open_race(context: typer.Context, refit: bool = True) -> "tuple[Race, Store]":
    """The race that `-C` picked, and its store, first brought into line with race.toml."""
    from pollwatch.race import load_race
    from pollwatch.store.db import Store
    from pollwatch.store.settings import fit_is_stale, settings_changed

    race = load_race(race_folder(context))
    store = Store(race.folder)
    with store.read() as db:
        rescore = settings_changed(db, race)
        refit = refit and fit_is_stale(db, race)
    if rescore:
        from pollwatch.stream.rescore import reconcile

        reconcile(race, store)
    if refit:
        from pollwatch.offline.ground_truth import follow_settings

        follow_settings(race, store)
    return race, store


def say(message: str) -> None:
    """Tell the user something on standard error, which keeps standard output for results."""
    typer.echo(message, err=True)

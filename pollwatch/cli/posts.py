"""`match`, `import` and `import-counts`."""

import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pollwatch.cli.bulk import tune_for_bulk
from pollwatch.cli.common import open_race, race_folder, say
from pollwatch.times import iso

if TYPE_CHECKING:
    from pollwatch.race import Race
    from pollwatch.store.db import Store

app = typer.Typer()

Paths = Annotated[list[Path], typer.Argument(help="Files or folders; - for standard input.")]


@app.command()
def match(
    context: typer.Context,
    paths: Paths,
    unmatched: Annotated[bool, typer.Option("--all", help="Add posts that name nobody.")] = False,
) -> None:
    """Show who each post is about, and its stance. Stores nothing."""
    tune_for_bulk()
    from pollwatch.race import load_race
    from pollwatch.stream.preview import preview_matches

    for text in preview_matches(load_race(race_folder(context)), paths, unmatched):
        sys.stdout.buffer.write(text.encode())


@app.command("import")
def import_posts(context: typer.Context, paths: Paths) -> None:
    """Add posts from files or folders."""
    tune_for_bulk()
    race, store = open_race(context)
    with closing(store):  # Closing removes SQLite's log, which is as large as the import.
        add_posts(race, store, paths)


def add_posts(race: "Race", store: "Store", paths: Sequence[Path], replay: bool = False) -> None:
    from pollwatch.stream.importing import import_files

    imported = import_files(race, store, paths, int(time.time()), replay)
    if imported.span:
        say(f"They run from {iso(imported.span[0])} to {iso(imported.span[1])}.")
    if imported.posts and not imported.mentions:
        say("None of them names a candidate. Check the aliases with `pollwatch match FILE --all`.")


@app.command("import-counts")
def import_counts(context: typer.Context, path: Path) -> None:
    """Add ready-made series: time,candidate,posts and any other features."""
    from pollwatch.inputs.counts import read_counts
    from pollwatch.store.timeline import STEP_NAMES
    from pollwatch.stream import importing

    race, store = open_race(context)
    counts, step = read_counts(path, race)
    importing.import_counts(race, store, counts, step)
    blank = counts["posts"].null_count()
    say(f"Read {counts.height:,} counts by the {STEP_NAMES[step]}; {blank:,} are blank, so gaps.")

"""The `pollwatch` command."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from pollwatch.cli import (
    alerts,
    backfill,
    demo,
    export,
    forecast,
    init,
    page,
    polls,
    posts,
    run,
    stack,
    stance,
    status,
)
from pollwatch.cli.common import say
from pollwatch.errors import PollwatchError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_PARTS = (
    demo, init, posts, stance, polls, forecast, run, page, backfill, status, export, alerts, stack,
)  # fmt: skip
for _part in _PARTS:
    app.add_typer(_part.app)


@app.callback()
def pick_race(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("-C", metavar="DIR", help="The race's folder.")] = Path(),
) -> None:
    """Watch posts about a race, keep a poll average, and alert when a trend is about to change."""
    context.obj = folder


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pollwatch").setLevel(logging.INFO)
    try:
        app()
    except PollwatchError as error:
        say(str(error))
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"{place}{error.strerror or error}. Check the path, its permissions and free space.")
        sys.exit(1)

"""`backfill`."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from pollwatch.cli.common import open_race, race_folder
from pollwatch.cli.stack import require_stack
from pollwatch.errors import PollwatchError
from pollwatch.times import DAY, midnight

if TYPE_CHECKING:
    from pollwatch.race import Race
    from pollwatch.store.db import Store
    from pollwatch.stream.gaps import Survey
    from pollwatch.stream.sources.base import Deliver

    # The race, the sources' notes, a look at the windows, and where the posts go.
    Runtime = tuple[Race, Store, Callable[[], Survey], AbstractContextManager[Deliver]]

app = typer.Typer()

Since = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="The first day to fill, in UTC."),
]
Until = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="The last day to fill, in UTC."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the gaps, and ask no source.")]
Stack = Annotated[bool, typer.Option("--stack", help="Read InfluxDB, and send posts to Kafka.")]


@app.command()
def backfill(
    context: typer.Context,
    since: Since = None,
    until: Until = None,
    dry_run: DryRun = False,
    stack: Stack = False,
) -> None:
    """Ask the sources again for gaps and abnormally low days.

    With --since or --until, days before the first window or after the last count as gaps too.
    """
    from pollwatch.stream.backfill import Backfill
    from pollwatch.stream.gap_report import describe
    from pollwatch.stream.gaps import bounds, find_holes
    from pollwatch.stream.sources.catalog import open_sources
    from pollwatch.stream.threads import stop_on_signals

    race, store, look, receiving = _in_the_stack(context) if stack else _embedded(context)
    now, survey = int(time.time()), look()
    first, last = (midnight(day.date()) if day else None for day in (since, until))
    span = bounds(survey, first, None if last is None else last + DAY, now)
    before = after = find_holes(survey, race.names, *span)
    problems = []
    if before and not dry_run:
        sources = open_sources(race, store)
        with receiving as deliver, stop_on_signals() as stop:
            problems = Backfill(race, sources, store, lambda: survey, deliver).run(now, stop, *span)
        after = find_holes(look(), race.names, *span)
    typer.echo("\n".join(describe(before, after, race.names)))
    if problems:
        raise PollwatchError("\n".join(problems))


def _embedded(context: typer.Context) -> "Runtime":
    from pollwatch.stream.embedded import backfilling
    from pollwatch.stream.gaps import survey_store

    race, store = open_race(context)
    return race, store, lambda: survey_store(store), backfilling(race, store)


def _in_the_stack(context: typer.Context) -> "Runtime":
    require_stack()
    from pollwatch.offline.remote import await_workers
    from pollwatch.race import load_race
    from pollwatch.stream.stack.collector import survey
    from pollwatch.stream.stack.points import open_points
    from pollwatch.stream.stack.producer import Sender
    from pollwatch.stream.stack.settings import open_state
    from pollwatch.stream.stack.topics import connected

    @contextmanager
    def sending() -> "Iterator[Deliver]":
        with connected(race) as topics:
            yield Sender(topics.posts).deliver
            await_workers(topics, open_points(race), Event())

    race = load_race(race_folder(context))
    return race, open_state(race, "collector"), lambda: survey(race), sending()

"""`backfill`."""

import time
from datetime import datetime
from typing import Annotated

import typer

from pollwatch.cli.common import open_race
from pollwatch.errors import PollwatchError
from pollwatch.times import DAY, midnight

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


@app.command()
def backfill(
    context: typer.Context, since: Since = None, until: Until = None, dry_run: DryRun = False
) -> None:
    """Ask the sources again for gaps and abnormally low days.

    With --since or --until, days before the first window or after the last count as gaps too.
    """
    from pollwatch.stream.backfill import Backfill
    from pollwatch.stream.embedded import backfilling
    from pollwatch.stream.gap_report import describe
    from pollwatch.stream.gaps import bounds, find_holes, survey_store
    from pollwatch.stream.sources.catalog import open_sources
    from pollwatch.stream.threads import stop_on_signals

    race, store = open_race(context)
    now, survey = int(time.time()), survey_store(store)
    first, last = (midnight(day.date()) if day else None for day in (since, until))
    span = bounds(survey, first, None if last is None else last + DAY, now)
    before = find_holes(survey, race.names, *span)
    problems = []
    if before and not dry_run:
        sources = open_sources(race, store)
        with stop_on_signals() as stop, backfilling(race, store) as deliver:
            problems = Backfill(race, sources, store, lambda: survey, deliver).run(now, stop, *span)
    after = find_holes(survey_store(store), race.names, *span)
    typer.echo("\n".join(describe(before, after, race.names)))
    if problems:
        raise PollwatchError("\n".join(problems))

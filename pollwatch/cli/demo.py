"""`demo`."""

import io
import shlex
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from pollwatch.cli.common import say
from pollwatch.cli.page import DEFAULT_PORT, REPORT_NAME, Port
from pollwatch.cli.run import print_alerts
from pollwatch.cli.status import SIMULATED
from pollwatch.times import DAY, floor

app = typer.Typer()

_ALERTS_SHOWN = 3  # Of each kind.


@app.command()
def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("pollwatch-demo"),
    serve: Annotated[bool, typer.Option(help="At a terminal, end by serving the page.")] = True,
    port: Port = DEFAULT_PORT,
    days: Annotated[int, typer.Option(min=120, max=3_650, help="The race's length.")] = 270,
    seed: Annotated[int, typer.Option(min=0, help="Picks another simulated race.")] = 0,
) -> None:
    """Build a simulated race, run everything on it and show the result."""
    from pollwatch.offline.simulate import clear_folder, write_race
    from pollwatch.store.alerts import read_alerts
    from pollwatch.store.db import Store

    def command(*arguments: object) -> None:
        words = ["-C", *map(str, (folder, *arguments))]
        context.find_root().command.main(words, standalone_mode=False)

    def step(*arguments: object) -> None:
        say(f"\n$ pollwatch {shlex.join(['-C', *map(str, (folder, *arguments))])}")
        with redirect_stdout(io.StringIO()):
            command(*arguments)

    clear_folder(folder)
    say(f"Building a simulated race in {folder}. Its posts and polls are made up.")
    files = write_race(folder, floor(int(time.time()), DAY), days, seed)
    step("import", files.history)
    step("polls", "import", files.polls)
    step("train")
    step("backtest")
    step("run", "--replay", files.recent)
    step("report", "-o", folder / REPORT_NAME)
    say("")
    command("status")
    with Store(folder).read() as db:
        by_kind = [read_alerts(db, kind=kind) for kind in ("trend-change", "poll-move", "surge")]
    typer.echo("\nThe latest alerts of each kind:")
    print_alerts(alert for alerts in by_kind for alert in alerts[-_ALERTS_SHOWN:])
    typer.echo(f"\n{SIMULATED} The report is in {folder / REPORT_NAME}.")
    if serve and sys.stdout.isatty():
        command("serve", "--port", port)

"""`serve` and `report`."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pollwatch.cli.bulk import tune_for_bulk
from pollwatch.cli.common import open_race, say

app = typer.Typer()

DEFAULT_PORT = 8420
DEFAULT_HOST = "127.0.0.1"
REPORT_NAME = "report.html"
Port = Annotated[
    int, typer.Option(metavar="N", min=0, max=65_535, help="The page's port; 0 takes a free one.")
]
Host = Annotated[
    str,
    typer.Option(
        metavar="ADDRESS", help="Where the page listens. Beyond this machine, set POLLWATCH_TOKEN."
    ),
]


@app.command()
def serve(context: typer.Context, port: Port = DEFAULT_PORT, host: Host = DEFAULT_HOST) -> None:
    """Serve the page alone, collecting nothing."""
    from pollwatch.web.server import serving

    with serving(*open_race(context), port, host) as url:
        wait_until_stopped(url)


@app.command()
def report(
    context: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help=f"Default: {REPORT_NAME} in the race's folder."
        ),
    ] = None,
) -> None:
    """Write the page as one HTML file that works offline."""
    tune_for_bulk()
    from pollwatch.web.report import write_report

    race, store = open_race(context)
    path = output or race.folder / REPORT_NAME
    write_report(race, store, path)
    say(f"Wrote {path}")


def wait_until_stopped(url: str) -> None:
    """Say where the page is, and return at Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say(f"The page is at {url} (Ctrl-C stops it).")
        threading.Event().wait()

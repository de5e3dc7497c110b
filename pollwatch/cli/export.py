"""`export` and `backup`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from pollwatch.cli.common import open_race, say

app = typer.Typer()


@app.command()
def export(
    context: typer.Context,
    table: Literal["windows", "average", "polls", "forecasts", "alerts"],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A .csv, .jsonl or .parquet file.")
    ] = None,
    backtest: Annotated[
        bool, typer.Option("--backtest", help="The last backtest's forecasts or alerts.")
    ] = False,
) -> None:
    """Write a table as CSV on standard output."""
    from pollwatch.store.exports import export_table, to_csv, write_table

    _, store = open_race(context)
    with store.read() as db:
        rows = export_table(db, table, "backtest" if backtest else "live")
    if output:
        write_table(rows, output)
    else:
        sys.stdout.buffer.write(to_csv(rows).encode())


@app.command()
def backup(context: typer.Context, folder: Path) -> None:
    """Copy the race into a new folder, even while it runs."""
    from pollwatch.store.backup import back_up

    back_up(*open_race(context), folder)
    say(f"Copied the race to {folder}. To use the copy, pass it to -C.")

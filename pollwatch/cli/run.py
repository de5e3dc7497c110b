"""`run`."""

import time
from collections.abc import Iterable
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated

import typer

from pollwatch.cli.common import open_race, say
from pollwatch.cli.page import DEFAULT_HOST, DEFAULT_PORT, Host, Port
from pollwatch.cli.posts import add_posts
from pollwatch.errors import PollwatchError
from pollwatch.times import iso

if TYPE_CHECKING:
    from pollwatch.race import Race
    from pollwatch.store.alerts import Alert
    from pollwatch.store.db import Store

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    paths: Annotated[list[Path] | None, typer.Argument(help="What --replay plays.")] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Play files on their own clock, then exit.")
    ] = False,
    port: Port = DEFAULT_PORT,
    host: Host = DEFAULT_HOST,
) -> None:
    """Collect posts, score each hour, send alerts and serve the page."""
    if replay != bool(paths):
        raise PollwatchError("To play files, write `pollwatch run --replay PATH...`.")
    race, store = open_race(context)
    with store.sole_monitor():
        if paths:
            from pollwatch.stream.replay import score_replay

            add_posts(race, store, paths, replay=True)
            print_alerts(score_replay(race, store, int(time.time())))
            return
        from pollwatch.stream.threads import stop_on_signals

        with stop_on_signals() as stop:
            while not stop.is_set():
                _run_until_changed(*open_race(context), port, host, stop)


def _run_until_changed(race: "Race", store: "Store", port: int, host: str, stop: Event) -> None:
    from pollwatch.offline.jobs import scheduled_jobs
    from pollwatch.race.changes import wait_for_change
    from pollwatch.stream.embedded import run_live
    from pollwatch.stream.rescore import reconcile
    from pollwatch.stream.sinks.subscribers import subscriber_sinks
    from pollwatch.stream.watchers import all_watchers
    from pollwatch.web.server import serving

    def watch() -> None:
        wait_for_change(race, stop)
        ended.set()

    sinks, ended = subscriber_sinks(race), Event()
    with serving(race, store, port, host) as url:
        say(f"The page is at {url} (Ctrl-C stops the monitor).")
        reconcile(race, store)
        Thread(target=watch, daemon=True).start()
        run_live(race, store, all_watchers(race, store), sinks, scheduled_jobs(race, store), ended)


def print_alerts(alerts: "Iterable[Alert]") -> None:
    for alert in sorted(alerts, key=lambda alert: alert.time):
        outcome = f" [{alert.outcome}]" if alert.outcome else ""
        typer.echo(f"{iso(alert.time)}  {alert.kind:<12}  {alert.summary}{outcome}")

"""`collect`, `worker`, `offline`, `publish`, `demo-stack` and `grafana push`."""

from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from pollwatch.cli.common import open_race, race_folder, say
from pollwatch.errors import PollwatchError
from pollwatch.times import iso

app = typer.Typer()
grafana = typer.Typer(no_args_is_help=True, help="Set up a Grafana.")
app.add_typer(grafana, name="grafana")

_LIBRARIES = ("kafka", "faust", "influxdb_client", "grafana_client")


def require_stack() -> None:
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        raise PollwatchError(
            f"This needs pollwatch's `stack` extra ({missing[0]} is not installed). "
            "In a clone of pollwatch, run: pip install '.[stack]'"
        )


@app.command()
def collect(
    context: typer.Context,
    paths: Annotated[list[Path] | None, typer.Argument(help="Files or folders to replay.")] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Store the files' posts, but score no hour.")
    ] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Return once the files' windows are in InfluxDB.")
    ] = False,
) -> None:
    """Send the race's sources, or files, to Kafka."""
    require_stack()
    from pollwatch.race import load_race
    from pollwatch.stream.importing import file_batches
    from pollwatch.stream.stack.collector import follow_sources, send_files
    from pollwatch.stream.stack.points import open_points
    from pollwatch.stream.stack.topics import connected
    from pollwatch.stream.threads import stop_on_signals

    race = load_race(race_folder(context))
    if not paths:
        if history or wait:
            raise PollwatchError("--history and --wait are for files. Name some, or leave it out.")
        with stop_on_signals() as stop:
            follow_sources(race, stop)
        return
    points = open_points(race)
    with connected(race) as topics:
        if hours := send_files(topics.posts, file_batches(race, paths), replay=not history):
            say(f"Sent the posts of {iso(hours[0])} to {iso(hours[1])} to {topics.posts.name}.")
        if wait:
            from pollwatch.offline.remote import await_workers

            await_workers(topics, points, Event())


@app.command()
def worker(
    context: typer.Context,
    folders: Annotated[
        list[Path] | None, typer.Argument(help="Several races' folders, in place of -C.")
    ] = None,
) -> None:
    """Run a Faust worker: match posts, keep windows in InfluxDB, and raise alerts."""
    require_stack()
    from pollwatch.race import load_race
    from pollwatch.stream.stack.worker import run_worker
    from pollwatch.stream.threads import stop_on_signals

    races = [load_race(folder) for folder in folders or [race_folder(context)]]
    with stop_on_signals() as stop:
        run_worker(races, stop)


@app.command()
def offline(
    context: typer.Context,
    watch: Annotated[bool, typer.Option("--watch", help="Keep doing it, on schedule.")] = False,
) -> None:
    """Refresh polls, retrain on InfluxDB's windows, and publish to the workers."""
    require_stack()
    from pollwatch.offline.remote_job import run_offline
    from pollwatch.stream.threads import stop_on_signals

    with stop_on_signals() as stop:
        run_offline(*open_race(context), watch, stop)


@app.command()
def publish(context: typer.Context) -> None:
    """Send this folder's poll average, active model and backtest to the workers."""
    require_stack()
    from pollwatch.offline.remote import Publisher
    from pollwatch.stream.stack.topics import connected

    race, store = open_race(context)
    with connected(race) as topics:
        if not Publisher(store, topics).publish():
            raise PollwatchError("There is nothing to publish. Run `pollwatch polls import FILE`.")


@app.command("demo-stack")
def demo_stack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the race.")],
    days: Annotated[int, typer.Option(min=120, max=3_650, help="The race's length.")] = 270,
) -> None:
    """Send a simulated race through the stack, with a worker of its own."""
    require_stack()
    from pollwatch.offline.remote_demo import run_demo
    from pollwatch.stream.threads import stop_on_signals

    say(f"The race in {folder} is simulated. Its posts and polls are made up.")
    with stop_on_signals() as stop:
        run_demo(folder, days, stop)


@grafana.command()
def push(
    influx_url: Annotated[
        str | None, typer.Option(help="InfluxDB's address as Grafana sees it, if it differs.")
    ] = None,
) -> None:
    """Create or update the data source, dashboards and alert rules."""
    require_stack()
    from dataclasses import replace

    from pollwatch.stream.stack import grafana, settings

    server, (influx, database) = settings.grafana_settings(), settings.influx_settings()
    if not server:
        raise PollwatchError("Set POLLWATCH_GRAFANA_URL and POLLWATCH_GRAFANA_TOKEN first.")
    for url in grafana.push(server, replace(influx, url=influx_url or influx.url), database):
        typer.echo(url)

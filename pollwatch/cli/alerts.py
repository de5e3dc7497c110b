"""`alerts test`."""

import time
from typing import Annotated

import typer

from pollwatch.cli.common import open_race
from pollwatch.errors import PollwatchError

app = typer.Typer()
alerts = typer.Typer(no_args_is_help=True)
app.add_typer(alerts, name="alerts", help="Try the subscribers.")


@alerts.command("test")
def send_trial(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="One subscriber. Default: all.")] = None,
) -> None:
    """Send a trial message to the subscribers."""
    from pollwatch.store.alerts import Alert
    from pollwatch.stream.sinks.subscribers import subscriber_sinks

    race, _ = open_race(context)
    chosen = tuple(each for each in race.subscribers if name in (None, each.name))
    if not chosen:
        which = f' named "{name}"' if name else ""
        raise PollwatchError(
            f"{race.folder / 'race.toml'} has no subscriber{which}. Add a [[subscribers]] table."
        )
    now = int(time.time())
    trial = Alert(
        f"test-{now}", now, "test", "", "", "This is a trial from pollwatch, not an alert."
    )
    failed = []
    for sink in subscriber_sinks(race.model_copy(update={"subscribers": chosen})):
        try:
            sink.send(trial)
            typer.echo(f"{sink.name}: sent")
        except PollwatchError as error:
            failed.append(f"{sink.name} ({error})")
    if failed:
        raise PollwatchError(f"The trial did not reach {', '.join(failed)}. Check the address.")

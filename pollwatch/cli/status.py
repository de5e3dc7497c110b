"""`status`."""

import json
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from pollwatch.cli.common import race_folder
from pollwatch.times import DAY, HOUR, MINUTE, iso

if TYPE_CHECKING:
    from pollwatch.store.status import Status

app = typer.Typer()

SIMULATED = "This race is simulated. Nothing in it is evidence about a real one."


@app.command()
def status(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show freshness, coverage, polls, the model and undelivered alerts."""
    from pollwatch.race import load_race
    from pollwatch.store.db import Store
    from pollwatch.store.status import read_status, status_fields

    race = load_race(race_folder(context))
    state = read_status(race, Store(race.folder), int(time.time()))
    if as_json:
        typer.echo(json.dumps(status_fields(state), indent=2))
    else:
        typer.echo(describe(state))


def describe(state: "Status") -> str:
    lines = [state.race, *[SIMULATED] * state.simulated, ""]
    for section in (_posts, _polls, _forecasts, _alerts):
        lines += [f"{label:<11}{text}" for label, text in section(state)]
    return "\n".join(lines)


def _posts(state: "Status") -> Iterator[tuple[str, str]]:
    windows = state.windows
    if windows.age_seconds is None:
        yield "Posts", "none"
    else:
        yield "Posts", ", ".join(f"{name} {count:,}" for name, count in windows.posts.items())
        span = f"{iso(windows.start or 0)} to {iso(windows.end or 0)}"
        yield "Windows", f"{span}; the last with data ended {_age(windows.age_seconds)} ago"
        counts = f"{windows.complete:,} complete, {windows.partial:,} partial"
        yield "Coverage", f"{counts} and {windows.missing:,} missing {windows.step}s"
    for source in state.sources:
        reached = f"reached {iso(source.reached)}" if source.reached else "started"
        yield "Source", f"{source.name}: {f'down: {source.error}' if source.error else reached}"


def _polls(state: "Status") -> Iterator[tuple[str, str]]:
    polls = state.polls
    latest = f"; the latest was published on {polls.latest}" if polls.latest else ""
    yield "Polls", f"{polls.used:,} used, {polls.left_out:,} left out{latest}"
    if polls.average:
        shares = ", ".join(f"{name} {share:.1f}%" for name, share in polls.average.items())
        yield "Average", f"{shares} ({polls.method})"


def _forecasts(state: "Status") -> Iterator[tuple[str, str]]:
    model = state.model
    if model:
        basis = "posts and polls" if model.uses_posts else "polls alone, since posts added nothing"
        yield "Model", f"{model.version}, trained up to {iso(model.trained_until)}, uses {basis}"
    else:
        yield "Model", "none"
    for f in state.forecasts:
        odds = f"up {f.p_up:.0%}, steady {f.p_steady:.0%}, down {f.p_down:.0%}"
        yield "Forecast", f"{f.candidate}: {odds} (issued {iso(f.time)})"
    if state.backtest:
        yield "Backtest", state.backtest.summary
    if (record := state.track_record).graded:
        alerts = f"alerts: {record.hits} right, {record.misses} wrong"
        yield "Record", f"{record.graded:,} forecasts graded; {alerts}"


def _alerts(state: "Status") -> Iterator[tuple[str, str]]:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in state.alerts.items())
    yield "Alerts", f"{kinds or 'none'}; {state.undelivered:,} undelivered"
    for sink in state.deliveries:
        if sink.undelivered:
            yield (
                "Waiting",
                f"{sink.undelivered:,} for {sink.sink}: {sink.error or 'not yet tried'}",
            )
    yield from (("Problem", problem) for problem in state.problems)
    yield from (("Next", step) for step in state.next_steps)


def _age(seconds: int) -> str:
    for unit, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"{seconds // unit:,} {name}"
    return f"{seconds} seconds"

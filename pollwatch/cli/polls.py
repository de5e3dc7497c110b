"""The `polls` commands."""

import json
from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from pollwatch.cli.common import open_race, say

if TYPE_CHECKING:
    from pollwatch.offline.forest_search import Search
    from pollwatch.offline.ground_truth import GroundTruth
    from pollwatch.race import Race

app = typer.Typer()
polls = typer.Typer(no_args_is_help=True, help="Import polls, fit the average and score it.")
app.add_typer(polls, name="polls")


class Method(StrEnum):
    STATE_SPACE = "state-space"
    FOREST = "forest"


@polls.command("import")
def import_(
    context: typer.Context, places: Annotated[list[str], typer.Argument(metavar="FILE_OR_URL...")]
) -> None:
    """Add or correct polls, and refit the average."""
    race, store = open_race(context, refit=False)
    from pollwatch.offline.poll_import import import_polls

    done = import_polls(race, store, *places)
    say(
        f"Questions: {done.added:,} new, {done.corrected:,} corrected, "
        f"{done.unchanged:,} unchanged."
    )
    _summarise(race, done.truth)


@polls.command()
def fit(
    context: typer.Context,
    method: Annotated[
        Method | None, typer.Option(help="The race's ground truth. [default: state-space]")
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="Search the forest's α and λ. Implies --method forest.")
    ] = False,
) -> None:
    """Refit the average. Imports and feeds go on using the method picked here."""
    race, store = open_race(context, refit=False)
    from pollwatch.models.forest import PUBLISHED
    from pollwatch.offline import forest_search, ground_truth

    found = None
    if search:
        with store.read() as db:
            judged = ground_truth.race_polls(race, db)
        ground_truth.require_used(judged)
        _describe(found := forest_search.search(judged))
    picked = method or (Method.FOREST if search else Method.STATE_SPACE)
    weighting = found.best if found else PUBLISHED
    _summarise(race, ground_truth.refit(race, store, picked.value, weighting))


@polls.command()
def evaluate(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Score from here. [default: 30 days in]"),
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Score to here.")
    ] = None,
) -> None:
    """Score each method on the polls that came next."""
    race, store = open_race(context, refit=False)
    from pollwatch.offline import ground_truth, poll_scores

    with store.read() as db:
        judged = ground_truth.race_polls(race, db)
    result = poll_scores.evaluate(
        judged, since.date() if since else None, until.date() if until else None
    )
    if as_json:
        typer.echo(
            json.dumps(asdict(result) | {"simulated": race.simulated}, default=str, indent=2)
        )
        return
    typer.echo(
        f"Error in points against {result.polls:,} {'simulated ' * race.simulated}polls from "
        f"{result.first} to {result.last},\nfrom what was known the day before each began.\n\n"
        f"{'Method':32}{'RMSE':>6}{'MAE':>6}"
    )
    for name, score in result.methods.items():
        typer.echo(f"{name:32}{score.rmse:6.2f}{score.mae:6.2f}")
    typer.echo(
        f"{'sampling noise alone':32}{result.sampling_noise:6.2f}\n\n"
        f"The state-space 90% predictive interval held {result.interval_coverage:.1%} of the time."
    )


def _summarise(race: "Race", truth: "GroundTruth") -> None:
    average = truth.averages[truth.method]
    if average.is_empty():
        return
    used = truth.polls.drop_nulls("weight")["question"].n_unique()
    say(
        f"The {truth.method} average uses {used:,} of {truth.polls['question'].n_unique():,} "
        f"{'simulated ' * race.simulated}questions; `pollwatch export polls` says why."
    )
    latest = {row["candidate"]: row for row in average.unique("candidate", keep="last").to_dicts()}
    width = max(map(len, race.names))
    for name in race.names:
        if row := latest.get(name):
            band = f"90% band {row['low']:.1f} to {row['high']:.1f}"
            typer.echo(f"{name:{width}}  {row['estimate']:5.1f}%  ({band}) on {row['date']}")
        else:
            say(f"No used poll names {name}. Check their poll_names in race.toml.")


def _describe(found: "Search") -> None:
    low, high = min(found.costs.values()), max(found.costs.values())
    flat = sum(value <= low + 2 * found.chance for value in found.costs.values())
    say(
        f"Best of {len(found.costs)} cells: α = {found.best.alpha:g}, λ = {found.best.lambda_:g}. "
        f"The cost runs from {low:.2f} to {high:.2f}. Other trees alone move it by "
        f"{found.chance:.2f}, and {flat} cells are within twice that of the best."
    )

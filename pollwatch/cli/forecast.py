"""The commands that train, test and pick models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pollwatch.cli.common import open_race, say
from pollwatch.times import iso, with_iso_times

if TYPE_CHECKING:
    from pollwatch.store.models import ModelSummary
    from pollwatch.store.reports import Backtest

app = typer.Typer()
models = typer.Typer(no_args_is_help=True, help="List the trained models, or go back to one.")
app.add_typer(models, name="models")

AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]


@app.command()
def train(context: typer.Context) -> None:
    """Fit, validate and publish a model."""
    race, store = open_race(context)
    from pollwatch.offline.train import train

    typer.echo(describe_model(train(race, store)))


@app.command()
def retrain(context: typer.Context) -> None:
    """Refit the average and train, keeping the active model unless a new one is no worse."""
    race, store = open_race(context)
    from pollwatch.offline.retrain import refit_and_train

    if summary := refit_and_train(race, store):
        typer.echo(describe_model(summary))


@app.command()
def backtest(
    context: typer.Context,
    as_json: AsJson = False,
    forecasts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write each forecast to this file.")
    ] = None,
) -> None:
    """Walk forward through the race, and say whether posts would have helped."""
    race, store = open_race(context)
    import polars as pl

    from pollwatch.offline.backtest import backtest
    from pollwatch.store.exports import write_table
    from pollwatch.store.forecasts import read_forecasts

    if forecasts and not forecasts.exists():  # A bad name should not wait for the whole walk.
        write_table(pl.DataFrame({"time": [0]}), forecasts)
        forecasts.unlink()
    report = backtest(race, store)
    if forecasts:
        with store.read() as db:
            write_table(read_forecasts(db, "backtest"), forecasts)
    typer.echo(_to_json(report) if as_json else describe_backtest(report))


@models.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """List the models, oldest first. A star marks the active one."""
    _, store = open_race(context)
    from pollwatch.store.models import active_version, list_models

    with store.read() as db:
        active = active_version(db)
    summaries = list_models(store.folder)
    if as_json:
        typer.echo(_to_json({"active": active, "models": summaries}))
    elif summaries:
        typer.echo(f"  {'Version':22}{'Trained until':22}{'Moves':>5}  Uses")
        for model in summaries:
            uses = (
                f"posts (out-of-fold skill {model.skill:.2f})"
                if model.uses_posts
                else "polls alone"
            )
            typer.echo(
                f"{'*' if model.version == active else ' '} {model.version:22}"
                f"{iso(model.trained_until):22}{model.moves:5}  {uses}"
            )
    else:
        say("There is no model yet. Run `pollwatch train`.")


@models.command()
def use(context: typer.Context, version: str) -> None:
    """Make a model the active one. A running monitor takes it up at its next step."""
    race, store = open_race(context)
    from pollwatch.store.models import activate
    from pollwatch.stream.scoring_model import check_fit, load_model

    summary = load_model(store.folder, version).summary
    with store.write() as db:
        check_fit(db, race, summary)
        activate(db, version)
    say(f"Model {version} is now active.")


def describe_model(model: "ModelSummary") -> str:
    trained = (
        f"Model {model.version} learned from {model.moves} poll moves, "
        f"from {iso(model.trained_from)} to {iso(model.trained_until)}."
    )
    if not model.uses_posts:
        return (
            f"{trained}\nPosts added nothing out of fold, so its forecasts fall back to base rates "
            "and the polls' momentum, and it raises no trend-change alerts."
        )
    ranked = sorted(model.weights.items(), key=lambda item: -item[1])
    weights = ", ".join(f"{feature} {weight:.0%}" for feature, weight in ranked if weight >= 0.05)
    return (
        f"{trained}\nIt uses posts: {weights}.\nIts skill over polls alone is {model.skill:.2f} "
        "out of fold; `pollwatch backtest` is the fair test."
    )


def describe_backtest(report: "Backtest") -> str:
    episodes = report.episodes
    lines = [
        f"{report.graded:,} graded forecasts in {report.folds} folds, from {iso(report.start)} to "
        f"{iso(report.end)}.\nSkill is over the best polls-only rival: {report.baseline}.\n",
        f"{'Forecast':30}{'Accuracy':>9}{'Brier':>8}{'Skill':>8}  95% interval",
        *(
            f"{rival.name + ' alone' * (rival.kind == 'feature'):30}{rival.accuracy:9.1%}"
            f"{rival.brier:8.3f}{rival.skill.estimate:z8.2f}"
            f"  {rival.skill.low:z5.2f} to {rival.skill.high:z5.2f}"
            for rival in report.rivals
        ),
        f"\n{'Said of a move':>14}{'Happened':>10}{'Forecasts':>11}",
        *(f"{b.forecast:14.0%}{b.observed:10.0%}{b.count:11,}" for b in report.calibration),
        f"\nAlerts: {episodes.alerts} (hits {episodes.hits}, "
        f"false alarms {episodes.false_alarms}). "
        f"Poll moves: {episodes.moves} (caught {episodes.caught}, missed {episodes.missed}).",
    ]
    if episodes.lead_hours is not None:
        lines.append(f"Median lead over the known average: {episodes.lead_hours / 24:.1f} days.")
    return "\n".join([*lines, f"\n{report.summary}"])


def _to_json(value: object) -> str:
    import json

    import msgspec

    return json.dumps(with_iso_times(json.loads(msgspec.json.encode(value))), indent=2)

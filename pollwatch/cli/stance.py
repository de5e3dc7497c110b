"""`stance train` and `stance evaluate`."""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pollwatch.cli.common import race_folder, say
from pollwatch.errors import PollwatchError

if TYPE_CHECKING:
    from pollwatch.race import Race

app = typer.Typer()
stance = typer.Typer(no_args_is_help=True)
app.add_typer(stance, name="stance", help="Train a stance model, or test one on labelled posts.")

_LABELLED = "A file with the columns text, target and label, and optionally split."


@stance.command()
def train(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help=_LABELLED)] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Default: stance.npz in the race."),
    ] = None,
    language: Annotated[str, typer.Option(metavar="CODE", help="The posts' language.")] = "en",
    public: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Rebuild the shipped model from the public sets in DIR."),
    ] = None,
    leave_out: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --public: a target or set to omit.")
    ] = None,
) -> None:
    """Train a stance model on labelled posts."""
    from pollwatch.offline.stance_labels import read_labelled
    from pollwatch.offline.stance_own import train_own
    from pollwatch.offline.stance_public import train_public

    output = output or race_folder(context) / "stance.npz"
    _check_output(output)
    if not re.fullmatch("[a-z]{2,3}", language):
        raise PollwatchError(f'--language: "{language}" is not a code. Give one such as en or fr.')
    if public and not file and language == "en":
        train_public(public, leave_out).save(output)
        say(f"Wrote {output}.")
    elif file and not public and not leave_out:
        race = _race_if_any(context)
        model, verdict = train_own(read_labelled(file, race.candidates if race else ()), language)
        model.save(output)
        setting = json.dumps(os.path.relpath(output, race_folder(context)), ensure_ascii=False)
        say(f"Wrote {output}. {verdict}")
        say(f"To use it, put stance_model = {setting} under [posts] in race.toml.")
    else:
        raise PollwatchError("Give FILE [--language CODE], or --public DIR [--leave-out NAME].")


@stance.command()
def evaluate(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_LABELLED)],
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: the race's, else the shipped one.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Test a stance model on labelled posts: their test split, or all of them."""
    from pollwatch.features.scorer import model_of
    from pollwatch.features.stance import StanceModel, shipped_model
    from pollwatch.offline import stance_evaluate
    from pollwatch.offline.stance_labels import read_labelled

    race = _race_if_any(context)
    chosen = StanceModel.load(model) if model else model_of(race) if race else shipped_model()
    labelled = read_labelled(file, race.candidates if race else ())
    result = stance_evaluate.evaluate(chosen, labelled.for_testing())
    tables = {name: table.to_dicts() for name, table in vars(result).items()}
    typer.echo(json.dumps(tables, indent=2) if as_json else "\n".join(result.lines()))


def _race_if_any(context: typer.Context) -> "Race | None":
    """These commands need no race, but use its aliases and model where there is one."""
    from pollwatch.race import load_race

    folder = race_folder(context)
    return load_race(folder) if folder != Path() or Path("race.toml").exists() else None


def _check_output(output: Path) -> None:
    if output.suffix != ".npz":
        raise PollwatchError(f"{output}: a model's name ends in .npz. Give -o such a name.")
    if not output.parent.is_dir():
        raise PollwatchError(f"{output.parent}: there is no such folder. Make it, or change -o.")

"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from pollwatch.cli.common import race_folder, say
from pollwatch.errors import PollwatchError

app = typer.Typer()


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    from_polls: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Propose the candidates who reached 5% in these polls."),
    ] = None,
) -> None:
    """Start a race: write a commented race.toml."""
    from pollwatch.race import parse_race
    from pollwatch.race.template import race_template

    folder = race_folder(context) / folder
    path, name = folder / "race.toml", folder.resolve().name or "My race"
    if path.exists():
        raise PollwatchError(f"{path} is already there. Edit it, or name another folder.")
    if from_polls:
        from pollwatch.offline.poll_proposal import propose_candidates

        proposal = propose_candidates(from_polls)
        poll_names = {each.name: each.poll_name for each in proposal.candidates}
        text = race_template(name, poll_names, proposal.where, proposal.region)
        advice = f"Check its candidates ({', '.join(poll_names)}) and give them aliases"
    else:
        text = race_template(name, {each: each for each in ("Candidate A", "Candidate B")})
        advice = "Name the candidates in it"
    parse_race(text, folder)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    say(f"Wrote {path}. {advice}, then add polls with `pollwatch polls import`.")

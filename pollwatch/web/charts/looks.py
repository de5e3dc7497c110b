"""Colours, each with a marker shape for readers who cannot tell colours apart."""

from collections.abc import Sequence
from dataclasses import dataclass

from pollwatch.race import Race


@dataclass(frozen=True)
class Look:
    color: str
    shape: str = "circle"  # A symbol in templates/symbols.html.


# Picked to stay apart under simulated protanopia, deuteranopia and tritanopia, the first few most
# of all, and to show on both a light and a dark page.
PALETTE = (
    Look("#1b7fc4", "circle"),
    Look("#d9620f", "square"),
    Look("#2c6a4e", "diamond"),
    Look("#d684ac", "plus"),
    Look("#7f2be0", "star"),
    Look("#988c58", "cross"),
    Look("#26ace0", "hourglass"),
    Look("#9c431a", "ring"),
    Look("#ab5f80", "post"),
    Look("#86ab46", "dome"),
)
OTHER = Look("#8b9099", "dash")
INK = Look("currentColor", "circle")
UP = Look("#12917f", "up")
DOWN = Look("#c9541a", "down")


def pick_looks(race: Race, ranked: Sequence[str]) -> dict[str, Look]:
    """The leaders take the palette in race.toml's order, so a change of lead recolours nobody."""
    leaders = [c for c in race.candidates if c.name in ranked[: len(PALETTE)]]
    return dict.fromkeys(race.names, OTHER) | {
        candidate.name: Look(candidate.color or look.color, look.shape)
        for candidate, look in zip(leaders, PALETTE, strict=False)
    }

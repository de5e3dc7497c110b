"""Colours, each with a marker shape for readers who cannot tell colours apart."""

from collections.abc import Sequence
from dataclasses import dataclass

from pollwatch.race import Race


@dataclass(frozen=True)
class Look:
    color: str
    shape: str = "circle"  # A symbol in templates/symbols.html.


# After Okabe and Ito's palette, with each colour dark enough for white and light enough for black.
PALETTE = (
    Look("#1b7fc4", "circle"),
    Look("#d9620f", "square"),
    Look("#009e73", "diamond"),
    Look("#c466a0", "plus"),
    Look("#b8900a", "star"),
    Look("#7d5fd6", "cross"),
    Look("#3aa5bd", "hourglass"),
    Look("#996b52", "ring"),
    Look("#d6455d", "post"),
    Look("#6f9420", "dome"),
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

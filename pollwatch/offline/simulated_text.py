"""The words of the simulated race's posts."""

from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

CANDIDATES = ("Alder", "Birch", "Cedar", "Maple")

_TOPICS = (
    "housing", "health care", "the transit plan", "school funding", "taxes", "the water bill",
    "wages", "child care", "the budget", "energy prices",
)  # fmt: skip
_OPPOSING = (
    "{name} is a liar. That answer on {topic} was a disgrace",
    "I don't trust {name} on {topic}, and I never will",
    "Another terrible idea from {name}. No clue about {topic}",
    "{name} has failed us on {topic}. Pathetic",
    "How can anyone vote for {name} after that awful mess on {topic}?",
    "So sick of {name}'s empty promises on {topic}",
    "{name} is wrong about {topic} and too weak to admit it",
    "Shame on {name}. Worst record on {topic} of anyone running",
)
_NEUTRAL = (
    "{name} speaks on {topic} at the town hall at 7 pm",
    "Full transcript: {name} on {topic}",
    "{name} will take questions on {topic} on Tuesday",
    "Where does {name} stand on {topic}? A summary",
    "Live now: {name} interviewed about {topic}",
    "{name}'s campaign is due to publish its paper on {topic} tomorrow",
)
_SUPPORTIVE = (
    "{name} is the best choice on {topic}. Proud to give my vote",
    "Great answer from {name} on {topic} tonight!",
    "I love {name}'s plan for {topic}. Just donated",
    "Thank you {name} for fighting for us on {topic}",
    "{name} is honest, smart and right about {topic}",
    "So excited to volunteer for {name}. Real hope on {topic}",
    "We need {name}. Nobody is stronger on {topic}",
    "Amazing crowd for {name} today, and a brilliant speech on {topic}",
)
_ABOUT_NOBODY = (
    "Does anyone know when the debate on {topic} starts?",
    "Register to vote, especially if you care about {topic}",
    "Long queue at the forum on {topic} this morning",
)
_OPENINGS = ("", "", "", "Honestly, ", "Just watched. ", "For the record: ")
_ENDINGS = ("", "", " #vote", " #debate", " #election", " https://example.org/story")


def write_texts(
    rng: np.random.Generator, candidate: NDArray[np.intp], tone: NDArray[np.intp]
) -> pl.Series:
    """A post for each candidate and tone. The candidate after the last stands for nobody."""
    tones = (_OPPOSING, _NEUTRAL, _SUPPORTIVE)
    kinds = [(name, forms) for name in CANDIDATES for forms in tones] + [("", _ABOUT_NOBODY)] * 3
    choices = [
        [form.format(name=name, topic=topic) for form, topic in product(forms, _TOPICS)]
        for name, forms in kinds
    ]
    sizes = np.array([len(texts) for texts in choices])
    kind = candidate * len(tones) + tone
    chosen = (sizes.cumsum() - sizes)[kind] + rng.integers(0, sizes[kind])
    body = pl.Series([text for texts in choices for text in texts]).gather(chosen)
    opening, ending = (
        pl.Series(parts).gather(rng.integers(0, len(parts), len(kind)))
        for parts in (_OPENINGS, _ENDINGS)
    )
    return opening + body + ending

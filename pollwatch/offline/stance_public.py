"""The recipe for the shipped stance model, from public labelled tweets."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.features.stance import StanceModel
from pollwatch.offline.stance_fit import blank_model, fit
from pollwatch.offline.stance_labels import Labelled, read_labelled
from pollwatch.offline.stance_phrases import phrases
from pollwatch.offline.stance_words import english_lexicon

# What a post of each set counts for. Most of SemEval's topics are not political.
SETS = {"p-stance": 1.0, "gop-debate": 1.0, "semeval-topic": 0.25}
_PHRASE_WEIGHT = 1.5

# Model-labelled words of political talk, which VADER's lexicon lacks or rates too mildly.
_HOSTILE = """
    resign resignation scandal scandals hypocrite hypocrites hypocrisy hypocritical liar liars
    lie lies lying lied unfit corrupt corruption crook crooked fraud fraudulent con conman
    grifter grift traitor treason treasonous incompetent incompetence inept clueless clown
    clowns buffoon moron imbecile idiot fool loser joke disgrace disgraceful shameful shameless
    pathetic spineless gutless coward cowardly weak puppet shill sellout phony phoney fake
    dishonest untrustworthy senile dementia demented deranged unhinged delusional narcissist
    narcissistic sociopath psychopath bigot racist sexist misogynist rapist predator pedophile
    creepy creep pervert groper dictator tyrant authoritarian demagogue warmonger criminal felon
    indicted convicted jail prison impeach impeached bribe bribes bribery coverup cronies crony
    cronyism pandering panders pander smug arrogant entitled elitist embarrassing embarrassment
    disaster disastrous failure failed flop gaffe gaffes betrayed betrayal backstabber sleazy
    slimy scumbag scum vile despicable deplorable unelectable unqualified unethical divisive
    reckless extremist lunatic nutjob dumbass asshole douchebag jackass twat wanker tosser prick
    bullshit bs nonsense drivel garbage trash useless worthless toast overrated smirk whining
    whiny fearmongering dodges dodging cringe
    🤡 🤮 🤢 💩 🖕 👎 😡 🤬 😠 🙄 🤥 🤦 😒 🗑 🐍
"""
_FRIENDLY = """
    endorse endorsed endorses endorsing proud honored honoured integrity principled decent
    decency honest authentic genuine compassionate compassion empathy competent qualified
    capable experienced leadership statesman visionary inspiring inspirational inspires champion
    hero tireless tirelessly courageous courage brave trustworthy thoughtful articulate
    presidential refreshing impressive nailed congratulations congrats bravo kudos thank thanks
    grateful donated volunteer volunteering canvassing reelect deserves
    👏 👍 ❤ 💙 💚 🧡 💜 ♥ 😍 🥰 🙌 💪 🎉 😊 💯 ✊
"""


def train_public(folder: Path, leave_out: str | None = None) -> StanceModel:
    """Train on all but the test split. `leave_out` is a set's name, or a word of a target's."""
    hints = _hints()
    sets = [
        replace(read_labelled(folder / f"{name}.csv.gz"), weight=weight).for_training()
        for name, weight in SETS.items()
        if name != leave_out
    ]
    if leave_out and leave_out not in SETS:
        sets = _without_target(sets, leave_out)
    return fit(blank_model("en", english_lexicon()), [*sets, phrases(_PHRASE_WEIGHT)], hints)


def _without_target(sets: list[Labelled], word: str) -> list[Labelled]:
    dropped = [
        [index for index, c in enumerate(labelled.candidates) if word.lower() in c.name.lower()]
        for labelled in sets
    ]
    if not any(dropped):
        raise PollwatchError(
            f'--leave-out: no set or target is called "{word}". Give a surname, or one of '
            f"{', '.join(SETS)}."
        )
    return [
        labelled.where(~pl.col("candidate").is_in(indexes))
        for labelled, indexes in zip(sets, dropped, strict=True)
    ]


def _hints() -> dict[str, float]:
    package = find_spec("vaderSentiment")
    if package is None or package.origin is None:
        raise PollwatchError("--public needs VADER's lexicon. Run `pip install vaderSentiment`.")
    lines = Path(package.origin).with_name("vader_lexicon.txt").read_text("utf-8").splitlines()
    ratings = (line.split("\t")[:2] for line in lines)
    return (
        {word: float(rating) / 4 for word, rating in ratings if word.isalpha() and len(word) > 2}
        | dict.fromkeys(_HOSTILE.split(), -0.75)
        | dict.fromkeys(_FRIENDLY.split(), 0.75)
    )

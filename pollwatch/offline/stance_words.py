"""Choosing the words that a stance model knows. Names and partisan labels are not among them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features.letters import SPACE
from pollwatch.features.matching import Keys
from pollwatch.features.terms import FIRST_WORD, UNKNOWN, Role
from pollwatch.features.words import CAPITAL, IN_HANDLE, IN_HASHTAG, keys_of, words_of

_ROLES = {
    Role.NEGATOR: "not no never nor neither nobody none nothing without hardly cannot cant dont "
    "doesnt didnt isnt arent aint wasnt werent wont wouldnt couldnt shouldnt hasnt havent hadnt",
    Role.CONTRAST: "but while whereas although though however yet unlike meanwhile instead whilst",
    Role.CONJUNCTION: "and or",
    Role.SINGULAR_VERB: "is was has does s sucks rocks",
    Role.TITLE: "mr dr sen gov rep pres gen lt hon prof st vs",
}
# Words that share a term, so that sex, office, year and the side of an insult make no difference.
_ALIKE = (
    "he she", "his her him hers", "hes shes", "himself herself", "man woman guy lady",
    "men women", "mr mrs ms", "boy girl", "sir madam maam", "father mother dad mom mum",
    "husband wife", "son daughter", "king queen", "president pm potus premier chancellor",
    "senator mp governor mayor congressman congresswoman",
    "fascist fascists nazi nazis communist communists commie commies marxist marxists libtard "
    "libtards rino rinos neocon neocons globalist globalists",
    " ".join(map(str, range(2000, 2100))),
)  # fmt: skip
_ALWAYS = "i im ive god"
# In labelled posts these stand in for a side, and would carry that race's sides into every other.
_PARTISAN = """
    democrat democrats democratic dem dems dnc republican republicans repub repubs gop rnc liberal
    liberals liberalism lib libs conservative conservatives conservatism tory tories labour labor
    libertarian libertarians progressive progressives socialist socialists socialism communism
    marxism capitalist capitalists capitalism centrist centrists moderate moderates neoliberal
    neoliberals leftist leftists lefty lefties rightist rightists left wing red blue green maga kag
    tcot resist resistance trump trumps trumpers trumpster trumpsters trumpism biden bidens joe
    bernie bernies bern berners sanders bro bros obama obamas obamacare hillary clinton bush pence
    warren harris sleepy orange muslim muslims islam islamic christian christians jew jews jewish
    gay gays black blacks white whites fascism woke deplorables corporatist realdonaldtrump
    joebiden berniesanders cheeto malarkey
"""
_LEAST_POSTS = 3
_MOST_CAPITALS = 0.65


class Lexicon(NamedTuple):
    """The known words, as in `StanceModel`."""

    keys: Keys
    terms: NDArray[np.int32]
    roles: NDArray[np.uint8]


def empty_lexicon() -> Lexicon:
    return Lexicon(np.zeros(0, "u8"), np.zeros(0, "i4"), np.zeros(FIRST_WORD, "u1"))


def english_lexicon() -> Lexicon:
    """The words whose part in a sentence is given rather than learned."""
    lexicon = empty_lexicon()
    for group in _ALIKE:
        keys = keys_of(group.split())
        lexicon = Lexicon(
            np.r_[lexicon.keys, keys],
            np.r_[lexicon.terms, np.full(len(keys), len(lexicon.roles), "i4")],
            np.r_[lexicon.roles, np.uint8(Role.PLAIN)],
        )
    lexicon = extend(lexicon, keys_of(" ".join([*_ROLES.values(), _ALWAYS]).split()))
    for role, words in _ROLES.items():
        lexicon.roles[terms_of(lexicon, words.split())] = role
    return lexicon


def extend(lexicon: Lexicon, keys: Keys) -> Lexicon:
    """Give a term to each new word that is not partisan, leaving the old terms as they are."""
    unwanted = np.r_[lexicon.keys, keys_of(_PARTISAN.split()), np.uint64(0)]
    new = pl.Series(keys[~np.isin(keys, unwanted)]).unique(maintain_order=True).to_numpy()
    return Lexicon(
        np.r_[lexicon.keys, new],
        np.r_[lexicon.terms, len(lexicon.roles) + np.arange(len(new), dtype="i4")],
        np.r_[lexicon.roles, np.zeros(len(new), "u1")],
    )


def terms_of(lexicon: Lexicon, words: Iterable[str]) -> NDArray[np.int32]:
    """Each word's term, which may be UNKNOWN."""
    known = dict(zip(lexicon.keys.tolist(), lexicon.terms.tolist(), strict=True))
    return np.array([known.get(key, UNKNOWN) for key in keys_of(list(words)).tolist()], "i4")


def common_words(texts: pl.Series) -> Keys:
    """Words that recur outside hashtags and are seldom capitalised mid-sentence, commonest first.

    That leaves out people, parties, places and slogans without a list of them.
    """
    words = words_of(texts)
    mid_sentence = np.r_[False, words.gaps[:-1] <= SPACE][: len(words.keys)]
    capital = words.styles & CAPITAL != 0
    table = pl.DataFrame({"key": words.keys, "lower": ~capital, "name": capital & mid_sentence})
    counts = table.filter(words.styles & (IN_HASHTAG | IN_HANDLE) == 0).group_by("key").sum()
    seen = pl.col("lower") + pl.col("name")
    common = counts.filter(seen >= _LEAST_POSTS, pl.col("name") <= _MOST_CAPITALS * seen)
    return common.sort(seen, "key", descending=True)["key"].to_numpy()

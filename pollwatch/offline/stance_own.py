"""Training a stance model on a user's own labelled posts."""

import zlib
from dataclasses import replace

import polars as pl

from pollwatch.features.stance import StanceModel, shipped_model
from pollwatch.offline.stance_evaluate import evaluate
from pollwatch.offline.stance_fit import LEAST_POSTS, blank_model, fit
from pollwatch.offline.stance_labels import Labelled
from pollwatch.offline.stance_words import empty_lexicon


def train_own(labelled: Labelled, language: str) -> tuple[StanceModel, str]:
    """A model, and a sentence on how it does on posts that it has not seen.

    In the shipped model's language, training starts from that model, so a few hundred posts help.
    """
    shipped = shipped_model()
    start = shipped if language == shipped.language else blank_model(language, empty_lexicon())
    model = fit(start, [labelled.for_training()])
    if (labelled.posts["split"] == "test").any():
        return model, _compare(model, labelled.for_testing())
    # By a digest of the text, so that copies of a post fall on the same side.
    held_out = pl.Series([zlib.crc32(text.encode()) % 5 == 0 for text in labelled.posts["text"]])
    rest, test = (replace(labelled, posts=labelled.posts.filter(k)) for k in (~held_out, held_out))
    if _fewest_on_a_side(start, test) < LEAST_POSTS or _fewest_on_a_side(start, rest) < LEAST_POSTS:
        return model, "There are too few posts to hold some out and test it."
    return model, _compare(fit(start, [rest]), test)


def _fewest_on_a_side(model: StanceModel, labelled: Labelled) -> int:
    named: dict[str, int] = dict(evaluate(model, labelled).bands.select("label", "named").rows())
    return min(named.get("favour", 0), named.get("against", 0))


def _compare(model: StanceModel, test: Labelled) -> str:
    own, shipped = (evaluate(m, test).overall.row(-1, named=True) for m in (model, shipped_model()))
    if own["auc"] is None:
        return "The test split lacks posts for or against a named target, so it is untested."
    return (
        f"On {own['named']:,} held-out posts its AUC is {own['auc']:.3f}; "
        f"the shipped model's is {shipped['auc']:.3f}."
    )

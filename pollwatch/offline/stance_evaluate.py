"""Judging a stance model against labelled posts."""

from dataclasses import dataclass

import polars as pl

from pollwatch.features.scorer import Scorer
from pollwatch.features.stance import STANCE_THRESHOLD, StanceModel
from pollwatch.offline.stance_labels import Labelled

_LABELS = {1: "favour", 0: "neutral", -1: "against"}


@dataclass(frozen=True)
class Evaluation:
    """AUC is for favour against oppose, and null where either has no post.

    `auc` is over the posts that name their target, the only ones that pollwatch scores.
    `auc_all` also takes in the others, with a stance of 0.
    """

    targets: pl.DataFrame  # target, posts, named, auc, auc_all
    overall: pl.DataFrame  # The same for the mean of the targets, and for all posts pooled.
    bands: pl.DataFrame  # For each label, the shares counted supportive, neutral and opposing.

    def lines(self) -> list[str]:
        rows: list[tuple[str, ...]] = [("Target", "Posts", "Named", "AUC", "AUC, all")]
        rows += [
            (target, f"{posts:,}", f"{named:,}", *("-" if a is None else f"{a:.3f}" for a in aucs))
            for target, posts, named, *aucs in [*self.targets.rows(), *self.overall.rows()]
        ]
        rows += [("",) * 5, ("Labelled", "Named", "Supportive", "Neutral", "Opposing")]
        rows += [
            (label, f"{named:,}", *(f"{share:.0%}" for share in shares))
            for label, named, *shares in self.bands.rows()
        ]
        width = max(len(row[0]) for row in rows)
        return [
            (name.ljust(width) + "".join(cell.rjust(12) for cell in cells)).rstrip()
            for name, *cells in rows
        ]


def evaluate(model: StanceModel, labelled: Labelled) -> Evaluation:
    """Match and score the posts exactly as an import would."""
    text = labelled.posts["text"]
    scores = Scorer(labelled.candidates, model).score(text, text.clear(len(text)))
    posts = labelled.posts.with_row_index("row").join(scores, ["row", "candidate"], how="left")
    stance = pl.col("stance")
    counts = {"posts": pl.len(), "named": stance.count()}
    aucs = {"auc": _auc(stance), "auc_all": _auc(stance.fill_null(0))}
    names = dict(enumerate(candidate.name for candidate in labelled.candidates))
    target = pl.col("candidate").replace_strict(names, return_dtype=pl.String)
    targets = posts.group_by(target=target).agg(**counts, **aucs).sort("target")
    means = targets.select(pl.lit("Mean").alias("target"), pl.col(*counts).sum(), pl.mean(*aucs))
    pooled = posts.select(target=pl.lit("Pooled"), **counts, **aucs)
    bands = (
        posts.drop_nulls("stance")
        .group_by("label")
        .agg(
            named=pl.len(),
            supportive=(stance > STANCE_THRESHOLD).mean(),
            neutral=(stance.abs() <= STANCE_THRESHOLD).mean(),
            opposing=(stance < -STANCE_THRESHOLD).mean(),
        )
        .sort("label", descending=True)
        .with_columns(pl.col("label").replace_strict(_LABELS, return_dtype=pl.String))
    )
    return Evaluation(targets, pl.concat([means, pooled], how="vertical_relaxed"), bands)


def _auc(stance: pl.Expr) -> pl.Expr:
    """The chance that a post in favour outscores one against, with ties counting half."""
    sided = (pl.col("label") != 0) & stance.is_not_null()
    is_favour = pl.col("label").filter(sided) > 0
    favour, against = is_favour.sum().cast(pl.Float64), (~is_favour).sum()
    wins = stance.filter(sided).rank().filter(is_favour).sum() - favour * (favour + 1) / 2
    return (wins / (favour * against)).fill_nan(None)

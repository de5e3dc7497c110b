"""Fitting a stance model to labelled posts, through the same kernels that score with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import optimize, sparse, special
from threadpoolctl import threadpool_limits

from pollwatch.errors import PollwatchError
from pollwatch.features.aim import read_posts
from pollwatch.features.matching import Keys, Matcher
from pollwatch.features.stance import Floats, StanceModel, damping
from pollwatch.features.terms import PAIR_BITS, STEP, UNKNOWN, Codes, Slot, Small
from pollwatch.features.words import keys_of, words_of
from pollwatch.offline.stance_labels import Labelled
from pollwatch.offline.stance_words import Lexicon, common_words, extend, terms_of

Array = NDArray[np.float64]

LEAST_POSTS = 10  # For, and as many against.
_SIDE, _STRENGTH = range(2)

# These were chosen on P-Stance's validation split and on gop-debate held out whole.
# What a term's general leaning counts for in each slot, in the order of `Slot`.
_REACH = (1.4, 1.4, 1.0, 0.9, 1.0, 0.6, 0.7, -0.5, -0.2, 0.0, 0.25)
_NEGATED = -0.4
_GENERAL_SPREAD, _PAIR_SPREAD, _HINT_SPREAD = 1.8, 1.6, 3.0
_LEAST_PAIRS = 3
# By question. Labelled sets are gathered for their opinions, so neutral posts are too rare in them.
_NEUTRAL_WEIGHTS = (1, 4)


@dataclass(frozen=True)
class _Examples:
    """The labelled posts that name their target, as the scorer reads them."""

    labels: Array
    weights: Array
    sets: NDArray[np.int64]
    lengths: Small
    sums: Floats  # By the model that training starts from.
    codes: Codes


def blank_model(language: str, lexicon: Lexicon) -> StanceModel:
    """A model that has learned nothing, and takes every post to have a stance."""
    reach = np.repeat(_REACH, 2)
    mix = np.stack([_mix(reach, _NEGATED), _mix(np.abs(reach), 1)]).astype("f4")
    traits = np.zeros((2, mix.shape[2], len(lexicon.roles)), "i2")
    no_pairs = np.zeros(0, "u4"), np.zeros((0, 2), "i2")
    return StanceModel(language, *lexicon, traits, mix, *no_pairs, np.array([0, 0.5], "f4"))


def fit(
    start: StanceModel, sets: Sequence[Labelled], hints: Mapping[str, float] | None = None
) -> StanceModel:
    """Move a model's weights as far from `start` as the labels warrant.

    `hints` are words' leanings from -1 to 1. The labels decide how much they count, and so they
    reach words that the labelled posts seldom or never use.
    """
    common = common_words(pl.concat([labelled.posts["text"] for labelled in sets]))
    model = _with_words(start, np.r_[common, keys_of(list(hints or {}))])
    examples = _read(model, sets)
    _need_both_sides(examples.labels, sets[0].name)
    model = _with_pairs(model, examples.codes[:, 1])
    terms, pairs = _counts(examples, model)
    hinted = _hint_columns(model, hints or {})
    traits, pair_weights, bias = model.traits * STEP, model.pairs * STEP, model.bias.copy()
    labels = examples.labels
    for question in (_SIDE, _STRENGTH) if (labels == 0).any() else (_SIDE,):
        by_trait = terms @ sparse.kron(model.mix[question], sparse.eye(len(model.roles)), "csr")
        # Each set has its own balance of for and against, which the model must not inherit.
        by_set = np.eye(len(sets))[examples.sets if question == _SIDE else 0 * examples.sets]
        weights = examples.weights * np.where(labels == 0, _NEUTRAL_WEIGHTS[question], 1)
        spreads = _spreads(by_trait, weights), _PAIR_SPREAD * _spreads(pairs, weights)
        blocks = by_trait * spreads[0], pairs * spreads[1], by_trait[:, : len(hinted)] @ hinted
        found = _regress(
            sparse.hstack([*blocks, by_set], "csr"),
            (labels + 1) / 2 if question == _SIDE else np.abs(labels),
            weights,
            examples.sums[:, question] * damping(examples.lengths) + bias[question],
        )
        own, paired, trust, intercepts = np.split(found, np.cumsum([b.shape[1] for b in blocks]))
        traits[question] += (own * spreads[0]).reshape(-1, len(model.roles))
        traits[question, 0] += hinted @ trust
        pair_weights[:, question] += paired * spreads[1]
        bias[question] += intercepts[0] * (question == _STRENGTH)
    return replace(model, traits=_steps(traits), pairs=_steps(pair_weights), bias=bias.round(3))


def _mix(reach: Array, negated_counts: float) -> Array:
    """What each of a term's traits counts for, by slot and negation."""
    slot, negated = np.divmod(np.arange(2 * len(Slot)), 2)
    traits = [
        _GENERAL_SPREAD * reach,
        slot <= Slot.CLAUSE,
        slot == Slot.BEFORE,
        np.isin(slot, (Slot.AFTER, Slot.BETWEEN)),
        np.isin(slot, (Slot.LATER, Slot.EARLIER)),
        np.isin(slot, (Slot.BETWEEN, Slot.VERSUS)) * np.sign(reach) * 2,
    ]
    flip = np.where(negated, negated_counts, 1)
    return np.column_stack([*(traits * flip), 1.5 * negated * (slot <= Slot.BETWEEN)])


def _with_words(model: StanceModel, keys: Keys) -> StanceModel:
    lexicon = extend(Lexicon(model.keys, model.terms, model.roles), keys)
    room = [(0, 0), (0, 0), (0, len(lexicon.roles) - len(model.roles))]
    return replace(model, **lexicon._asdict(), traits=np.pad(model.traits, room))


def _with_pairs(model: StanceModel, seen: Codes) -> StanceModel:
    """Add the pairs that recur. Of two that need one place, the older or commoner gets it."""
    codes, counts = np.unique(seen[seen != 0], return_counts=True)
    common = codes[np.argsort(-counts, kind="stable")[: np.sum(counts >= _LEAST_PAIRS)]]
    ranked = np.r_[model.pair_codes, common]
    kept = np.unique(ranked >> 32 - PAIR_BITS, return_index=True)[1]
    pairs = np.pad(model.pairs, [(0, len(common)), (0, 0)])
    return replace(model, pair_codes=ranked[kept], pairs=pairs[kept])


def _read(model: StanceModel, sets: Sequence[Labelled]) -> _Examples:
    parts = []
    for index, labelled in enumerate(sets):
        words = words_of(labelled.posts["text"])
        hits = Matcher(labelled.candidates).find(words)
        read = read_posts(words, hits, model.vocabulary, model.weights, keep_codes=True)
        wanted = read.candidates == labelled.posts["candidate"].to_numpy()[read.rows]
        labels = labelled.posts["label"].to_numpy()[read.rows[wanted]].astype(np.float64)
        codes = read.codes[: read.lengths.sum()][np.repeat(wanted, read.lengths)]
        origin = np.full(len(labels), labelled.weight), np.full(len(labels), index)
        parts.append((labels, *origin, read.lengths[wanted], read.sums[wanted], codes))
    return _Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _need_both_sides(labels: Array, name: str) -> None:
    favour, against = np.sum(labels > 0), np.sum(labels < 0)
    if min(favour, against) < LEAST_POSTS:
        raise PollwatchError(
            f"{name}: of the training posts that name their target, {favour} are in favour and "
            f"{against} against, and {LEAST_POSTS} of each are needed. Label more posts, or give "
            "the targets' aliases in race.toml."
        )


def _counts(examples: _Examples, model: StanceModel) -> tuple[sparse.csr_array, sparse.csr_array]:
    """How much every example has of each term in each slot, and of each pair."""
    height = len(examples.lengths)
    rows = np.repeat(np.arange(height), examples.lengths)
    values = damping(examples.lengths)[rows]
    term, pair = examples.codes.T
    known = np.isin(pair, model.pair_codes)
    places = np.searchsorted(model.pair_codes, pair[known])
    return (
        sparse.csr_array((values, (rows, term)), (height, len(model.weights.terms))),
        sparse.csr_array((values[known], (rows[known], places)), (height, len(model.pairs))),
    )


def _hint_columns(model: StanceModel, hints: Mapping[str, float]) -> Array:
    leaning = np.zeros(len(model.roles))
    leaning[terms_of(Lexicon(model.keys, model.terms, model.roles), hints)] = list(hints.values())
    leaning[UNKNOWN] = 0
    # A negator's meaning is in what it does to other words.
    leaning[model.roles != 0] = 0
    columns = np.maximum(leaning, 0), np.minimum(leaning, 0), np.sign(leaning) / 4
    return _HINT_SPREAD * np.column_stack(columns)


def _spreads(columns: sparse.csr_array, weights: Array) -> Array:
    """How far each weight may stray. Common terms say little, and carry a set's habits."""
    spreads: Array = ((weights @ (columns != 0) + 10) / 50) ** -0.2
    return spreads


def _regress(design: sparse.csr_array, answers: Array, weights: Array, offset: Array) -> Array:
    """Logistic regression with an offset, and a standard normal prior on every weight."""
    curvature = weights @ design.power(2)
    used = np.flatnonzero(curvature)
    narrow = design[:, used]
    scale = 1 / np.sqrt(1 + 0.15 * curvature[used])  # Cuts the steps several times over.

    def loss(scaled: Array) -> tuple[float, Array]:
        found = scaled * scale
        logits = narrow @ found + offset
        value = weights @ (np.logaddexp(0, logits) - answers * logits) + found @ found / 2
        return value, (weights * (special.expit(logits) - answers) @ narrow + found) * scale

    with threadpool_limits(1):
        options = {"ftol": 1e-8, "maxcor": 5}
        best = optimize.minimize(loss, 0 * scale, jac=True, method="L-BFGS-B", options=options)
    found = np.zeros(design.shape[1])
    found[used] = best.x * scale
    return found


def _steps(weights: NDArray[np.floating]) -> NDArray[np.int16]:
    return np.rint(weights / STEP).astype(np.int16)

"""Posts with a target and a label, for training a stance model and for judging one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.features.words import words_of
from pollwatch.inputs.header import key
from pollwatch.inputs.table import Table, read_table
from pollwatch.race import Candidate

MAX_TARGETS = 1000
_COLUMNS = {
    "text": ("text", "tweet", "post", "content"),
    "target": ("target", "candidate", "topic"),
    "label": ("label", "stance", "sentiment"),
}
_LABELS = {
    1: "favor favour for support supportive pro positive pos",
    0: "neutral none neither",
    -1: "against oppose opposing con anti negative neg",
}


@dataclass(frozen=True)
class Labelled:
    """`posts` has `text`, `candidate` (an index), `label` (-1, 0 or 1) and `split`."""

    name: str
    candidates: Sequence[Candidate]
    posts: pl.DataFrame
    weight: float = 1.0  # What one of its posts counts for in training.

    def where(self, keep: pl.Expr) -> "Labelled":
        return replace(self, posts=self.posts.filter(keep))

    def for_training(self) -> "Labelled":
        return self.where(pl.col("split").ne_missing("test"))

    def for_testing(self) -> "Labelled":
        """The test split, or everything where there is none."""
        test = self.where(pl.col("split") == "test")
        return test if len(test.posts) else self


def read_labelled(path: Path, known: Sequence[Candidate] = ()) -> Labelled:
    """Read a labelled file. A target who is one of `known` is found by that candidate's aliases."""
    wanted = {key(name) for name in _COLUMNS["text"]}
    table = read_table(path, lambda names: not wanted.isdisjoint(map(key, names)))
    text, target, label = (_column(table, what) for what in _COLUMNS)
    split = table.column("split")
    rows = pl.select(
        text=_unescape(text),
        target=_checked_targets(table, target),
        label=_signs(table, label),
        split=pl.lit(None, pl.String) if split is None else split.str.to_lowercase(),
    ).drop_nulls(list(_COLUMNS))
    if rows.is_empty():
        raise PollwatchError(f"{path}: no row has a text, a target and a label. Fill them in.")
    return cast_targets(str(path), rows, known)


def cast_targets(name: str, rows: pl.DataFrame, known: Sequence[Candidate] = ()) -> Labelled:
    """Make a candidate of each target. The `known` candidates are their rivals too."""
    candidates, index = list(known), {}
    for target in rows["target"].unique().sort():
        found = next((i for i, c in enumerate(candidates) if _is_called(c, target)), None)
        if found is None:
            found = len(candidates)
            candidates.append(Candidate(name=target, aliases=_aliases(target)))
        index[target] = found
    candidate = pl.col("target").replace_strict(index, return_dtype=pl.UInt16)
    return Labelled(name, candidates, rows.with_columns(candidate=candidate).drop("target"))


def _column(table: Table, what: str) -> pl.Series:
    column = table.column(*_COLUMNS[what])
    if column is None:
        raise table.lacks(what, "A labelled file needs text, target and label.")
    return column


def _unescape(text: pl.Series) -> pl.Series:
    return text.str.replace_many({"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"'})


def _checked_targets(table: Table, target: pl.Series) -> pl.Series:
    if target.n_unique() > MAX_TARGETS:
        raise PollwatchError(
            f"{table.name}: {table.headings[target.name]} has over {MAX_TARGETS:,} different "
            "values. It should hold the name of whom each label is about."
        )
    bounds = words_of(target).bounds
    bad = pl.Series(bounds[1:] == bounds[:-1]) | target.str.contains(r"[\x00-\x1f\x7f]|.{201}")
    table.refuse(bad & target.is_not_null(), target.name, "is not a name. Fix or remove the row.")
    return target


def _signs(table: Table, label: pl.Series) -> pl.Series:
    words = {word: sign for sign, spellings in _LABELS.items() for word in spellings.split()}
    number = label.str.replace("−", "-").str.replace(",", ".").cast(pl.Float64, strict=False)
    named = label.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Int8)
    signs = named.fill_null(number.fill_nan(None).sign().cast(pl.Int8))
    cause = "is not a stance. Use favour, against or neutral, or 1, -1 or 0."
    table.refuse(label.is_not_null() & signs.is_null(), label.name, cause)
    if named.is_null().all() and not (number < 0).any():
        cause = "is ambiguous, as no label is negative. Use favour, against and neutral."
        table.refuse(number.is_not_null(), label.name, cause)
    return signs


def _is_called(candidate: Candidate, target: str) -> bool:
    """ "Joe Biden" is the candidate named "Biden", but "Hunter Biden" may be excluded."""
    called = {name.casefold() for name in (candidate.name, *candidate.aliases)}
    spelled = target.casefold()
    by_surname = spelled.split()[-1] == candidate.name.casefold()
    return spelled in called or (by_surname and spelled not in map(str.casefold, candidate.exclude))


def _aliases(target: str) -> tuple[str, ...]:
    """The target as written, and for a person's name the first and last names alone."""
    words = target.split()
    is_person = (
        len(words) <= 3 and all(word[0].isupper() for word in words) and target[-1].islower()
    )
    ends = [word for word in (words[0], words[-1]) if is_person and word[:3].isalpha()]
    return tuple(dict.fromkeys([target.lstrip("#@") or target, *ends]))

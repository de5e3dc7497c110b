"""What each row says about its poll: who ran it, on whom, and where."""

import polars as pl

from pollwatch.inputs.polls.columns import DATED, Columns
from pollwatch.inputs.values import to_numbers

_POPULATIONS = {
    "lv": r"\blv\b|likely",
    "rv": r"\brv\b|registered",
    "a": r"^a\b|\(a\)|\d a$|adult|^all$",
    "v": r"^v\b|\(v\)|voter",
}
_NEUTRAL = ["false", "no", "n", "0", "0.0", "nonpartisan", "non-partisan", "faux", "falsch"]
_MAX_DETAIL = 100


def read_facts(columns: Columns) -> pl.DataFrame:
    """The fields of `Question` other than its dates, answers and details, and `poll_id`."""
    sample = columns.text("sample_size")
    population = pl.lit(columns.text("population").fill_null(sample).str.to_lowercase())
    internal = pl.when(_is_set(columns.text("internal"))).then(pl.lit("internal"))
    partisan = columns.text("partisan")
    facts = pl.select(
        pollster=_name(columns.text("pollster")),
        sponsor=_name(columns.text("sponsor")),
        sample_size=_sample_size(sample),
        population=pl.coalesce(
            pl.when(population.str.contains(pattern)).then(pl.lit(code))
            for code, pattern in _POPULATIONS.items()
        ),
        region=_name(columns.text("region")),
        grade=_grade(columns.text("grade")),
        partisan=pl.when(_is_set(partisan)).then(partisan).otherwise(internal),
        head_to_head=columns.text("notes").str.contains(r"(?i)^head.to.head").fill_null(False),
        subject=_name(columns.text("subject")),
        id=columns.text("question_id"),
        poll_id=columns.text("poll_id"),
    )
    return facts.with_columns(pl.col(pl.String).fill_null(""))


def read_details(columns: Columns) -> pl.DataFrame:
    """The columns that `where` may name: all but dates, shares and web addresses."""
    skipped = {columns.keys.get(column) for column in (*DATED, "share", "full_name")}
    return columns.table.cells.select(
        pl.col(column.name).fill_null("").str.slice(0, _MAX_DETAIL)
        for column in columns.table.cells
        if column.name not in skipped and "url" not in column.name
    )


def _name(cells: pl.Series) -> pl.Series:
    """On one line, without footnote marks."""
    text = cells.str.replace_all(r"\[\w+\]", "").str.replace_all(r"[\s\p{Cc}]+", " ")
    return text.str.strip_chars().str.slice(0, 200)


def _is_set(cells: pl.Series) -> pl.Series:
    return (~cells.str.to_lowercase().is_in(_NEUTRAL)).fill_null(False)


def _sample_size(cells: pl.Series) -> pl.Expr:
    """The number in a cell such as "1,500 LV" or "~800"."""
    sizes = to_numbers(cells.str.extract(r"(-?\d(?:[\d.,'’\s]*\d)?(?:[eE]\+?\d+)?)"), whole=True)
    return pl.when(sizes.is_between(1, 1e9)).then(sizes).round().cast(pl.Int64)


def _grade(cells: pl.Series) -> pl.Series:
    letters = (
        cells.str.to_uppercase().str.replace("[−–]", "-").str.extract(r"^([A-F](?:[+-]|/[A-F])?)$")
    )
    return to_numbers(cells).cast(pl.String).fill_null(letters)

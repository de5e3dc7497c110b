"""Every poll with its weight or the reason it was left out, and house effects."""

from typing import Any

import polars as pl

from pollwatch.store.polls import read_house_effects
from pollwatch.web.page import Page
from pollwatch.web.views.sheets import pick_sheet

_BY_CANDIDATE = ("candidate", "share", "weight", "left_out")


def polls(page: Page) -> dict[str, Any]:
    data, table = page.data, page.data.polls
    if page.range != "all":  # "All" also holds the polls from before and after the average.
        table = table.filter(pl.col("time").is_between(*page.period, closed="left"))
    questions = (
        table.group_by("question")
        .agg(
            pl.exclude(_BY_CANDIDATE).first(),
            pl.col("weight").max(),
            used=pl.col("left_out").is_null().any(),
            reason=pl.col("left_out").drop_nulls().first(),
            answers=pl.struct("candidate", "share", "left_out"),
        )
        .sort("end_date", "question", descending=True)
    )
    sheet = pick_sheet(page, range(questions.height))
    rows = questions.slice(sheet.first, len(sheet.rows)).to_dicts()
    for row in rows:
        row["answers"] = {answer["candidate"]: answer for answer in row["answers"]}
    polled = set(table["candidate"].unique())
    return {
        "title": "Polls",
        "names": [name for name in data.standings if name in polled],
        "sheet": sheet,
        "questions": rows,
        "used": questions["used"].sum(),
        "reasons": questions.filter(used=False)["reason"].sort().value_counts(sort=True).rows(),
        "houses": _house_effects(page),
    }


def _house_effects(page: Page) -> list[tuple[str, int, dict[str, Any]]]:
    """Each pollster, its number of polls and its effects by candidate, the busiest first."""
    effects = read_house_effects(page.data.db)
    pollsters = (
        effects.group_by("pollster")
        .agg(pl.col("polls").max(), pl.struct("candidate", "effect", "sd").alias("effects"))
        .sort("polls", "pollster", descending=[True, False])
    )
    return [
        (pollster, count, {effect["candidate"]: effect for effect in found})
        for pollster, count, found in pollsters.iter_rows()
    ]

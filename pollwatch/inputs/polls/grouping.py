"""Gathering the rows of a long file into questions."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from pollwatch.features.questions import ROUND_COLUMNS, Answer, plain
from pollwatch.inputs.header import key
from pollwatch.inputs.polls.columns import Columns

# Beside the facts of the poll, these tell one question from another.
_QUESTION_COLUMNS = {
    "question", "matchup", "race", "raceid", "office", "officetype", "stage", "cycle", "subgroup",
    "scenario", "cenario", "hypothese", *ROUND_COLUMNS,
}  # fmt: skip


def group_rows(
    columns: Columns,
    facts: pl.DataFrame,
    answers: list[tuple[Answer, ...]],
    usable: pl.Series,
    filtered: Iterable[str],
) -> list[list[int]]:
    """The usable rows of each question. Rows that a `filtered` column tells apart stay apart."""
    if not columns.is_long:
        return [[row] for row in usable.arg_true()]
    cells = columns.table.cells
    named = (_QUESTION_COLUMNS | set(map(key, filtered))) & set(cells.columns)
    telling = [
        *facts.drop("published", "head_to_head", "grade"),
        *(cells[name].alias(f"file {name}") for name in sorted(named)),
    ]
    keys = pl.DataFrame([_plain(column) for column in telling])
    grouped = keys.with_row_index().filter(usable).group_by(keys.columns, maintain_order=True)
    numbered = "question_id" in columns.keys
    return [
        question
        for rows in grouped.agg("index")["index"].to_list()
        for question in _split({row: answers[row][0] for row in rows}, numbered)
    ]


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    return column.replace({cell: plain(cell) for cell in column.drop_nulls().unique()})


def _split(answers: dict[int, Answer], numbered: bool) -> list[list[int]]:
    """An answer that comes again belongs to another question of the same poll."""
    if numbered:  # Then a row that comes twice is only a repeat.
        answers = {row: answer for answer, row in {a: r for r, a in answers.items()}.items()}
    names = {row: answer.label for row, answer in answers.items()}
    # The same answers each time may come in any order; different ones come question by question.
    alike = len(set(Counter(names.values()).values())) == 1
    questions, latest, number = defaultdict(list), dict[tuple[str, str], int](), 0
    for row, name in names.items():
        number = latest[name] = max(latest.get(name, -1) + 1, 0 if alike else number)
        questions[number].append(row)
    return list(questions.values())

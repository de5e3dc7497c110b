"""Reading a poll file into questions, setting aside the rows that cannot be right."""

import hashlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.features.questions import Answer, Question
from pollwatch.inputs.polls.approval import subjects_of, under_subject
from pollwatch.inputs.polls.columns import Columns, is_header
from pollwatch.inputs.polls.dates import read_dates
from pollwatch.inputs.polls.download import download, shown
from pollwatch.inputs.polls.facts import read_details, read_facts
from pollwatch.inputs.polls.faults import Faults
from pollwatch.inputs.polls.grouping import group_rows
from pollwatch.inputs.polls.shares import MAX_TOTAL, long_answers, wide_answers
from pollwatch.inputs.table import Table, read_table
from pollwatch.race import Race
from pollwatch.race.polls import PollSettings, is_url


@dataclass(frozen=True)
class PollFile:
    name: str
    questions: list[Question]
    rows_set_aside: int
    faults: list[str]
    notes: list[str]  # What the average must do without.


def read_poll_file(place: str | Path, race: Race | None, today: date) -> PollFile:
    """Read a file or a web address. With a race, it must name one of the candidates."""
    settings = race.polls if race else PollSettings()
    table, source = _open(str(place), settings)
    columns, faults = Columns(table, settings.columns), Faults(table)
    dates = read_dates(columns, settings.date_order, today, faults)
    answers = (long_answers if columns.is_long else wide_answers)(columns, race, faults)
    facts, details = dates.hstack(read_facts(columns)), read_details(columns)
    answered = pl.Series([bool(row) for row in answers])
    groups = group_rows(columns, facts, answers, faults.sound() & answered, settings.where)
    groups = _check_totals(groups, answers, faults)
    if not groups:
        cause = next(iter(faults.messages()), f"{table.name}: no row has a share.")
        raise PollwatchError(f"{cause} No row of the file can be used; fix it and import it again.")
    firsts = facts[[rows[0] for rows in groups]].with_columns(
        id=pl.concat_str("poll_id", "id", separator="/").replace("/", "")
    )
    questions = [
        Question(
            **fields,
            answers=tuple(answer for row in rows for answer in answers[row]),
            details=values,
            imported=today,
            source=source,
        )
        for rows, fields, values in zip(
            groups, firsts.drop("poll_id").to_dicts(), _values(details, groups), strict=True
        )
    ]
    assumed = "" if "subject" in columns.keys else "".join(subjects_of(columns, race))
    questions = [under_subject(question, assumed, race) for question in questions]
    return PollFile(table.name, questions, len(faults), faults.messages(), columns.notes())


def _open(place: str, settings: PollSettings) -> tuple[Table, str]:
    """The table, and a digest of where it came from."""
    remote = is_url(place)
    table = read_table(
        download(place) if remote else Path(place),
        lambda keys: is_header(keys, settings.columns),
        shown(place) if remote else place,
    )
    origin = place if remote else Path(place).resolve().as_uri()
    return table, hashlib.sha256(origin.encode(errors="replace")).hexdigest()[:12]


def _check_totals(
    groups: list[list[int]], answers: list[tuple[Answer, ...]], faults: Faults
) -> list[list[int]]:
    """Set aside the questions whose shares add up unlike the rest of the file's."""
    totals = [sum(answer.share for row in rows for answer in answers[row]) for rows in groups]
    usual = median(totals or [0])
    # Where voters pick several names, every question passes 100.
    over = [total > MAX_TOTAL + 10 and usual <= MAX_TOTAL for total in totals]
    under = [0 < total <= 1.1 and total % 0.5 > 0 and usual > 20 for total in totals]
    for bad, cause in (
        (over, "add up to far over 100"),
        (under, "are fractions among percentages"),
    ):
        if rows := [row for group, flag in zip(groups, bad, strict=True) if flag for row in group]:
            faults.add(pl.int_range(len(answers), eager=True).is_in(rows), f"the shares {cause}")
    return [rows for rows, *bad in zip(groups, over, under, strict=True) if not any(bad)]


def _values(details: pl.DataFrame, groups: list[list[int]]) -> list[dict[str, str]]:
    """Each question's values in each column, a line each."""
    if all(len(rows) == 1 for rows in groups):
        return details[[rows[0] for rows in groups]].to_dicts()
    numbers = pl.Series([number for number, rows in enumerate(groups) for _ in rows])
    grouped = details[[row for rows in groups for row in rows]].group_by(
        numbers.alias("question number"), maintain_order=True
    )
    return grouped.agg(pl.all().unique().sort().str.join("\n")).select(details.columns).to_dicts()

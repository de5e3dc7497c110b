"""Each row's answers, with shares in percent."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.features.ballot import Ballot, Label
from pollwatch.features.questions import Answer, plain
from pollwatch.inputs.header import key, listed
from pollwatch.inputs.polls.approval import is_approval, names_a_candidate, subjects_of
from pollwatch.inputs.polls.columns import NAMES, Columns
from pollwatch.inputs.polls.faults import Faults
from pollwatch.inputs.values import is_blank, to_numbers
from pollwatch.race import Race

MAX_TOTAL = 110  # Rounding takes a question's shares a little past 100.
_NOT_A_SHARE = "{} is not a share from 0 to 100"
_NOT_ASKED = r"(?i)^(\*+|x|tba|tbd|missing|not asked|not polled|not included)$"
_OTHER_FIGURES = re.compile(
    r"(.* )?(id|wt|weight|moe|error|margin|spread|lead|net|precision|participation|turnout|score"
    r"|cycle|year|month|week|wave|days|round|number|rank|index|total|cell|landline|online|text"
    r"|mail|tracking|unnamed)( .*)?|numdays|pollscore|adjpoll .*|\d*"
)
_DECORATION = re.compile(
    r"^(?:rawpoll|pct|share|vote)[_ .]|[_ .](?:pct|share)$|\(.*\)|\[.*\]|%"
    r"|(?<=\s)(?P<surname>\S+)\s+(?:democrat(?:ic)?|republican|independent|libertarian|green)$",
    re.I,
)


def long_answers(columns: Columns, race: Race | None, faults: Faults) -> list[tuple[Answer, ...]]:
    """The one answer in each row, or none where its share is blank."""
    cells, names = columns.text("share"), columns.text("answer")
    full_names = columns.text("full_name").fill_null("")
    if race:
        offered = pl.DataFrame({"name": names, "full": full_names}).drop_nulls()
        labels = offered.unique().rows()
        if any(map(is_approval, labels)):
            labels += [(subject, "") for subject in subjects_of(columns, race)]
        if not names_a_candidate(race, labels):
            raise _no_candidates(columns, race, offered["name"].unique(maintain_order=True))
    shares = _percent([cells], [cells], race)[0]
    faults.add(_is_bad(cells, shares), _NOT_A_SHARE, columns.keys["share"])
    faults.add(names.is_null() & shares.is_not_null(), "{} is blank", columns.keys["answer"])
    rows = zip(names.to_list(), full_names.to_list(), shares.to_list(), strict=True)
    return [(Answer(*row),) if row[2] is not None else () for row in rows]


def wide_answers(columns: Columns, race: Race | None, faults: Faults) -> list[tuple[Answer, ...]]:
    """The answers in each row: the race's candidates, and whoever else could share its 100%."""
    table = columns.table
    parts = {*columns.keys.values(), *(name for names in NAMES.values() for name in names)}
    labels = {
        name: (heading, _DECORATION.sub(r"\g<surname>", heading).strip())
        for name, heading in table.headings.items()
    }
    ours = _candidate_columns(columns, labels, race)
    others = [
        name
        for name, (heading, _) in labels.items()
        if name not in {*parts, *ours} and not _OTHER_FIGURES.fullmatch(plain(heading))
    ]
    cells = {name: _cells(table.cells[name]) for name in (*ours, *others)}
    scale_by = [cells[name] for name in ours or others]
    shares = dict(zip(cells, _percent(list(cells.values()), scale_by, race), strict=True))
    for name in ours:
        faults.add(_is_bad(cells[name], shares[name]), _NOT_A_SHARE, name)
        if (united := _sum_of_parts(table.headings[name], shares)) is not None:
            shares[name] = shares[name].fill_null(united)
    kept = {name: shares[name] for name in ours} | _fitting(shares, cells, ours, others)
    answers = [
        [None if share is None else Answer(*labels[name], share) for share in column.to_list()]
        for name, column in kept.items()
    ]
    rows = [tuple(filter(None, row)) for row in zip(*answers, strict=True)]
    return rows or [()] * table.cells.height


def _candidate_columns(columns: Columns, labels: dict[str, Label], race: Race | None) -> list[str]:
    if not race:
        return []
    ballot = Ballot(race.candidates)
    names = [name for name in labels if name not in columns.keys.values()]
    found = ballot.positions([Answer(*labels[name], 0) for name in names])
    ours = [names[at] for at in found.values()]
    approval = [name for name in names if is_approval(labels[name])][:1]
    subjects = subjects_of(columns, race) if approval else []
    if names_a_candidate(race, ((subject, "") for subject in subjects)):
        ours += approval
    if not ours:
        if "answer" in columns.keys:
            raise columns.table.lacks("share", columns.advice("share"))
        if "share" in columns.keys:
            raise columns.table.lacks("answer", columns.advice("answer"))
        raise _no_candidates(columns, race, [*subjects, *(labels[name][0] for name in names)])
    return list(dict.fromkeys(ours))


def _no_candidates(columns: Columns, race: Race, offered: Iterable[str]) -> PollwatchError:
    wanted = [name for candidate in race.candidates for name in candidate.poll_names]
    return PollwatchError(
        f"{columns.table.name}: no column or answer is named {listed(wanted)}; it has "
        f"{listed(list(offered)) or 'only facts about the polls'}. "
        "Set each candidate's poll_names in race.toml."
    )


def _cells(column: pl.Series) -> pl.Series:
    # Several -1s in a column are the spreadsheet's code for "not on the ballot".
    coded = column.str.contains(r"^-1([.,]0+)?%?$").fill_null(False)
    return column.set(is_blank(column) | (coded & (coded.sum() > 2)), None)


def _percent(
    columns: Sequence[pl.Series], scale_by: Sequence[pl.Series], race: Race | None
) -> list[pl.Series]:
    """Cells as percentages. They are fractions if nearly all of those in `scale_by` are under 1."""
    if not columns:
        return []
    cells = pl.concat(columns)
    distinct = cells.drop_nulls().unique()
    # "<1" is half a point, and footnote marks are dropped.
    cleaned = distinct.str.replace(r"^<\s*1\s*%?$", "0.5%").str.replace(r"\s*(\[\w+\]|\*+)$", "")
    numbers = to_numbers(cleaned)
    bare = numbers.set(cleaned.str.contains("%", literal=True), None)
    unit = race.polls.unit if race else None
    if unit is None:
        sizes = [
            column.replace_strict(distinct, bare, default=None).drop_nulls() for column in scale_by
        ]
        unit = "fraction" if _are_fractions(sizes, every=race is not None) else "percent"
    if unit == "fraction":
        numbers = (bare * 100).fill_null(numbers)
    return [c.replace_strict(distinct, numbers.round(4), default=None) for c in columns]


def _are_fractions(columns: Sequence[pl.Series], every: bool) -> bool:
    """With no race to say which columns are shares, most of them decide."""
    sizes = [column.filter(column > 0) for column in columns if (column > 0).any()]
    small = [(size < 1).sum() >= 0.75 * len(size) for size in sizes]
    return bool(small) and (all(small) if every else sum(small) > len(small) / 2)


def _is_bad(cells: pl.Series, shares: pl.Series) -> pl.Series:
    given = cells.is_not_null() & ~cells.str.contains(_NOT_ASKED)
    return given & ~shares.is_between(0, 100).fill_null(False)


def _sum_of_parts(heading: str, shares: dict[str, pl.Series]) -> pl.Series | None:
    """Some pollsters report the two parties of "CDU+CSU" apart."""
    parts = [shares.get(key(part)) for part in re.split(r"[+/]", heading)]
    if len(parts) == 2 and parts[0] is not None and parts[1] is not None:
        return parts[0] + parts[1]
    return None


def _fitting(
    shares: dict[str, pl.Series], cells: dict[str, pl.Series], ours: list[str], others: list[str]
) -> dict[str, pl.Series]:
    """The other columns that hold numbers, and that leave most rows adding up to 100 or less."""
    total = sum((shares[name].fill_null(0).to_numpy() for name in ours), np.zeros(1))
    fitting = {}
    for name in others:
        column = shares[name].set(~shares[name].is_between(0, 100).fill_null(False), None)
        given, values = column.is_not_null().to_numpy(), column.fill_null(0).to_numpy()
        if (given & (total + values <= MAX_TOTAL)).sum() > 0.8 * cells[name].count():
            total, fitting[name] = total + values, column
    return fitting

"""Recognising a poll file's columns by name."""

import re
from collections.abc import Mapping

import polars as pl

from pollwatch.inputs.header import key
from pollwatch.inputs.table import Table
from pollwatch.inputs.values import is_blank
from pollwatch.race.polls import Column

_NAMES: dict[Column, str] = {
    "pollster": "pollster pollstername pollingfirm pollingfirmclient pollingcompany pollingagency "
    "pollingorganisation pollingorganization pollinghouse pollsource surveyhouse firm house "
    "institute institut instituto istituto nominstitut sondeur encuestadora "
    "organisation organization company agency displayname poll source",
    "sponsor": "sponsors sponsor commissioners commissioner client",
    "start_date": "startdate fieldworkstart fieldstart fieldworkstartdate fieldstartdate "
    "pollstartdate pollstart datestart datefrom fromdate begindate firstday start begin from "
    "debut debutenquete datedebut inicio datainicio",
    "end_date": "enddate fieldworkend fieldend fieldworkenddate fieldenddate pollenddate pollend "
    "dateend dateto todate lastdateofpolling lastday end to fin finenquete datefin fim datafim",
    "dates": "dates daterange fieldwork fieldworkdates fieldworkdate fieldworkperiod fielddates "
    "fielddate datesconducted dateconducted datesadministered datesofpolling polldates polldate "
    "surveydates surveydate pollingperiod middate date datum fecha data day",
    "published": "published publisheddate publishedat datepublished publishdate publicationdate "
    "publication pubdate released releasedate createdat createddate entrydatetimeet entrydate",
    "sample_size": "samplesize sample numberofobservations observations respondents interviews "
    "size echantillon amostra muestra campione befragte n",
    "population": "population votertype sampletype samplesubpopulation populationfull pop",
    "region": "state region province district constituency scope area geography location",
    "grade": "ftegrade grade pollstergrade numericgrade 538grade pollsterrating rating",
    "partisan": "affiliation partisanaffiliation partisan",
    "internal": "internal",
    "notes": "notes note",
    "poll_id": "pollid pollslug",
    "question_id": "questionid",
    "subject": "politician president subject leader",
    "answer": "answer candidate candidat candidato choice response option candidatename name party",
    "full_name": "candidatename fullname",
    "share": "pct percent percentage share voteshare support value result estimate vote "
    "intentions percentual",
}
NAMES = {column: names.split() for column, names in _NAMES.items()}
DATED: tuple[Column, ...] = ("start_date", "end_date", "dates", "published")
_ASIDE = re.compile(r"\s*(\[\w+\]|\(.*\))$")


def is_header(keys: list[str], mapping: Mapping[Column, str]) -> bool:
    """Whether a row names a date, and is more than a "Date: 1 May" line above the table."""
    dated = {name for column in DATED for name in (*NAMES[column], key(mapping.get(column, "")))}
    worded = [name for name in keys if name and not name[0].isdigit()]
    return len(worded) > 1 and not dated.isdisjoint(worded)


class Columns:
    """A table, and which of its columns plays each part."""

    def __init__(self, table: Table, mapping: Mapping[Column, str]) -> None:
        self.table = table
        self.keys: dict[Column, str] = {}
        # One mapping serves all of a race's files, so a file need not have every mapped column.
        self._unmet = [name for name in mapping.values() if key(name) not in table.headings]
        # "Sample size[b]" and "Sample (n)" are known without what follows them.
        known = {key(_ASIDE.sub("", text)): name for name, text in reversed(table.headings.items())}
        known |= {name: name for name in table.headings}
        known.pop("", None)
        for column, names in NAMES.items():
            taken = {key(name) for other, name in mapping.items() if other != column}
            wanted = [key(mapping.get(column, "")), *(n for n in names if n not in taken)]
            if found := next((known[name] for name in wanted if name in known), None):
                self.keys[column] = found
        if not self.keys.keys() & set(DATED):
            raise table.lacks("date", self.advice("end_date"))

    @property
    def is_long(self) -> bool:
        """Whether each row is one answer, and not a whole question."""
        return "answer" in self.keys and "share" in self.keys

    def text(self, column: Column) -> pl.Series:
        """A column's cells: null where they hold no value, or the file has no such column."""
        if column not in self.keys:
            return pl.repeat(None, self.table.cells.height, dtype=pl.String, eager=True)
        cells = self.table.cells[self.keys[column]]
        return cells.set(is_blank(cells), None).str.normalize("NFKC")

    def heading(self, column: Column) -> str:
        return self.table.headings[self.keys[column]]

    def notes(self) -> list[str]:
        """What the user should know about columns that were not found."""
        notes = [
            f'no column is named "{name}", as [polls.columns] expects.' for name in self._unmet
        ]
        if "pollster" not in self.keys:
            notes.append(f"no pollster column, so no house effects. {self.advice('pollster')}")
        return [f"{self.table.name}: {note}" for note in notes]

    def advice(self, column: Column) -> str:
        if self._unmet:
            return f'[polls.columns] in race.toml names "{self._unmet[0]}"; correct that.'
        return f'Name it in race.toml: [polls.columns] {column} = "its heading".'

"""A question of a poll, and the plain forms of its names."""

import re
import unicodedata
from datetime import date
from functools import lru_cache

import msgspec

YES = frozenset({"yes", "approve", "approval", "favorable", "favourable", "fav"})
NO = frozenset({"no", "disapprove", "disapproval", "unfavorable", "unfavourable", "unfav"})
_NOBODY = re.compile(
    r"(all )?others?|other .*|some(one|body) else|undecided.*|unsure|not sure|dk"
    r"|(don t|dont|do not) know|no opinion|no answer|none.*|neither|refused|not voting"
    r"|(would not|wouldn t|won t|will not) vote|alternate answers|autres?|sonstige|otros"
    r"|outros|altri|indecis[oi]?s?|brancos?( .*)?|nulos?|blancs?( .*)?|abstention"
    r"|nao sabe.*|ns n[cr]"
)
ROUND_COLUMNS = ("round", "tour", "turno")
_RUNOFF = re.compile(r"\b(2\D*|second|deuxieme|segundo|run ?off)\b")
_LETTERS = "A+ A A- B+ B B- C+ C C- D+ D D- F".split()  # noqa: SIM905
_GRADES = {letter: float(rank) for rank, letter in enumerate(_LETTERS)}
_GRADES |= {"A/B": 2.5, "B/C": 5.5, "C/D": 8.5}


class Answer(msgspec.Struct, frozen=True, array_like=True, order=True, gc=False):
    name: str
    full_name: str
    share: float

    @property
    def label(self) -> tuple[str, str]:
        return self.name, self.full_name


class Question(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One question that one pollster put to one sample, with all of its answers."""

    pollster: str  # Empty where the file names none.
    start: date
    end: date
    answers: tuple[Answer, ...]
    published: date | None = None
    imported: date | None = None  # When it first reached the store.
    sponsor: str = ""
    sample_size: int | None = None
    population: str = ""  # "lv", "rv", "v" or "a".
    region: str = ""
    grade: str = ""  # A letter such as "B+" or "A/B", or stars from 0.5 to 3.
    partisan: str = ""  # The side that it was made for, or "internal".
    head_to_head: bool = False
    subject: str = ""  # Whom an approval question is about.
    id: str = ""
    source: str = ""  # A digest of the file's path or address, which may hold a secret.
    details: dict[str, str] = {}  # The values in each column, a line each, for `where`.

    @property
    def middle(self) -> date:
        return self.start + (self.end - self.start) / 2

    @property
    def is_runoff(self) -> bool:
        rounds = (plain(self.details[name]) for name in ROUND_COLUMNS if name in self.details)
        second = any(map(_RUNOFF.search, rounds))
        return second and sum(is_contender(answer.name) for answer in self.answers) == 2

    @property
    def series(self) -> tuple[str, str, str]:
        """What the polls of one tracker share. With no pollster, only equal figures go together."""
        pollster = plain(self.pollster) or f" {self.sample_size} {self.answers}"
        return pollster, plain(self.subject), plain(self.sponsor)

    @property
    def poll(self) -> tuple[date, date, tuple[str, str, str]]:
        """What the questions of one poll share."""
        return self.end, self.start, self.series


@lru_cache(maxsize=1 << 14)
def plain(name: str) -> str:
    """A name in lower-case words, without accents or punctuation."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", "".join(letters).casefold()))


def grade_rank(grade: str) -> float | None:
    """0 for A+ or three stars, 1 for A, 2 for A-, and so on down."""
    if grade[:1].isdigit():
        return (3 - float(grade)) * 4 if float(grade) <= 3 else None
    return _GRADES.get(grade)


@lru_cache(maxsize=1 << 14)
def is_contender(name: str) -> bool:
    """Whether an answer is someone, unlike "Undecided" or "Yes"."""
    return not (_NOBODY.fullmatch(plain(name)) or plain(name) in YES | NO)

"""Splitting fieldwork written as a range, such as "May 29-Jun 4, 2019", into two dates."""

import re

_DASH = r"\s*(?:-|–|—|−|\bto\b|\ba[ul]?\b|\bbis\b|\bthrough\b|&|\band\b)\s*"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_MONTH = r"[^\W\d]{3,}\.?"
_ISO = r"\d{4}-\d\d?-\d\d?"
_NUMERIC = r"\d{1,4}[/.]\d\d?[/.]\d{1,4}"
_PAIR = r"\d\d?[/.]\d\d?"
_ENDS = r",? (?:de )?(?P<year>\d{4})"
# A reader of single dates would take the second day of "Oct 24-26" or "9/17-20" for the year.
_YEARLESS = re.compile(
    rf"(?:{_MONTH} |\d\d?/){_DAY}{_DASH}(?:{_MONTH} |\d\d?/)?{_DAY}"
    rf"|(?:{_DAY}(?: {_MONTH})?{_DASH})?{_DAY} {_MONTH}|{_MONTH} {_DAY}",
    re.IGNORECASE,
)

# Each pattern, with how to write its first and last day.
_RANGES = [
    (re.compile(pattern, re.IGNORECASE), first, last)
    for pattern, first, last in (
        (rf"(?P<a>{_ISO})(?:{_DASH}|/)(?P<b>{_ISO})", "{a}", "{b}"),
        (rf"(?P<a>{_NUMERIC}){_DASH}(?P<b>{_NUMERIC})", "{a}", "{b}"),
        (rf"(?P<a>{_PAIR})\.?{_DASH}(?P<b>{_PAIR}(?P<y>[/.]\d{{2,4}}))", "{a}{y}", "{b}"),
        (rf"(?P<a>\d\d?)\.{_DASH}(?P<b>\d\d?)(?P<my>\.\d\d?\.\d{{2,4}})", "{a}{my}", "{b}{my}"),
        (r"(?P<m>\d\d?)/(?P<a>\d\d?)[-–](?P<b>\d\d?)/(?P<y>\d{2,4})", "{m}/{a}/{y}", "{m}/{b}/{y}"),
        (
            rf"(?P<m>{_MONTH}) ?(?P<a>{_DAY}){_DASH}(?P<b>{_DAY}){_ENDS}",
            "{m} {a} {year}",
            "{m} {b} {year}",
        ),
        (
            rf"(?P<a>{_DAY}){_DASH}(?P<b>{_DAY}) (?:de )?(?P<m>{_MONTH}){_ENDS}",
            "{a} {m} {year}",
            "{b} {m} {year}",
        ),
        (
            rf"(?P<a>{_MONTH} ?{_DAY}|{_DAY} (?:de )?{_MONTH}){_DASH}(?P<b>[\w. ]+?){_ENDS}",
            "{a} {year}",
            "{b} {year}",
        ),
        (rf"(?P<a>[\w., ]+ \d{{4}}){_DASH}(?P<b>[\w., ]+ \d{{4}})", "{a}", "{b}"),
    )
]  # fmt: skip


def split_range(cell: str) -> tuple[str, str, bool]:
    """The first day, the last, and whether they share one written year. A date is both."""
    text = _bare(cell)
    for pattern, first, last in _RANGES:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            return first.format(**parts), last.format(**parts), bool({"y", "year"} & parts.keys())
    return text, text, False


def lacks_year(cell: str) -> bool:
    text = _bare(cell)
    return bool(_YEARLESS.fullmatch(text)) and split_range(text) == (text, text, False)


def _bare(cell: str) -> str:
    """On one line, without footnote marks or a leading "from"."""
    return " ".join(re.sub(r"(?i)\[\w+\]|^(?:from|du|del?|dal|vom) ", "", cell[:100]).split())

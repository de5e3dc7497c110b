"""Search queries made from a candidate's aliases, in which an alias is only ever text."""

import re

from pollwatch.race import Candidate

_PLAIN_WORD = re.compile(r"(?!(OR|AND|NOT)$)[#@]?\w+")


def any_alias(candidate: Candidate) -> str:
    """Such as `jagmeet OR "jagmeet singh"`."""
    return " OR ".join(dict.fromkeys(map(term, candidate.aliases)))


def term(text: str) -> str:
    """A word as it is, and anything else quoted so that it is no operator and no option."""
    if _PLAIN_WORD.fullmatch(text):
        return text
    # Search engines differ in how a quote is escaped, and all of them ignore punctuation.
    words = text.replace('"', " ").replace("\\", " ").split()
    return f'"{" ".join(words)}"'

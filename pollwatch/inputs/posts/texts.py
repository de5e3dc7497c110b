"""A post's whole text, as its author wrote it."""

import html
import re
from collections.abc import Callable

import polars as pl

from pollwatch.inputs.posts.fields import Roles, first

# Twitter escapes these three and nothing else. Some scrapers undo that and some do not.
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ESCAPE = re.compile(rb"""\\(?:x[0-9a-f]{2}|[nrt'"\\])""")


def texts(roles: Roles) -> pl.Series:
    """Null where a record has no text field. A post with only a picture has an empty text."""
    text = first(roles, "text", ["", "None", "NA"] if len(roles["text"]) > 1 else [])
    assert text is not None
    for column in roles["text"] if text.has_nulls() else ():
        text = text.fill_null(column)
    if (original := first(roles, "original_text")) is not None:
        # A retweet's own text is cut at 140 characters.
        text = (text.str.extract(r"^(RT @\w+: )").fill_null("") + original).fill_null(text)
    if (author := first(roles, "original_author")) is not None:
        text = text.zip_with(
            text.str.starts_with("RT @") | author.is_null(), "RT @" + author + ": " + text
        )
    if "submission" in roles and (title := first(roles, "title")) is not None:
        text = (title + "\n" + text.fill_null("")).str.strip_chars_end().fill_null(text)
    if "twarc" in roles:
        text = text.str.replace_many({r"\n": "\n", r"\r": ""})
    maybe_bytes = text.str.starts_with("b")
    text = _rewrite(text, _narrowed(text, maybe_bytes, r"""^b(?:'.*'|".*")$"""), _from_python_bytes)
    marked_up = text.str.starts_with("<p>")
    for column in roles.get("warning", ()):  # Only Mastodon has these, and all its text is HTML.
        marked_up |= column.is_not_null() & text.is_not_null()
    text = _rewrite(text, marked_up.arg_true(), _from_html)
    escaped = _narrowed(text, text.str.contains("&", literal=True) & ~marked_up, "&(?:amp|lt|gt);")
    text = _rewrite(text, escaped, lambda cells: cells.str.replace_many(_ENTITIES))
    if (warning := first(roles, "warning")) is not None:
        text = (warning + "\n" + text).fill_null(text)
    return text


def _narrowed(text: pl.Series, likely: pl.Series, pattern: str) -> pl.Series:
    """The rows that match a pattern, which is too slow to try on more than the likely ones."""
    rows = likely.arg_true()
    return rows.filter(text.gather(rows).str.contains(pattern))


def _rewrite(
    text: pl.Series, rows: pl.Series, change: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    return text.clone().scatter(rows, change(text.gather(rows))) if len(rows) else text


def _from_html(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace_all(r"<br ?/?>|</(?:p|li|blockquote|h\d)>", "\n")
    cells = cells.str.replace_all(r"</?[a-zA-Z][^<>]*>", "").str.strip_chars()
    return pl.Series([html.unescape(cell) for cell in cells], dtype=pl.String)


def _from_python_bytes(cells: pl.Series) -> pl.Series:
    r"""Many tweepy scripts write `text.encode()` to CSV, which leaves b'caf\xc3\xa9'."""
    plain = (_ESCAPE.sub(_unescaped, cell[2:-1].encode()) for cell in cells)
    return pl.Series([text.decode(errors="replace") for text in plain])


def _unescaped(found: re.Match[bytes]) -> bytes:
    return found[0].decode("unicode_escape").encode("latin-1")

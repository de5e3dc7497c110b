"""A post's id, author, flags and language, from whichever columns a file has."""

import polars as pl

from pollwatch.features.hashing import hash_text

Roles = dict[str, list[pl.Series]]

_NO_VALUE = ["", "None", "none", "null", "NULL", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>"]
_NO_REFERENCE = [*_NO_VALUE, "[]", "{}", "0", "0.0", "-1", "false", "False", "FALSE"]
_LONGEST_BLANK = max(map(len, _NO_REFERENCE))
_YES = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"]
_NO_LANGUAGE = ["und", "zxx", "art", "qam", "qct", "qht", "qme", "qst", "unknown", "undefined"]
_LANGUAGES = {
    "eng": "en", "english": "en", "french": "fr", "spanish": "es", "german": "de", "italian": "it",
    "portuguese": "pt", "russian": "ru", "in": "id", "iw": "he",
}  # fmt: skip
_STATUS_LINK = r"^(?:https?://(?:\w+\.)?(?:twitter|x)\.com)?/[\w/]+/status(?:es)?/(\d+)"
_FLOAT = r"^\d+(?:[.,]\d+)?[eE]\+?\d\d$|^\d{16,}[.,]\d+$|^\d{1,3}(?:[., \u00a0]\d{3}){5,}$"


def first(roles: Roles, role: str, blanks: list[str] = _NO_VALUE) -> pl.Series | None:
    """In each row, the first of a role's columns that has a value."""
    found = None
    for column in roles.get(role, ()):
        short = (column.str.len_bytes() <= _LONGEST_BLANK).any()
        cells = without(column, column.is_in(blanks)) if short else column
        found = cells if found is None else found.fill_null(cells)
        if not found.has_nulls():
            break
    return found


def without(column: pl.Series, unwanted: pl.Series) -> pl.Series:
    if not unwanted.any():
        return column
    return column.zip_with(~unwanted.fill_null(False), pl.Series([None], dtype=column.dtype))


def nulls(height: int) -> pl.Series:
    return pl.Series([None], dtype=pl.String).new_from_index(0, height)


def whole_ids(written: pl.Series) -> pl.Series:
    """Ids as their network writes them, and null where a float has taken some of the digits."""
    if written.cast(pl.UInt64, strict=False).null_count() > written.null_count():
        # An apostrophe, ="..." or a letter in front keeps an id safe from a spreadsheet.
        written = written.str.strip_chars().str.replace(
            r"""^(?:['"x]|="|ID:? ?|id:twitter\.com:)?(\d+)"?$|^(\d{1,15})[.,]0+$""", "$1$2"
        )
        written = without(written, written.str.contains(_FLOAT))
    # A spreadsheet keeps 15 digits. A few real ids end in zeros too, but never most of a file's.
    long = written.str.len_bytes() > 17
    if long.any() and 2 * (long & written.str.ends_with("000")).sum() > max(long.sum(), 2):
        return without(written, written.str.contains(r"^\d{15}0{3,}$"))
    return written


def post_ids(roles: Roles, written: pl.Series) -> pl.Series:
    """Each post's address or id, or the id in its link. Null where there is none."""
    ids = whole_ids(written)
    if (uri := first(roles, "uri")) is not None:
        ids = without(uri, ~uri.str.contains(r"^(?:at|https?)://|^tag:")).fill_null(ids)
    if ids.has_nulls() and (link := first(roles, "link")) is not None:
        ids = ids.fill_null(link.str.extract(_STATUS_LINK))
    return ids


def with_digests(posts: pl.DataFrame, written: pl.Series) -> pl.DataFrame:
    """Give each post with no id one made from its time, author and text."""
    if not posts["id"].has_nulls():
        return posts
    # With no author, what is left of a damaged id is all that tells two retweets apart.
    who = pl.coalesce("author", pl.lit(written), pl.lit(""))
    # Saving a file again changes its line ends and the spaces around its cells.
    text = pl.col("text").str.replace_all("\r", "", literal=True).str.strip_chars()
    content = posts.select(pl.concat_str("time", who, text, separator="\0")).to_series()
    digests = pl.Series(hash_text(content)).cast(pl.String)
    return posts.with_columns(pl.col("id").fill_null("~" + digests))


def authors(roles: Roles, height: int) -> pl.Series:
    written = first(roles, "author_id")
    ids = nulls(height) if written is None else whole_ids(written)
    if ids.has_nulls() and (handles := first(roles, "handle")) is not None:
        if handles.str.starts_with("{").any():  # pandas writes snscrape's user as a Python dict.
            ids = ids.fill_null(handles.str.extract(r"""['"]id['"]: ['"]?(\d+)"""))
        ids = ids.fill_null(handles.str.strip_chars("@ ").str.to_lowercase())
    return ids if written is None else ids.fill_null(written)


def flag(roles: Roles, stated: str, reference: str, found: pl.Series) -> pl.Series:
    """Where `found` holds, a column says yes, or a column names the other post."""
    if (cells := first(roles, stated)) is not None:
        found |= cells.is_in([c for c in cells.unique().drop_nulls() if c.strip().lower() in _YES])
    if (cells := first(roles, reference, _NO_REFERENCE)) is not None:
        found |= cells.is_not_null()
    return found.fill_null(False)


def in_anothers_thread(roles: Roles, ids: pl.Series) -> pl.Series:
    """twint's `reply_to` lists everyone a post names, so only the thread's id tells a reply."""
    threads = first(roles, "conversation", _NO_REFERENCE)
    if threads is None:
        return pl.Series([False]).new_from_index(0, len(ids))
    return ids.cast(pl.UInt64, strict=False) != whole_ids(threads).cast(pl.UInt64, strict=False)


def languages(roles: Roles, height: int) -> pl.Series:
    cells = first(roles, "lang")
    if cells is None:
        return nulls(height)
    spellings = cells.unique().drop_nulls()
    codes = spellings.str.normalize("NFKC").str.to_lowercase().str.extract("([a-z]{2,20})")
    codes = without(codes, codes.is_in(_NO_LANGUAGE)).replace(_LANGUAGES)
    if codes.equals(spellings):
        return cells
    return cells.replace_strict(spellings, codes, default=None, return_dtype=pl.String)

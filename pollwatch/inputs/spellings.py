"""The ways in which people and programs write a date and a time."""

import re
from datetime import date
from functools import lru_cache

import polars as pl
import pyarrow as pa

from pollwatch.inputs.header import key
from pollwatch.times import DAY, HOUR, MINUTE, midnight

# `month_first` and `day_first` are the seconds since 1970 on the writer's own clock. They differ
# only for a date like 01/02/2024, and are null where that reading is no date.
READINGS = pl.Schema(
    {
        "month_first": pl.Int64,
        "day_first": pl.Int64,
        "offset": pl.Int64,  # Seconds ahead of UTC; null where the cell does not say.
        "has_clock": pl.Boolean,
    }
)

# Names that mean different things in different countries (CST, IST, AST) are left out.
_ZONE_HOURS = {
    0: "z utc gmt wet", 1: "cet west bst wat", 2: "cest eet sast", 3: "eest msk eat", 5: "pkt",
    7: "wib", 8: "hkt sgt awst", 9: "jst kst", 10: "aest", 11: "aedt", 12: "nzst", 13: "nzdt",
    -3: "adt brt", -4: "edt", -5: "est cdt", -6: "mdt", -7: "mst pdt", -8: "pst", -10: "hst",
}  # fmt: skip
_ZONES = {name: hours * HOUR for hours, names in _ZONE_HOURS.items() for name in names.split()}
_MONTH_PREFIXES = (
    "jan|ene|gen", "feb|fev", "mar|mrz|maa|mrt", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic",
)  # fmt: skip
_EXCEL_1970 = 25_569

_CLOCK = (
    r"^(?<before>.*?)t?(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9]|60)(?:[.,][0-9]+)?)?(?:\s*(?<half>[ap])\.?m\b\.?)?(?<after>.*)$"
)
_OFFSET = re.compile(r"\s*(?:utc|gmt)?\s*([+-])(\d\d?):?([0-5]\d)?\b")
_WEEKDAY = r"(?:[^\W\d]+\.?,? +)?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_MONTH = r"(?P<month>[^\W\d]{3,})"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(rf"[\W_]*{_WEEKDAY}?{pattern}(?![\d:])(?P<rest>\D*)")
    for pattern in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?{_YEAR}",
        rf"{_DAY}\W*(?:of |de )?{_MONTH}\W*(?:de )?{_YEAR}",
        rf"{_MONTH}\W*{_DAY}\W+(?:[a-z]{{3,4}} +)?{_YEAR}",
        rf"(?P<year>\d{{4}})\W{_MONTH}\W{_DAY}",
    )
]


def readings(column: pl.Series) -> pl.DataFrame:
    """What each cell of a text column may mean, as `READINGS`."""
    if (iso := _all_iso(column)) is not None:
        return iso
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return _from_numbers(numbers)
    text = column.str.slice(0, 100).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    counted = _from_numbers(text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    written = _from_words(text)
    is_number = counted["day_first"].is_not_null()
    return pl.DataFrame([counted[name].zip_with(is_number, written[name]) for name in READINGS])


@lru_cache(maxsize=1024)
def zone_offset(text: str) -> int | None:
    """The seconds ahead of UTC that a text such as "-0500" or "EDT" begins by naming."""
    if match := _OFFSET.match(text.lower()):
        seconds = int(match[2]) * HOUR + int(match[3] or 0) * MINUTE
        return seconds if match[1] == "+" else -seconds
    return _ZONES.get(next(iter(re.findall(r"\w+", text.lower())), ""))


def _all_iso(column: pl.Series) -> pl.DataFrame | None:
    """Arrow reads ISO 8601 fifty times faster than the patterns do, but only a whole column."""
    if (column.str.len_bytes() < len("2019-07-01 13:00")).any():
        return None
    cells = column.to_arrow(compat_level=pl.CompatLevel.oldest())
    for zone in ("UTC", None):
        try:
            for part in (cells[:1], cells):  # Failing is slow, so one cell goes first.
                times = part.cast(pa.timestamp("ns", zone))
        except pa.ArrowInvalid:
            continue
        seconds = pl.Series(times.cast(pa.int64())) // 1_000_000_000
        if zone and not (column.str.ends_with("Z") | column.str.ends_with("+00:00")).all():
            local = column.str.head(16).to_arrow().cast(pa.timestamp("s")).cast(pa.int64())
            offset = pl.Series(local) - seconds // MINUTE * MINUTE
            return _frame(seconds + offset, offset, True)
        return _frame(seconds, 0 if zone else None, True)
    return None


def _frame(seconds: pl.Series, offset: pl.Series | int | None, has_clock: bool) -> pl.DataFrame:
    return pl.DataFrame({"month_first": seconds, "day_first": seconds}).with_columns(
        offset=pl.lit(offset).cast(pl.Int64), has_clock=has_clock
    )


def _from_numbers(numbers: pl.Series) -> pl.DataFrame:
    """Spreadsheet serials, 20190701, and seconds to nanoseconds since 1970, told apart by size."""
    n = pl.col("n")
    serial, digits = n.is_between(10_000, 80_000), n.is_between(19_000_101, 21_001_231)
    compact = pl.when(digits).then(n).cast(pl.Int64).cast(pl.String)
    seconds = pl.coalesce(
        pl.when(serial).then(((n - _EXCEL_1970) * DAY).round()),
        compact.str.to_date("%Y%m%d", strict=False).dt.epoch("s"),
        *(pl.when((n / u).is_between(1e8, 1e10)).then((n / u).floor()) for u in (1, 1e3, 1e6, 1e9)),
    )
    return pl.DataFrame({"n": numbers}).select(
        month_first=seconds.cast(pl.Int64),
        day_first=seconds.cast(pl.Int64),
        offset=pl.when(~serial & ~digits).then(pl.lit(0, pl.Int64)),
        has_clock=~digits & (~serial | (n % 1 != 0)),
    )


def _from_words(text: pl.Series) -> pl.DataFrame:
    """Take the clock out of each cell. Few different dates remain, and Python reads each once."""
    hour, minute, second = (pl.col(n).cast(pl.Int64) for n in ("hour", "minute", "second"))
    hour = (
        pl.when(pl.col("half").is_null())
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (pl.col("half") == "p"))
    )
    text = text.str.replace(r"^(\d{8})t(\d\d)(\d\d)(\d\d)", "$1 $2:$3:$4")
    cells = text.str.extract_groups(_CLOCK).struct.unnest()
    cells = cells.select(
        before=pl.coalesce("before", pl.lit(text), pl.lit("")),
        after=pl.col("after").fill_null(""),
        has_clock=pl.col("hour").is_not_null(),
        clock=pl.when(pl.col("hour").is_null())
        .then(0)
        .when(hour < 24)
        .then(hour * HOUR + minute * MINUTE + second.fill_null(0)),
    )
    dates = pl.DataFrame(
        [(*pair, *_read_date(*pair)) for pair in cells.select("before", "after").unique().rows()],
        schema={"before": pl.String, "after": pl.String} | dict(list(READINGS.items())[:3]),
        orient="row",
    )
    return cells.join(dates, on=["before", "after"], how="left", maintain_order="left").select(
        pl.col("month_first", "day_first") + pl.col("clock"), "offset", "has_clock"
    )


def _read_date(before: str, after: str) -> tuple[int | None, int | None, int | None]:
    offset = zone_offset(after)
    if stated := _OFFSET.match(after):
        after = after[stated.end() :]
    for text in (before, f"{before} {after}"):
        if match := next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None):
            parts = match.groupdict()
            year = int(parts["year"])
            year += 0 if len(parts["year"]) == 4 else 2000 if year < 70 else 1900
            if "first" in parts:
                first, second = int(parts["first"]), int(parts["second"])
                return _midnight(year, first, second), _midnight(year, second, first), offset
            start = _midnight(year, _month(parts["month"]), int(parts["day"]))
            return start, start, offset
    return None, None, None


def _month(word: str) -> int:
    if word.isdecimal():
        return int(word)
    return next((i for i, start in enumerate(_MONTH_PREFIXES, 1) if re.match(start, key(word))), 0)


def _midnight(year: int, month: int, day: int) -> int | None:
    try:
        return midnight(date(year, month, day)) if 1900 <= year <= 2200 else None
    except ValueError:
        return None

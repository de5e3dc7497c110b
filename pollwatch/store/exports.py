"""The tables that users take away, in a stable order and safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.store.alerts import PUBLIC_FIELDS, Origin, public_fields, read_alerts
from pollwatch.store.db import Db
from pollwatch.store.forecasts import read_forecasts
from pollwatch.store.polls import read_average, read_polls
from pollwatch.store.windows import read_windows
from pollwatch.times import ISO_FORMAT

EXPORTS = ("windows", "average", "polls", "forecasts", "alerts")


def export_table(db: Db, name: str, origin: Origin = "live") -> pl.DataFrame:
    """One of `EXPORTS`. Only forecasts and alerts have an origin."""
    match name:
        case "windows":
            return read_windows(db)
        case "average":
            return read_average(db)
        case "polls":
            return read_polls(db)
        case "forecasts":
            return read_forecasts(db, origin)
        case _:
            schema = dict.fromkeys(PUBLIC_FIELDS, pl.String()) | {"probability": pl.Float64()}
            alerts = [public_fields(alert) for alert in read_alerts(db, origin)]
            return pl.DataFrame(alerts, schema)


def to_csv(table: pl.DataFrame, header: bool = True) -> str:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = pl.col(pl.String).str.replace(r"^([\t\r]|\s*[=+\-@])", "'$1").replace("", None)
    # 100.0 and not 100, or a reader that goes by the first rows takes the column for integers.
    return for_reading(table.with_columns(text)).write_csv(include_header=header)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write CSV, JSON Lines or Parquet, as the file's name says."""
    match path.suffix.lower():
        case ".csv":
            path.write_text(to_csv(table), encoding="utf-8", newline="")
        case ".jsonl" | ".ndjson":
            for_reading(table).write_ndjson(path)
        case ".parquet":
            table.with_columns(_as_time(name) for name in _time_columns(table)).write_parquet(path)
        case _:
            raise PollwatchError(f"{path}: name the file .csv, .jsonl or .parquet.")


def for_reading(table: pl.DataFrame) -> pl.DataFrame:
    times = (_as_time(name).dt.strftime(ISO_FORMAT) for name in _time_columns(table))
    return table.with_columns(*times, pl.col(pl.Float32, pl.Float64).round(6) + 0.0)


def _time_columns(table: pl.DataFrame) -> list[str]:
    return [name for name in ("time", "created_at") if table.schema.get(name) == pl.Int64]


def _as_time(name: str) -> pl.Expr:
    return pl.from_epoch(name).dt.replace_time_zone("UTC")

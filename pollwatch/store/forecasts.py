"""Forecasts, which stay as they were issued. Only `read_forecasts` needs polars."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from pollwatch.store.alerts import Origin
from pollwatch.store.db import Db
from pollwatch.times import END_OF_TIME

if TYPE_CHECKING:
    import polars as pl


class Forecast(NamedTuple):
    time: int  # When it was issued: the end of the last window that it uses.
    candidate: str
    p_up: float
    p_steady: float
    p_down: float
    polls_up: float  # What the polls alone said.
    polls_down: float
    trend: str  # "up", "steady" or "down": the average's last move, as known then.
    # "posts"; or the polls alone, because posts showed no skill in training ("polls") or too much
    # of the window is missing ("gap").
    basis: str
    model: str


def add_forecasts(db: Db, forecasts: Iterable[Forecast], origin: Origin = "live") -> None:
    marks = ", ".join("?" * (1 + len(Forecast._fields)))
    rows = ((origin, *forecast) for forecast in forecasts)
    db.executemany(f"INSERT OR IGNORE INTO forecasts VALUES ({marks})", rows)


def replace_backtest_forecasts(db: Db, forecasts: Iterable[Forecast]) -> None:
    db.execute("DELETE FROM forecasts WHERE origin = 'backtest'")
    add_forecasts(db, forecasts, "backtest")


def read_forecasts(
    db: Db,
    origin: Origin = "live",
    start: int = 0,
    end: int = END_OF_TIME,
    candidate: str | None = None,
) -> "pl.DataFrame":
    """The forecasts issued from `start` up to `end`, by time and then candidate."""
    from pollwatch.store.frames import select

    rest = (
        "FROM forecasts WHERE origin = ? AND time >= ? AND time < ? "
        "AND coalesce(candidate = ?, 1) ORDER BY 1, 2"
    )
    return select(db, Forecast.__annotations__, rest, (origin, start, end, candidate))


def latest_forecasts(db: Db, origin: Origin = "live") -> list[Forecast]:
    """Each candidate's forecast at the last time that has any."""
    rows = db.execute(
        f"SELECT {', '.join(Forecast._fields)} FROM forecasts WHERE origin = ?1 AND time = "
        "(SELECT max(time) FROM forecasts WHERE origin = ?1) ORDER BY candidate",
        (origin,),
    )
    return [Forecast(*row) for row in rows]


def first_forecast_time(db: Db, start: int) -> int | None:
    """When the first live forecast from `start` on was issued."""
    query = "SELECT min(time) FROM forecasts WHERE origin = 'live' AND time >= ?"
    time: int | None = db.execute(query, (start,)).fetchone()[0]
    return time

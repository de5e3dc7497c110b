"""The read-only JSON API, and the same tables as CSV downloads."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, Any

import msgspec
import polars as pl
from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import BaseModel

from pollwatch.race import Race
from pollwatch.store.alerts import Origin, find_alert, public_fields
from pollwatch.store.db import Db, Store
from pollwatch.store.examples import read_examples
from pollwatch.store.exports import EXPORTS, export_table, for_reading, to_csv
from pollwatch.store.forecasts import read_forecasts
from pollwatch.store.polls import read_house_effects
from pollwatch.store.status import read_status, status_fields
from pollwatch.store.windows import read_windows
from pollwatch.times import DAY, midnight, with_iso_times


class Rows(BaseModel):
    """Which rows of a table are wanted. Both dates are included."""

    candidate: str | None = None
    start: date = date.min
    end: date = date.max
    origin: Origin = "live"


def api_routes(race: Race, store: Store, clock: Callable[[], float]) -> APIRouter:
    router = APIRouter()

    def answer(**fields: Any) -> Response:
        body = msgspec.json.encode({"race": race.name, "simulated": race.simulated} | fields)
        return Response(body, media_type="application/json")

    def table(name: str, rows: Annotated[Rows, Depends()]) -> pl.DataFrame:
        if name not in (names := (*EXPORTS, "house-effects")):
            raise HTTPException(404, f"There is no such table. Pick one of {', '.join(names)}.")
        with store.read() as db:
            return _read_rows(db, name, rows)

    @router.get("/api/status")
    def status() -> Response:
        """Freshness, coverage, the latest average and forecasts, the model and the backtest."""
        return answer(**status_fields(read_status(race, store, int(clock()))))

    @router.get("/api/alerts/{id}")
    def alert(id: str, origin: Origin = "live") -> Response:
        """One alert with its evidence."""
        with store.read() as db:
            if not (found := find_alert(db, id, origin)):
                raise HTTPException(404, "This race has no such alert.")
            details = dict(found.details)
            posts = read_examples(db, found.candidate, details.pop("examples", ()))
        evidence = with_iso_times({"details": details, "examples": [vars(post) for post in posts]})
        return answer(**public_fields(found), origin=origin, **evidence)

    @router.get("/api/{name}")
    def rows(found: Annotated[pl.DataFrame, Depends(table)]) -> Response:
        """windows, average, polls, forecasts, alerts or house-effects."""
        return answer(rows=msgspec.Raw(for_reading(found).write_json()))

    @router.get("/download/{name}.csv")
    def download(name: str, found: Annotated[pl.DataFrame, Depends(table)]) -> Response:
        """The same tables as CSV that is safe to open in a spreadsheet."""
        headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        return Response(to_csv(found), media_type="text/csv", headers=headers)

    return router


def _read_rows(db: Db, name: str, rows: Rows) -> pl.DataFrame:
    start, end = midnight(rows.start), midnight(rows.end) + DAY
    match name:
        case "windows":
            return read_windows(db, start, end, rows.candidate)
        case "forecasts":
            return read_forecasts(db, rows.origin, start, end, rows.candidate)
        case "house-effects":
            table = read_house_effects(db)
        case _:
            table = export_table(db, name, rows.origin)
            day = (
                pl.col("time").str.head(10).str.to_date("%F")
                if name == "alerts"
                else pl.col("date")
            )
            table = table.filter(day.is_between(rows.start, rows.end))
    return table if rows.candidate is None else table.filter(candidate=rows.candidate)

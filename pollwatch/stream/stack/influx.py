"""InfluxDB, through `/write` and `/query`, which 1.x and 2.x both have."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl
import urllib3
from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException

from pollwatch.errors import PollwatchError
from pollwatch.stream.stack.settings import Server

_POINTS_AT_ONCE = 5_000
_TIMEOUT_MS = 60_000


class InfluxFailed(PollwatchError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Influx:
    def __init__(self, server: Server, database: str) -> None:
        self.server, self.database = server, database
        basic = bool(server.user and not server.token)
        token = f"{server.user}:{server.password}" if basic else server.token or ""
        self._client = InfluxDBClient(server.url, token, timeout=_TIMEOUT_MS, auth_basic=basic)

    def write(self, measurement: str, points: pl.DataFrame, tags: Sequence[str]) -> None:
        """Write a table whose other columns are `time` and fields. Returns once it is stored."""
        for lines in to_lines(measurement, points, tags).to_frame().iter_slices(_POINTS_AT_ONCE):
            body = lines.to_series().str.join("\n").item().encode()
            try:
                self._post("/write", body, precision="s")
            except InfluxFailed as error:
                if error.status != 404 or self.server.token:
                    raise
                self.query(f'CREATE DATABASE "{self.database}"')  # 2.x has buckets made for it.
                self._post("/write", body, precision="s")

    def query(self, statement: str) -> list[dict[str, Any]]:
        """The rows of one statement, with their tags, and times in seconds."""
        # Only a chunked answer is never cut short by the server's row limit.
        answer = self._post("/query", b"", q=statement, epoch="s", chunked="true")
        try:
            results = [each for line in answer.splitlines() for each in json.loads(line)["results"]]
        except (ValueError, LookupError, TypeError):
            raise self._failed("its answer is not InfluxDB's") from None
        for problem in (result.get("error") for result in results):
            if problem and not problem.startswith("database not found"):
                raise self._failed(problem)
        return [
            series.get("tags", {}) | dict(zip(series["columns"], row, strict=True))
            for result in results
            for series in result.get("series", ())
            for row in series["values"]
        ]

    def _post(self, path: str, body: bytes, **query: str) -> bytes:
        try:
            answer = self._client.api_client.call_api(
                path,
                "POST",
                query_params=[("db", self.database), *query.items()],
                header_params={"Content-Type": "text/plain; charset=utf-8"},
                body=body,
                _preload_content=False,
                _return_http_data_only=True,
            )
            data: bytes = answer.data
        except ApiException as error:
            said = error.body.decode(errors="replace") if isinstance(error.body, bytes) else ""
            raise self._failed(f"HTTP {error.status} {said}", error.status) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._failed(type(error).__name__) from None
        return data

    def _failed(self, cause: str, status: int = 0) -> InfluxFailed:
        remedy = (
            "Check POLLWATCH_INFLUX_TOKEN, or _USER and _PASSWORD."
            if status in (401, 403)
            else "Check that it is running, and POLLWATCH_INFLUX_URL and _DATABASE."
        )
        cause = self.server.scrub(cause)
        return InfluxFailed(f"InfluxDB at {self.server.url} failed ({cause}). {remedy}", status)


def to_lines(measurement: str, points: pl.DataFrame, tags: Sequence[str]) -> pl.Series:
    """Line protocol, a column at a time: the client's `Point` costs more than the server does."""
    fields = [
        pl.concat_str(pl.lit(f"{name}="), _field(pl.col(name), kind))
        for name, kind in points.schema.items()
        if name not in (*tags, "time") and kind != pl.Null
    ]
    series = [pl.lit(measurement), *(pl.lit(f"{name}=") + _tag(pl.col(name)) for name in tags)]
    parts = (pl.concat_str(part, separator=",", ignore_nulls=True) for part in (series, fields))
    return points.select(pl.concat_str(*parts, "time", separator=" ")).to_series()


def _tag(value: pl.Expr) -> pl.Expr:
    # Line protocol cannot end a tag with a backslash, so a space follows; no name ends in one.
    padded = value.replace("", None).str.replace(r"\\$", "\\ ")
    return padded.str.replace_all(r"([,= ])", r"\$1")


def _field(value: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind == pl.String:
        escaped = value.str.replace_all(r'(["\\])', r"\$1").str.replace_all(r"[\r\n]", " ")
        return pl.lit('"') + escaped + pl.lit('"')
    if kind.is_integer():
        return value.cast(pl.String) + "i"
    return (pl.when(value.is_finite()).then(value) if kind.is_float() else value).cast(pl.String)

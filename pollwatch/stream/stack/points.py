"""A race's measurements in InfluxDB: writing them, and reading them back."""

from collections.abc import Sequence

import msgspec
import polars as pl

from pollwatch.features.coverage import Membership
from pollwatch.race import Race
from pollwatch.stream.stack.influx import Influx
from pollwatch.stream.stack.settings import influx_settings, race_key
from pollwatch.tables import FEATURES, WINDOWS
from pollwatch.times import HOUR


class RaceState(msgspec.Struct, frozen=True):
    """What the offline job and backfill need beside the windows."""

    heard: list[int] = []  # How far the windows go in each partition of `posts`,
    position: int = 0  # and in `mentions`.
    topics: list[str] = []  # The identity of the topics that these are offsets of.
    step: int = HOUR
    span: tuple[int, int] | None = None
    matching: int | None = None
    members: list[Membership] = []


class Points:
    def __init__(self, influx: Influx, race: Race) -> None:
        self.influx = influx
        self._key, self._names = race_key(race), race.names
        self._where = f"WHERE \"race\" = '{self._key}'"

    def write(self, measurement: str, table: pl.DataFrame, *tags: str) -> None:
        if table.height:
            tagged = table.with_columns(race=pl.lit(self._key))
            self.influx.write(measurement, tagged, sorted(["race", *tags]))

    def write_windows(self, windows: pl.DataFrame) -> None:
        self.write("windows", _naming_nulls(windows, FEATURES), "candidate")

    def replace(self, measurement: str, table: pl.DataFrame, field: str) -> None:
        """Write all of a measurement by candidate, so that a withdrawn poll leaves no point."""
        old = self.influx.query(f'SELECT "{field}", "candidate" FROM {measurement} {self._where}')
        kept = set(table.select("time", "candidate").rows())
        if any((row["time"], row["candidate"].rstrip()) not in kept for row in old):
            self.influx.query(f"DELETE FROM {measurement} {self._where}")
        nullable = [name for name in table.columns if name not in ("time", "candidate")]
        self.write(measurement, _naming_nulls(table, nullable), "candidate")

    def read(self, measurement: str, schema: pl.Schema, start: int = 0) -> pl.DataFrame:
        """A measurement by candidate, in order of time and candidate."""
        rows = self.influx.query(f"SELECT * FROM {measurement} {self._where} AND time >= {start}s")
        table = pl.DataFrame(rows, dict(schema) | {"empty": pl.String})
        empty = pl.col("empty").fill_null("").str.split(" ")
        known = (pl.when(~empty.list.contains(name)).then(name).alias(name) for name in schema)
        table = table.select(known).with_columns(pl.col("candidate").str.strip_chars_end(" "))
        return table.sort("time", "candidate")

    def read_state(self) -> RaceState:
        """The window agent's last word on the race."""
        query = f'SELECT "state" FROM pipeline {self._where} ORDER BY time DESC LIMIT 1'
        rows = self.influx.query(query)
        return msgspec.json.decode(rows[0]["state"], type=RaceState) if rows else RaceState()

    def read_windows(self, state: RaceState) -> pl.DataFrame:
        """Without those that an earlier step or an earlier list of candidates left behind."""
        start, end = state.span or (0, 0)
        time = pl.col("time")
        current = (time < end) & (time % state.step == 0) & pl.col("candidate").is_in(self._names)
        return self.read("windows", WINDOWS, start).filter(current)


def open_points(race: Race) -> Points:
    """The race's measurements on the server that the environment names."""
    return Points(Influx(*influx_settings()), race)


def _naming_nulls(table: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """A rewritten point keeps the fields that it omits, so `empty` names those with no value."""
    names = (pl.when(pl.col(name).is_null()).then(pl.lit(name)) for name in columns)
    return table.with_columns(empty=pl.concat_str(names, separator=" ", ignore_nulls=True))

"""A snapshot for the report, whose views and downloads share one read of each large table."""

from functools import cached_property

import polars as pl

from pollwatch.store.alerts import Origin
from pollwatch.store.exports import EXPORTS, export_table
from pollwatch.web.places import Period
from pollwatch.web.reads import ByCandidate, read_every_chance
from pollwatch.web.snapshot import Snapshot


class WholeSnapshot(Snapshot):
    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: export_table(self.db, name) for name in EXPORTS}

    def windows(self, name: str, steps: range) -> pl.DataFrame:
        return self._windows.rows(name, steps.start, steps.stop)

    def chances(self, name: str, origin: Origin, period: Period) -> pl.DataFrame:
        return self._chances[origin].rows(name, *period)

    def post_sums(self, period: Period, step: int) -> pl.DataFrame:
        """The windows as they are, which is the finest sum for any step."""
        windows = self.tables["windows"].select("time", "candidate", "posts", "share")
        return windows.filter(_within(period), pl.col("share").is_not_null())

    def _lapses(self, period: Period) -> pl.DataFrame:
        return self._every_lapse.filter(_within(period))

    @cached_property
    def _every_lapse(self) -> pl.DataFrame:
        windows = self.tables["windows"].select("time", "candidate", "coverage")
        return windows.filter(pl.col("coverage") != "complete")

    @cached_property
    def _windows(self) -> ByCandidate:
        return ByCandidate(self.tables["windows"])

    @cached_property
    def _chances(self) -> dict[Origin, ByCandidate]:
        tested = read_every_chance(self.db, "backtest")
        live = self.tables["forecasts"].select(tested.columns)
        return {"live": ByCandidate(live), "backtest": ByCandidate(tested)}


def _within(period: Period) -> pl.Expr:
    return pl.col("time").is_between(*period, closed="left")

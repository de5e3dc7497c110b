"""A race's stored past, and what of it was known at any earlier time."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.models.fitting import Lessons
from pollwatch.models.labels import later_changes
from pollwatch.models.panel import Floats, Integers, Panel
from pollwatch.models.polls_only import Standing
from pollwatch.offline.ground_truth import hindsight, race_polls, why_unused
from pollwatch.race import Race
from pollwatch.race.polls import Method
from pollwatch.store.db import Store, get_state
from pollwatch.store.polls import read_average, read_method
from pollwatch.store.timeline import read_span
from pollwatch.stream.scoring_inputs import PanelReader, read_standing
from pollwatch.times import DAY, date_of, floor

TRAINING_DAYS = 730  # Older posts are of another campaign, and would only slow each fit.


class TooLittleDataError(PollwatchError):
    """The normal state of a new race, which time will mend."""


@dataclass(frozen=True)
class History:
    race: Race
    end: int
    panel: Panel
    standing: Standing
    polls: pl.DataFrame
    method: Method
    average: pl.DataFrame  # From every stored poll, so it may grade forecasts but not train them.
    matching: int | None

    def lessons(self, until: int) -> Lessons:
        """The posts before a time, labelled from the polls that were published by then."""
        panel = self.panel.until(until).since(floor(until, DAY) - TRAINING_DAYS * DAY)
        average = hindsight(self.polls, date_of(until) - timedelta(1), self.method)
        changes = self._changes(average, np.arange(panel.start // DAY, until // DAY))
        return Lessons(panel, self.standing, changes, self.race.forecast)

    def outcomes(self, days: Integers) -> Floats:
        """The change that followed each of some consecutive days, as all polls tell it."""
        return self._changes(self.average, days)

    def _changes(self, average: pl.DataFrame, days: Integers) -> Floats:
        if not len(days):
            return np.empty((0, len(self.race.names)))
        changes = later_changes(average, days, self.race.names, self.race.forecast.horizon_days)
        changes[np.isnan(self.standing.support[self.standing.rows(days * DAY)])] = np.nan
        return changes


def read_history(race: Race, store: Store) -> History:
    with store.read() as db:
        start, end = read_span(db) or (0, 0)
        if start == end:
            raise TooLittleDataError(
                "There are no posts yet. Add some with `pollwatch import PATH` or "
                "`pollwatch import-counts FILE`."
            )
        if cause := why_unused(polls := race_polls(race, db)):
            raise TooLittleDataError(cause)
        # No alias or stance model had a part in ready-made counts.
        counted, matched = (
            db.execute(f"SELECT 1 FROM {table}").fetchone() for table in ("counts", "chunks")
        )
        return History(
            race,
            end,
            PanelReader(race).read(db, start, end),
            read_standing(db, race, start, end),
            polls,
            read_method(db),
            read_average(db),
            None if counted and not matched else get_state(db, "matching"),
        )

"""What a forecaster reads from the store, the same for training, backtests and the monitor."""

import numpy as np

from pollwatch.features.windows import to_values
from pollwatch.models.panel import USUAL_DAYS, Panel, make_panel
from pollwatch.models.polls_only import Standing, make_standing, midnights_needed
from pollwatch.race import Race
from pollwatch.store.coverage import read_regimes
from pollwatch.store.db import Db
from pollwatch.store.polls import read_known
from pollwatch.store.timeline import read_step
from pollwatch.store.windows import read_windows
from pollwatch.times import DAY, floor


def read_panel(db: Db, race: Race, start: int, end: int) -> Panel:
    """The steps from the midnight before `start` up to `end`. Partial windows count as gaps."""
    step, start = read_step(db), floor(start, DAY)
    times = np.arange(start - USUAL_DAYS * DAY, end, step)
    windows = read_windows(db, int(times[0]), end).filter(coverage="complete")
    values = to_values(windows, times, race.names)
    return make_panel(values, int(times[0]), step, read_regimes(db, times))


def read_standing(db: Db, race: Race, first: int, last: int) -> Standing:
    settings = race.forecast
    midnights = midnights_needed(first, last, settings.horizon_days)
    known = read_known(db, midnights)
    return make_standing(known, midnights, race.names, settings.horizon_days, settings.threshold)

"""What a forecaster reads from the store, the same for training, backtests and the monitor."""

import numpy as np

from pollwatch.features.windows import to_values
from pollwatch.models.panel import USUAL_DAYS, Floats, Panel, make_panel
from pollwatch.models.polls_only import Standing, make_standing, midnights_needed
from pollwatch.race import Race
from pollwatch.store.coverage import read_regimes
from pollwatch.store.db import Db, get_state
from pollwatch.store.polls import read_known
from pollwatch.store.timeline import read_step
from pollwatch.store.windows import read_windows
from pollwatch.tables import FEATURES
from pollwatch.times import DAY, floor


class PanelReader:
    """Reads panels. It keeps the last one's windows, and reads again only those revised since."""

    def __init__(self, race: Race) -> None:
        self._names = race.names
        self._kept: dict[tuple[int, int], Floats] = {}  # By time and revision.

    def read(self, db: Db, start: int, end: int) -> Panel:
        """The steps from the midnight before `start` up to `end`. Partial windows are gaps."""
        step = read_step(db)
        times = np.arange(floor(start, DAY) - USUAL_DAYS * DAY, end, step)
        query = "SELECT time, revision FROM revisions WHERE time >= ? AND time < ?"
        revisions = dict(db.execute(query, (int(times[0]), end)))
        keys = [(time, revisions.get(time, 0)) for time in times.tolist()]
        blank = np.full((len(self._names), len(FEATURES)), np.nan)
        values = np.array([self._kept.get(key, blank) for key in keys])
        stale = np.r_[0, [key not in self._kept for key in keys], 0]
        for first, last in np.flatnonzero(np.diff(stale)).reshape(-1, 2):
            run = times[first:last]
            windows = read_windows(db, int(run[0]), int(run[-1]) + step)
            values[first:last] = to_values(windows.filter(coverage="complete"), run, self._names)
        # The latest revision may yet be rolled back, and its number used again.
        latest = get_state(db, "revision", 0)
        self._kept = {k: row for k, row in zip(keys, values, strict=True) if k[1] < latest}
        return make_panel(values, int(times[0]), step, read_regimes(db, times))


def read_standing(db: Db, race: Race, first: int, last: int) -> Standing:
    settings = race.forecast
    midnights = midnights_needed(first, last, settings.horizon_days)
    known = read_known(db, midnights)
    return make_standing(known, midnights, race.names, settings.horizon_days, settings.threshold)

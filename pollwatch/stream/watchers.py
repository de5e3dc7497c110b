"""Everything that raises or grades alerts, in the order that the monitor runs it."""

from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.stream.monitor import Watcher
from pollwatch.stream.outages import OutageWatcher
from pollwatch.stream.poll_moves import PollMoves
from pollwatch.stream.scoring import Forecasts
from pollwatch.stream.surges import Surges
from pollwatch.stream.track_record import Grader


def all_watchers(race: Race, store: Store) -> list[Watcher]:
    return [
        OutageWatcher(race),
        Forecasts(race, store),
        Grader(race),
        PollMoves(race),
        Surges(race),
    ]

"""Everything that raises alerts, in the order that the monitor runs it."""

from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.stream.monitor import Watcher


def all_watchers(race: Race, store: Store) -> list[Watcher]:
    return []

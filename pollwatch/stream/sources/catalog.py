"""From a race's `[[sources]]` tables to sources. Each kind's libraries load only if it is used."""

import time

from pollwatch.race import Race
from pollwatch.race.sources import SourceSettings
from pollwatch.store.db import Store
from pollwatch.stream.sources.base import Clock, Source


def open_sources(race: Race, store: Store, clock: Clock = time.time) -> list[Source]:
    """Every source of the race, or an error for one that cannot work. Nothing is contacted."""
    return [_open(settings, race, store, clock) for settings in race.sources]


def _open(settings: SourceSettings, race: Race, store: Store, clock: Clock) -> Source:
    if settings.kind == "bluesky":
        from pollwatch.stream.sources.bluesky import Bluesky

        return Bluesky(settings, clock)
    if settings.kind == "x":
        from pollwatch.stream.sources.x import X

        return X(settings, race, store, clock)
    if settings.kind == "command":
        from pollwatch.stream.sources.command import Command

        return Command(settings, race, store, clock)
    from pollwatch.stream.sources.folder import Folder

    return Folder(settings, race, store, clock)

"""Outage alerts: one when a source is down or silent, and one when it recovers."""

from collections.abc import Iterator

from pollwatch.race import Race
from pollwatch.race.sources import SourceSettings
from pollwatch.store.alerts import Alert, alert_id
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.sources import SourceState, read_sources
from pollwatch.stream.monitor import Tick
from pollwatch.times import iso


def outage_of(
    race: Race, source: SourceSettings, state: SourceState, started: int, now: int
) -> tuple[int, str] | None:
    """Since when a source has been down, and why. Time before `started` is not held against it."""
    deadline = now - race.deadline_seconds
    if state.error and max(state.failing_since or 0, started) <= deadline:
        return state.failing_since or started, state.error
    if max(state.progressed or 0, started) + source.pause_seconds <= deadline:
        return state.progressed or started, state.error or "it has sent nothing new."
    return None


class OutageWatcher:
    def __init__(self, race: Race) -> None:
        self._race = race
        self._started: int | None = None

    def __call__(self, db: Db, tick: Tick) -> list[Alert]:
        if not tick.live:
            return []
        self._started = min(tick.now, self._started or tick.now)
        before: dict[str, tuple[int, int]] = get_state(db, "outages", {})
        # By source: the outage's onset, and when it was announced.
        outages = {s.name: before[s.name] for s in self._race.sources if s.name in before}
        alerts = list(self._changes(read_sources(db), outages, self._started, tick.now))
        if outages != before:
            set_state(db, "outages", outages)
        return alerts

    def _changes(
        self,
        states: dict[str, SourceState],
        outages: dict[str, tuple[int, int]],
        started: int,
        now: int,
    ) -> Iterator[Alert]:
        for source in self._race.sources:
            name = source.name
            state = states.get(name, SourceState(name))
            outage = outage_of(self._race, source, state, started, now)
            if outage and name not in outages:
                onset, cause = outage
                outages[name] = onset, now
                summary = (
                    f"Source {name} has been down since {iso(onset)}, so its hours are gaps and "
                    f"say nothing about support: {cause}"
                )
                yield self._alert(name, "down", onset, now, summary)
            elif name in outages and not outage and _has_recovered(state, outages[name][1]):
                onset, _ = outages.pop(name)
                summary = f"Source {name} is back, after an outage that began at {iso(onset)}."
                yield self._alert(name, "up", onset, now, summary)

    def _alert(self, source: str, direction: str, onset: int, now: int, summary: str) -> Alert:
        # A source can fail twice in one hour, so the subject holds the exact onset.
        id = alert_id(self._race.name, "outage", f"{source} {onset}", direction, onset)
        details = {"source": source, "since": onset}
        return Alert(id, now, "outage", "", direction, summary, details=details)


def _has_recovered(state: SourceState, announced: int) -> bool:
    return not state.error and (state.progressed or 0) >= announced

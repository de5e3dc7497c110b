"""The monitor: the one engine behind `run`, replays and the stack's window agent.

The commit order, which makes a crash at any point harmless:

1. `ingest`: posts, dirty marks, coverage and the source's cursor, in one transaction.
2. The caller acknowledges to the source.
3. `advance`: windows, forecasts, alerts and outbox rows, in one transaction.
4. `sinks.delivery`: each sink is sent its outbox, and each delivery is marked afterwards.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pollwatch.features.coverage import FILES
from pollwatch.race import Race
from pollwatch.race.sources import SourceSettings
from pollwatch.store.alerts import Alert, add_alerts
from pollwatch.store.coverage import retire_members
from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.store.outbox import enqueue
from pollwatch.store.posts import drop_old_text
from pollwatch.store.settings import candidates_changed
from pollwatch.store.sources import SourceState, read_sources
from pollwatch.store.timeline import extend_span, read_closed, read_step
from pollwatch.store.windows import refresh_windows
from pollwatch.stream.batch import Mentions
from pollwatch.stream.ingest import store_posts, store_receipt
from pollwatch.stream.rescore import reconcile
from pollwatch.stream.sinks.delivery import Sink
from pollwatch.times import DAY, HOUR, floor

_NEWS_AGE = 3 * HOUR  # An alert older than this comes from catching up, and notifies nobody.
_DEBOUNCE = 5  # Seconds between two recomputations for late posts.
_STEPS_AT_ONCE = 168


@dataclass(frozen=True)
class Tick:
    """One turn of the monitor."""

    # The ends of the steps that have just closed; often none. What is issued at one of these times
    # may use only the windows that start before it, though the store may hold later ones.
    times: range
    step: int
    now: int
    live: bool  # The clock is closing hours, and the monitor has caught up with its sources.


# Runs in the transaction of step 3, and keeps in the store whatever must survive a restart.
Watcher = Callable[[Db, Tick], Iterable[Alert]]


class Monitor:
    """Stores batches, closes hours and raises alerts. The clock is always an argument."""

    def __init__(
        self, race: Race, store: Store, watchers: Sequence[Watcher], sinks: Sequence[Sink] = ()
    ) -> None:
        self.race = race
        self.store = store
        self._watchers = watchers
        self._sinks = sinks
        self._started: int | None = None
        self._refreshed = 0

    def ingest(self, batch: Mentions, now: int) -> None:
        with self.store.write() as db:
            store_posts(db, self.race, batch)
            store_receipt(db, batch, now)

    def advance(
        self,
        now: int,
        caught_up: bool = True,
        on_closed: Callable[[float], None] = lambda _steps: None,
    ) -> list[Alert]:
        """Close every step that is due, revise windows for late posts, and return new alerts.

        While batches are still queued the caller is not `caught_up`, and no deadline passes.
        """
        self._started = min(now, self._started or now)
        alerts: list[Alert] = []
        while True:
            with self.store.write() as db:
                tick = self._next_tick(db, now, caught_up)
                if not tick.times and 0 <= now - self._refreshed < _DEBOUNCE:
                    return alerts
                alerts += self._turn(db, tick)
            self._refreshed = now
            on_closed(len(tick.times))

    def _next_tick(self, db: Db, now: int, caught_up: bool) -> Tick:
        step, closed = read_step(db), read_closed(db)
        live = get_state(db, "live_since") is not None
        until = min(get_state(db, "played_until", 0), now)
        if live:
            states = read_sources(db)
            limits = [self._limit(s, states.get(s.name), now, caught_up) for s in self.race.sources]
            until = max(until, min([now - self.race.grace_seconds, *limits]))
        times = range(0) if closed is None else range(closed + step, until + 1, step)
        return Tick(times[:_STEPS_AT_ONCE], step, now, live and caught_up)

    def _limit(
        self, source: SourceSettings, state: SourceState | None, now: int, caught_up: bool
    ) -> int:
        """How far one source lets hours close. One that is behind but moving is waited for."""
        reached, progressed = (state.reached or 0, state.progressed or 0) if state else (0, 0)
        deadline = now - self.race.deadline_seconds - source.delay_seconds
        stalled = caught_up and max(progressed, self._started or now) <= deadline
        return max(reached, deadline) if stalled else reached

    def _turn(self, db: Db, tick: Tick) -> list[Alert]:
        if candidates_changed(db, self.race):  # By a command that read race.toml at another time.
            reconcile(self.race, self.store)
        if tick.times:
            self._retire_sources(db, tick.times[0] - tick.step)
            extend_span(db, tick.times[0], tick.times[-1])
            set_state(db, "closed", tick.times[-1])
        refresh_windows(db, self.race.names)
        alerts = [alert for watch in self._watchers for alert in add_alerts(db, watch(db, tick))]
        live_since = get_state(db, "live_since")
        delay = max((source.delay_seconds for source in self.race.sources), default=0)
        for alert in alerts:
            news = live_since is not None and alert.time >= tick.now - delay - _NEWS_AGE
            for sink in self._sinks:
                if sink.wants(alert, news):
                    enqueue(db, sink.name, alert.id)
        if days := self.race.posts.keep_text_days:
            drop_old_text(db, floor(tick.now - days * DAY, HOUR))
        return alerts

    def _retire_sources(self, db: Db, time: int) -> None:
        """Stop expecting the sources that have left race.toml."""
        names = {source.name for source in self.race.sources}
        states = [state for state in read_sources(db).values() if state.name in names]
        retire_members(db, {FILES if state.inferred else state.name for state in states}, time)

"""A window agent's transactions, from the end of a recovery until the next failure."""

import logging
import sqlite3
import time

from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.windows import refresh_windows
from pollwatch.stream.health import PULSE_SECONDS, note_pulse
from pollwatch.stream.monitor import Monitor
from pollwatch.stream.rescore import reconcile
from pollwatch.stream.stack import journal
from pollwatch.stream.stack.inbox import Inbox, Messages
from pollwatch.stream.stack.intake import read_heard, take
from pollwatch.stream.stack.lag import Backlog, Lag
from pollwatch.stream.stack.mirror import Standing
from pollwatch.stream.stack.publication import count_fits
from pollwatch.stream.stack.records import Logged, NewerRecord, decode_logged
from pollwatch.stream.stack.roster import following_candidates
from pollwatch.stream.stack.topics import Overtaken, Topics
from pollwatch.stream.threads import explain

log = logging.getLogger(__name__)

_MEASURE_SECONDS = 1
_REFRESH_SECONDS = 1
_CAUGHT_UP_SECONDS = 15


class Turns:
    def __init__(self, monitor: Monitor, topics: Topics, inbox: Inbox) -> None:
        self._monitor, self._topics, self._inbox = monitor, topics, inbox
        self._race, self._store = monitor.race, monitor.store
        self._started = self._refreshed = self._pulse = time.time()
        self._lag = Lag(Backlog.measure(topics, self._started))
        self._dead_letters = topics.dead_letters.ends()[0]
        self._issued = 0
        with self._store.write() as db:
            self._recorder = journal.Recorder(db)
            with self._recorder.recording() as rows, following_candidates(db):
                set_state(db, "topics", topics.identity)
                reconcile(self._race, self._store)
            refresh_windows(db, self._race.names)
            note_pulse(db, int(self._started), int(time.time()))
            self._position = journal.read_positions(db)[1]
            # Even an empty entry makes an earlier owner's next one fail.
            journal.append(db, topics, self._position, [], rows)
        db.execute("PRAGMA synchronous = NORMAL")  # What a power cut takes, the journal has.

    def turn(self) -> bool:
        """Store what has come and close what is due. True if every window is then up to date."""
        if _has_passed(_MEASURE_SECONDS, self._lag.latest.time):
            self._measure()
        messages, end = self._inbox.collect(self._position, self._lag.latest.mentions)
        with self._store.write() as db:
            taken, position = self._take_all(db, messages, end)
            self._lag.note(read_heard(db), position)
            now = time.time()
            caught_up = self._lag.is_within(
                min(_CAUGHT_UP_SECONDS, self._race.deadline_seconds), now
            )
            with self._recorder.recording() as rows:
                alerts = self._monitor.advance(int(now), caught_up)
            # Under a flood, computing an hour again for each of its batches would be waste.
            if settled := not messages or _has_passed(_REFRESH_SECONDS, self._refreshed):
                refresh_windows(db, self._race.names)
                self._refreshed = now
            if _has_passed(PULSE_SECONDS, self._pulse):
                note_pulse(db, int(self._started), int(now))
                self._pulse = now
            if rows or position != self._position:
                journal.append(db, self._topics, position, taken, rows)
        self._position = position
        self._issued += bool(rows)
        for alert in alerts:
            log.info("Alert (%s): %s", alert.kind, alert.summary)
        return settled

    def standing(self) -> Standing:
        with self._store.read() as db:
            position, heard = journal.read_positions(db)[1], read_heard(db)
            # A live race moves on every second, mostly within an hour that is still open.
            moved = position if get_state(db, "live_since") is None else count_fits(db)
            progress = moved, self._issued, get_state(db, "revision")
        left = self._lag.latest.records_left(heard, position)
        seconds = self._lag.seconds(time.time())
        return Standing(progress, heard, position, left, seconds, self._dead_letters)

    def _measure(self) -> None:
        self._lag.latest = Backlog.measure(self._topics, time.time())
        self._dead_letters = self._topics.dead_letters.ends()[0]
        with self._store.read() as db:
            if journal.read_positions(db)[0] != self._topics.journal.ends()[0]:
                raise Overtaken

    def _take_all(self, db: Db, messages: Messages, end: int) -> tuple[journal.Taken, int]:
        """Stops where a replay ends, so that nothing sent after it has a say in its scores."""
        taken, played = [], get_state(db, "played_until")
        for offset, value in messages:
            if record := self._take(db, offset, value):
                taken.append((offset, record))
            if get_state(db, "played_until") != played:
                return taken, offset + 1
        return taken, end

    def _take(self, db: Db, offset: int, value: bytes) -> Logged | None:
        db.execute("SAVEPOINT record")
        try:
            record = decode_logged(value)
            take(self._store, self._race, record)
        except Exception as error:
            if _is_our_fault(error):
                raise
            db.execute("ROLLBACK TO record")
            db.execute("RELEASE record")
            self._topics.bury(self._topics.mentions, 0, offset, value, explain(error))
            return None
        db.execute("RELEASE record")
        return record


def _is_our_fault(error: Exception) -> bool:
    """If so, the record must wait for a worker that can store it."""
    ours = (NewerRecord, OSError, MemoryError, sqlite3.OperationalError)
    return isinstance(error, ours) or isinstance(error.__cause__, sqlite3.DatabaseError)


def _has_passed(seconds: float, since: float) -> bool:
    return abs(time.time() - since) >= seconds

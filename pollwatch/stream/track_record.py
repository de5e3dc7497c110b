"""Grading live forecasts and alerts once the polls for their horizon are in."""

from collections.abc import Iterable
from datetime import timedelta

import msgspec
import numpy as np

from pollwatch.models.labels import (
    DIRECTIONS,
    SETTLE_DAYS,
    UNKNOWN,
    brier,
    brier_skill,
    later_changes,
    to_labels,
)
from pollwatch.models.panel import Floats, Integers
from pollwatch.race import Race
from pollwatch.store.alerts import Alert, read_alerts, set_outcome
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.forecasts import first_forecast_time, read_forecasts
from pollwatch.store.polls import read_average, read_last_date
from pollwatch.store.reports import TrackRecord, read_track_record, write_track_record
from pollwatch.store.timeline import read_closed
from pollwatch.stream.monitor import Tick
from pollwatch.times import DAY, ceil, date_of, floor, midnight


class Grader:
    """The watcher that keeps the track record. It raises no alerts. A grade is final."""

    def __init__(self, race: Race) -> None:
        self._race = race

    def __call__(self, db: Db, tick: Tick) -> Iterable[Alert]:
        self._follow_settings(db, tick)
        record, settings = read_track_record(db), self._race.forecast
        first = first_forecast_time(db, record.graded_until)
        last_date, closed = read_last_date(db), read_closed(db)
        if first is None or last_date is None or closed is None:
            return ()
        known = min(midnight(last_date) + DAY, floor(closed, DAY))
        end = known - (settings.horizon_days + SETTLE_DAYS) * DAY
        if first < end:
            write_track_record(db, self._grade(db, record, floor(first, DAY), end))
        return ()

    def _follow_settings(self, db: Db, tick: Tick) -> None:
        """Forecasts that were issued for another horizon or threshold cannot be graded by these."""
        question = [self._race.forecast.horizon_days, self._race.forecast.threshold]
        if tick.times and (before := get_state(db, "graded_question")) != question:
            set_state(db, "graded_question", question)
            if before:
                record, since = read_track_record(db), ceil(tick.times[0], DAY)
                write_track_record(db, msgspec.structs.replace(record, graded_until=since))

    def _grade(self, db: Db, record: TrackRecord, start: int, end: int) -> TrackRecord:
        settings, names = self._race.forecast, self._race.names
        reach = timedelta(settings.horizon_days + SETTLE_DAYS)
        average = read_average(db, start=date_of(start), end=date_of(end) + reach)
        days = np.arange(start // DAY, end // DAY)
        changes = later_changes(average, days, names, settings.horizon_days)
        for time, labels in zip(days * DAY, to_labels(changes, settings.threshold), strict=True):
            record = _grade_day(db, record, int(time), dict(zip(names, labels, strict=True)))
        return msgspec.structs.replace(record, graded_until=end)


def outcome_of(alert: Alert, label: int) -> str | None:
    if label == UNKNOWN:
        return None
    return "hit" if DIRECTIONS[label] == alert.direction else "miss"


def _grade_day(db: Db, record: TrackRecord, time: int, labels: dict[str, int]) -> TrackRecord:
    outcomes = []
    for alert in read_alerts(db, "live", "trend-change", time, time + DAY):
        if outcome := outcome_of(alert, labels.get(alert.candidate, UNKNOWN)):
            set_outcome(db, alert.id, outcome)
            outcomes.append(outcome)
    record = msgspec.structs.replace(
        record,
        hits=record.hits + outcomes.count("hit"),
        misses=record.misses + outcomes.count("miss"),
    )
    table = read_forecasts(db, "live", time, time + DAY)
    truth = np.array([labels.get(name, UNKNOWN) for name in table["candidate"]], np.int64)
    known = truth != UNKNOWN
    if not known.any():
        return record
    chances = table.select("p_up", "p_steady", "p_down").to_numpy()[known]
    up, down = table.select("polls_up", "polls_down").to_numpy()[known].T
    return _updated(record, chances, np.column_stack([up, 1 - up - down, down]), truth[known])


def _updated(record: TrackRecord, chances: Floats, polls: Floats, truth: Integers) -> TrackRecord:
    accuracy = _running_mean(record.accuracy, record.graded, chances.argmax(axis=1) == truth)
    error = _running_mean(record.brier, record.graded, brier(chances, truth))
    polls_error = _running_mean(record.polls_brier, record.graded, brier(polls, truth))
    return msgspec.structs.replace(
        record,
        graded=record.graded + len(truth),
        accuracy=accuracy,
        brier=error,
        polls_brier=polls_error,
        skill=round(float(brier_skill(error, polls_error)), 6) + 0.0,
    )


def _running_mean(before: float | None, count: int, values: Floats) -> float:
    from river.stats import Mean  # Slow to import, and needed once a day.

    mean = Mean()
    if before is not None:
        mean.update(before, count)
    mean.update_many(np.asarray(values, np.float64))
    return float(mean.get())

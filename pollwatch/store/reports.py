"""How good the forecasts have been: the last backtest, and the live track record."""

from typing import Literal

import msgspec

from pollwatch.store.db import Db, get_state, set_state

Verdict = Literal["skill", "no-skill", "unclear", "too-few-moves"]
RivalKind = Literal["ensemble", "polls", "posts", "feature", "placebo"]


class Skill(msgspec.Struct, frozen=True):
    """Brier skill, with a 95% block-bootstrap interval."""

    estimate: float
    low: float
    high: float


class Rival(msgspec.Struct, frozen=True):
    name: str
    kind: RivalKind
    accuracy: float
    brier: float
    skill: Skill  # Over the best polls-only rival.


class CalibrationBin(msgspec.Struct, frozen=True):
    """The forecasts of up or of down in one tenth of the probability scale."""

    forecast: float
    observed: float
    count: int


class Episodes(msgspec.Struct, frozen=True):
    alerts: int
    hits: int
    false_alarms: int  # The other alerts are too recent to grade.
    moves: int  # Runs of up or of down in the average.
    caught: int
    missed: int
    lead_hours: float | None  # The median, from an alert until the known average showed the move.


class Backtest(msgspec.Struct, frozen=True):
    verdict: Verdict
    summary: str  # The verdict in plain words.
    skill: Skill
    baseline: str  # The name of the best polls-only rival.
    forecast_alerts: int
    accuracy: float
    brier: float
    start: int  # The first and last forecast.
    end: int
    forecasts: int
    graded: int
    folds: int
    horizon_days: int
    threshold: float
    simulated: bool
    rivals: list[Rival]  # The ensemble comes first.
    calibration: list[CalibrationBin]
    episodes: Episodes


class TrackRecord(msgspec.Struct, frozen=True):
    """Running scores of the live forecasts whose polls are in."""

    graded_until: int = 0
    graded: int = 0
    accuracy: float | None = None
    brier: float | None = None
    polls_brier: float | None = None
    skill: float | None = None  # Over the polls-only forecasts issued beside them.
    hits: int = 0  # Trend-change alerts.
    misses: int = 0


def read_backtest(db: Db) -> Backtest | None:
    stored = get_state(db, "backtest")
    return msgspec.convert(stored, Backtest) if stored else None


def write_backtest(db: Db, report: Backtest) -> None:
    set_state(db, "backtest", msgspec.to_builtins(report))


def read_track_record(db: Db) -> TrackRecord:
    return msgspec.convert(get_state(db, "track_record", {}), TrackRecord)


def write_track_record(db: Db, record: TrackRecord) -> None:
    set_state(db, "track_record", msgspec.to_builtins(record))

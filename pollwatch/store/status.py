"""The state of a race at a glance. It imports nothing slow, since `status` must answer at once."""

from dataclasses import dataclass
from typing import Any

import msgspec

from pollwatch.race import Race
from pollwatch.store.alerts import count_alerts
from pollwatch.store.db import Db, Store, get_state
from pollwatch.store.forecasts import Forecast, latest_forecasts
from pollwatch.store.models import (
    ModelSummary,
    active_version,
    read_active_model,
    read_model_problem,
)
from pollwatch.store.outbox import Deliveries, read_deliveries
from pollwatch.store.reports import Backtest, TrackRecord, read_backtest, read_track_record
from pollwatch.store.settings import fit_is_stale, settings_changed
from pollwatch.store.sources import SourceState, read_sources
from pollwatch.store.timeline import STEP_NAMES, read_span, read_step
from pollwatch.times import with_iso_times


@dataclass(frozen=True)
class WindowStatus:
    step: str
    start: int | None
    end: int | None
    age_seconds: int | None  # Since the last window with any coverage ended.
    complete: int  # Steps, by the coverage of their worst-covered candidate.
    partial: int
    missing: int
    posts: dict[str, int]


@dataclass(frozen=True)
class PollStatus:
    used: int  # Questions.
    left_out: int
    latest: str | None  # When the last one used was published.
    method: str
    average: dict[str, float]


@dataclass(frozen=True)
class Status:
    race: str
    simulated: bool
    windows: WindowStatus
    polls: PollStatus
    model: ModelSummary | None
    backtest: Backtest | None
    track_record: TrackRecord
    forecasts: list[Forecast]
    alerts: dict[str, int]
    undelivered: int
    deliveries: list[Deliveries]
    sources: list[SourceState]
    problems: list[str]
    next_steps: list[str]


def read_status(race: Race, store: Store, now: int) -> Status:
    with store.read() as db:
        windows, polls = _windows(db, race, now), _polls(db, race)
        model, backtest = read_active_model(store), read_backtest(db)
        deliveries, sources = read_deliveries(db), read_sources(db)
        return Status(
            race=race.name,
            simulated=race.simulated,
            windows=windows,
            polls=polls,
            model=model,
            backtest=backtest,
            track_record=read_track_record(db),
            forecasts=latest_forecasts(db),
            alerts=count_alerts(db),
            undelivered=sum(sink.undelivered for sink in deliveries),
            deliveries=deliveries,
            sources=[sources[source.name] for source in race.sources if source.name in sources],
            problems=read_problems(db, race, model),
            next_steps=read_next_steps(db),
        )


def status_fields(status: Status) -> dict[str, Any]:
    """As JSON gives it."""
    forecasts = [forecast._asdict() for forecast in status.forecasts]
    return dict(with_iso_times(msgspec.to_builtins(status) | {"forecasts": forecasts}))


def _windows(db: Db, race: Race, now: int) -> WindowStatus:
    start, end = read_span(db) or (None, None)
    step = read_step(db)
    posts = dict(db.execute("SELECT candidate, sum(posts) FROM windows GROUP BY 1"))
    worst = "SELECT max(instr('cpm', substr(coverage, 1, 1))) AS worst FROM windows GROUP BY time"
    steps = dict(db.execute(f"SELECT worst, count(*) FROM ({worst}) GROUP BY 1"))
    latest = db.execute(
        "SELECT time FROM windows WHERE coverage != 'missing' ORDER BY time DESC"
    ).fetchone()
    return WindowStatus(
        STEP_NAMES[step],
        start,
        end,
        max(now - latest[0] - step, 0) if latest else None,
        steps.get(1, 0),
        steps.get(2, 0),
        steps.get(3, 0),
        {name: posts.get(name) or 0 for name in race.names},
    )


def _polls(db: Db, race: Race) -> PollStatus:
    questions, used, latest = db.execute(
        "SELECT count(DISTINCT question), count(DISTINCT iif(left_out IS NULL, question, NULL)), "
        "max(iif(left_out IS NULL, published, NULL)) FROM polls"
    ).fetchone()
    method = get_state(db, "poll_method", "state-space")
    last = db.execute(
        "SELECT candidate, round(estimate, 1) FROM average WHERE method = ?1 AND estimate NOTNULL "
        "AND date = (SELECT max(date) FROM average WHERE method = ?1) ORDER BY 2 DESC",
        (method,),
    )
    average = {name: estimate for name, estimate in last if name in race.names}
    return PollStatus(used, questions - used, latest, method, average)


def read_problems(db: Db, race: Race, model: ModelSummary | None) -> list[str]:
    problems = [problem] if (problem := read_model_problem(db)) else []
    if settings_changed(db, race) or fit_is_stale(db, race):
        problems.append(
            "race.toml has changed. Any other command will bring these figures in line."
        )
    if not problems and not model and active_version(db):
        problems.append("The active model is damaged. Run `pollwatch train`.")
    if not problems and model and model.matching not in (None, get_state(db, "matching")):
        problems.append("The model is older than the aliases or stance. Run `pollwatch train`.")
    return problems


def read_next_steps(db: Db) -> list[str]:
    """What a race still lacks, in the order in which to add it."""
    has_polls = db.execute("SELECT 1 FROM polls WHERE left_out IS NULL").fetchone()
    has_posts = db.execute("SELECT 1 FROM windows WHERE coverage != 'missing'").fetchone()
    model, backtest = active_version(db), get_state(db, "backtest")
    steps = {
        "Add polls with `pollwatch polls import FILE_OR_URL`.": not has_polls,
        "Add posts with `pollwatch import PATH`, or collect them with `pollwatch run`.": (
            not has_posts
        ),
        "Once posts and polls overlap by some weeks, run `pollwatch train`.": not model,
        "Run `pollwatch backtest` to learn whether to believe the forecasts.": (
            bool(model) and not backtest
        ),
    }
    return [step for step, due in steps.items() if due]

"""Walking forward through a race, with a model fitted afresh on what was known at each fold."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from pollwatch.errors import PollwatchError
from pollwatch.models.fitting import fit_forecaster
from pollwatch.models.labels import UNKNOWN, to_labels
from pollwatch.models.panel import POSTS, Integers, Panel
from pollwatch.offline import rivals
from pollwatch.offline.backtest_report import Trial, make_report
from pollwatch.offline.history import History, read_history
from pollwatch.offline.train import too_little_data
from pollwatch.progress import progress
from pollwatch.race import Race
from pollwatch.store.alerts import Alert, replace_backtest_alerts
from pollwatch.store.db import Store
from pollwatch.store.forecasts import Forecast, replace_backtest_forecasts
from pollwatch.store.reports import Backtest, write_backtest
from pollwatch.stream.policy import Episodes
from pollwatch.stream.scoring import Issuer
from pollwatch.stream.track_record import outcome_of
from pollwatch.times import DAY, date_of

# Days with posts and an average before the first fold, by how many the race has. They lie on one
# grid, so that a longer race has the same later folds.
_WARM_UPS = {147: 112, 119: 84, 91: 56, 63: 42}
_FOLD_DAYS = 14
_CAVEAT = "This alert is from a backtest."


@dataclass(frozen=True)
class _Fold:
    issuer: Issuer
    forecasts: list[Forecast]
    chances: rivals.Chances


def backtest(race: Race, store: Store) -> Backtest:
    """Run a backtest, and store its report, forecasts and alerts in place of the last one's."""
    history = read_history(race, store)
    starts = fold_starts(history)
    times = np.arange(starts[0], history.end + 1, history.panel.step)
    days = np.arange(times[0] // DAY, times[-1] // DAY + 1)
    labels = to_labels(history.outcomes(days), race.forecast.threshold)
    if (labels == UNKNOWN).all():
        raise PollwatchError(
            f"No poll is late enough to grade a forecast from {date_of(starts[0])} on, where the "
            "backtest begins. Import later polls."
        )
    folds = _walk(history, np.split(times, np.searchsorted(times, starts[1:])))
    alerts = _alerts(race, store, folds, days, labels)
    forecasts = [forecast for fold in folds for forecast in fold.forecasts]
    trial = Trial(times, _joined(folds), labels, alerts, len(forecasts), len(folds))
    report = make_report(history, trial)
    with store.write() as db:
        replace_backtest_forecasts(db, forecasts)
        replace_backtest_alerts(db, alerts)
        write_backtest(db, report)
    return report


def fold_starts(history: History) -> list[int]:
    """The midnights at which a model is fitted. Folds lengthen with the race, as less is new."""
    panel = history.panel
    heard = ~np.isnan(panel.values[:, POSTS]).all(axis=0)
    days = np.unique((panel.start + np.flatnonzero(heard) * panel.step) // DAY)
    days = days[~np.isnan(history.standing.support[history.standing.rows(days * DAY)]).all(axis=1)]
    at = next((count for needed, count in _WARM_UPS.items() if needed <= len(days)), None)
    if at is None:
        raise too_little_data(history, len(days), min(_WARM_UPS), "backtest")
    starts = []
    while at < len(days):
        starts.append(int(days[at - 1] + 1) * DAY)
        at += max(_FOLD_DAYS, at // 10)
    return starts


def _walk(history: History, fold_times: list[Integers]) -> list[_Fold]:
    fold = partial(_fold, history, rivals.shifted(history.panel))
    folds = []
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool,
        progress("Backtesting", len(fold_times)) as advance,
    ):
        for done in pool.map(fold, fold_times):
            folds.append(done)
            advance(1)
    return folds


def _fold(history: History, placebo: Panel, times: Integers) -> _Fold:
    start = int(times[0])
    lessons = history.lessons(start)
    fit = fit_forecaster(lessons, threads=1)
    version = f"backtest-{date_of(start)}"
    issuer = Issuer(history.race, fit.forecaster, version, history.panel, history.standing, _CAVEAT)
    outlook = issuer.outlook(times)
    fooled = replace(lessons, panel=placebo.until(start).since(lessons.panel.start))
    sham = fit_forecaster(fooled, threads=1).forecaster
    chances = {
        rivals.ENSEMBLE: outlook.chances,
        rivals.BASE_RATES: np.broadcast_to(rivals.base_rates(lessons), outlook.chances.shape),
        rivals.POLLS_ONLY: outlook.polls_only,
        rivals.PLACEBO: sham.forecast(placebo, history.standing, times).chances,
    } | rivals.post_rivals(fit, lessons, history.panel, times)
    return _Fold(issuer, issuer.forecasts(times, outlook), chances)


def _joined(folds: list[_Fold]) -> rivals.Chances:
    """Where a rival could not be fitted yet, it gives the polls-only forecast."""
    names = dict.fromkeys(name for fold in folds for name in fold.chances)
    return {
        name: np.concatenate([f.chances.get(name, f.chances[rivals.POLLS_ONLY]) for f in folds])
        for name in names
    }


def _alerts(
    race: Race, store: Store, folds: list[_Fold], days: Integers, labels: Integers
) -> list[Alert]:
    episodes: Episodes = {}
    with store.read() as db:
        alerts = [a for fold in folds for a in fold.issuer.alerts(db, fold.forecasts, episodes)]

    def graded(alert: Alert) -> Alert:
        label = labels[alert.time // DAY - days[0], race.names.index(alert.candidate)]
        return msgspec.structs.replace(alert, outcome=outcome_of(alert, label))

    return [graded(alert) for alert in alerts]

"""Scoring a backtest's forecasts and alerts, and putting the result in plain words."""

from dataclasses import dataclass
from statistics import median

import numpy as np

from pollwatch.models.labels import DIRECTIONS, DOWN, UNKNOWN, UP, brier, brier_skill, find_moves
from pollwatch.models.panel import Floats, Integers
from pollwatch.offline.history import History
from pollwatch.offline.rivals import BASE_RATES, ENSEMBLE, PLACEBO, POLLS_ONLY, Chances
from pollwatch.store.alerts import Alert
from pollwatch.store.reports import (
    Backtest,
    CalibrationBin,
    Episodes,
    Rival,
    RivalKind,
    Skill,
    Verdict,
)
from pollwatch.tables import FEATURES
from pollwatch.times import DAY, HOUR

FEWEST_MOVES = 8
LEAST_SKILL = 0.03  # Less is of no use to a watcher, however sure it is.
_RESAMPLES = 2000
_KINDS: dict[str, RivalKind] = {
    ENSEMBLE: "ensemble",
    BASE_RATES: "polls",
    POLLS_ONLY: "polls",
    PLACEBO: "placebo",
}


@dataclass(frozen=True)
class Trial:
    times: Integers  # From a midnight.
    chances: Chances
    labels: Integers  # By day and candidate.
    alerts: list[Alert]
    forecasts: int
    folds: int


def make_report(history: History, trial: Trial) -> Backtest:
    settings, labels = history.race.forecast, trial.labels[(trial.times - trial.times[0]) // DAY]
    graded = labels != UNKNOWN
    rivals, baseline = _score_rivals(trial, settings.horizon_days)
    ours, episodes = rivals[0], _episodes(history, trial)
    placebo = next(rival.skill for rival in rivals if rival.name == PLACEBO)
    verdict = judge(ours.skill, placebo, episodes.moves)
    return Backtest(
        verdict=verdict,
        summary=_in_words(verdict, ours.skill, episodes, history.race.simulated),
        skill=ours.skill,
        baseline=baseline,
        forecast_alerts=len(trial.alerts),
        accuracy=ours.accuracy,
        brier=ours.brier,
        start=int(trial.times[0]),
        end=int(trial.times[-1]),
        forecasts=trial.forecasts,
        graded=int(graded.sum()),
        folds=trial.folds,
        horizon_days=settings.horizon_days,
        threshold=settings.threshold,
        simulated=history.race.simulated,
        rivals=rivals,
        calibration=calibration(trial.chances[ENSEMBLE][graded], labels[graded]),
        episodes=episodes,
    )


def _score_rivals(trial: Trial, horizon_days: int) -> tuple[list[Rival], str]:
    """Each forecast's scores, and the name of the best that uses polls alone."""
    day = (trial.times - trial.times[0]) // DAY
    graded = trial.labels[day] != UNKNOWN
    truth = trial.labels[day][graded]
    _, graded_day = np.unique(day[np.nonzero(graded)[0]], return_inverse=True)
    per_day = len(truth) / (graded_day.max() + 1)
    errors = {
        name: np.bincount(graded_day, brier(chances[graded], truth)) / per_day
        for name, chances in trial.chances.items()
    }
    baseline = min(POLLS_ONLY, BASE_RATES, key=lambda name: errors[name].sum())
    resamples = block_resamples(len(errors[baseline]), 2 * horizon_days)
    rivals = [
        Rival(
            name,
            _KINDS.get(name, "feature" if name in FEATURES else "posts"),
            accuracy=_mean(chances[graded].argmax(axis=1) == truth),
            brier=_mean(errors[name]),
            skill=skill_over(errors[name], errors[baseline], resamples),
        )
        for name, chances in trial.chances.items()
    ]
    return sorted(rivals, key=lambda rival: rival.kind == "feature"), baseline


def block_resamples(days: int, block: int) -> Integers:
    """Days drawn in runs, since nearby forecasts share their polls. Runs wrap round the end."""
    block = max(min(block, days // 3), 1)
    starts = np.random.default_rng(0).integers(days, size=(_RESAMPLES, -(-days // block), 1))
    return ((starts + np.arange(block)) % days).reshape(_RESAMPLES, -1)[:, :days]


def skill_over(errors: Floats, baseline: Floats, resamples: Integers) -> Skill:
    """From each day's Brier score, weighted by its number of forecasts."""
    drawn = brier_skill(errors[resamples].mean(axis=1), baseline[resamples].mean(axis=1))
    figures = brier_skill(errors.mean(), baseline.mean()), *np.quantile(drawn, [0.025, 0.975])
    return Skill(*(round(float(figure), 4) + 0.0 for figure in figures))


def calibration(chances: Floats, truth: Integers) -> list[CalibrationBin]:
    said, happened = chances[:, [UP, DOWN]].ravel(), (truth[:, None] == [UP, DOWN]).ravel()
    tenth = np.minimum(said * 10, 9).astype(np.int64)
    return [
        CalibrationBin(_mean(said[rows]), _mean(happened[rows]), int(rows.sum()))
        for rows in (tenth == at for at in np.unique(tenth))
    ]


def judge(skill: Skill, placebo: Skill, moves: int) -> Verdict:
    if moves < FEWEST_MOVES:
        return "too-few-moves"
    if skill.estimate < LEAST_SKILL:
        return "no-skill"
    return "skill" if skill.low > 0 and skill.estimate > 2 * placebo.estimate else "unclear"


def _mean(values: Floats) -> float:
    return round(float(values.mean()), 4)


def _episodes(history: History, trial: Trial) -> Episodes:
    start, moves, leads = int(trial.times[0]), find_moves(trial.labels), []
    trend = history.standing.trend[history.standing.rows(trial.times[:1])[0] :]
    caught = 0
    for candidate, direction, first, end in moves:
        wanted = history.race.names[candidate], DIRECTIONS[direction]
        alerted = [
            alert.time - start
            for alert in trial.alerts
            if (alert.candidate, alert.direction) == wanted
            and first <= (alert.time - start) // DAY < end
        ]
        if alerted:
            caught += 1
            days = np.arange(alerted[0] // DAY + 1, end + 2 * history.race.forecast.horizon_days)
            days = days[days < len(trend)]
            shown = days[trend[days, candidate] == direction]
            leads += ((shown[:1] * DAY - alerted[0]) / HOUR).tolist()
    outcomes = [alert.outcome for alert in trial.alerts]
    return Episodes(
        alerts=len(outcomes),
        hits=outcomes.count("hit"),
        false_alarms=outcomes.count("miss"),
        moves=len(moves),
        caught=caught,
        missed=len(moves) - caught,
        lead_hours=median(leads) if leads else None,
    )


def _in_words(verdict: Verdict, skill: Skill, episodes: Episodes, simulated: bool) -> str:
    figures = (
        f"Brier skill over polls alone is {skill.estimate:.2f} "
        f"(95% interval {skill.low:.2f} to {skill.high:.2f})."
    ).replace("-0.00", "0.00")
    graded = episodes.hits + episodes.false_alarms
    words = {
        "too-few-moves": f"There are too few poll moves to tell whether posts help: "
        f"{episodes.moves} in the tested span, and it takes {FEWEST_MOVES}. "
        "So far posts show no skill that can be trusted.",
        "no-skill": f"The posts show no skill on this race. {figures}",
        "unclear": f"The posts show no skill on this race that chance could not explain. {figures}",
        "skill": f"The posts help to forecast this race. {figures}",
    }[verdict]
    if graded:
        words += f" Of {graded} graded alerts, {episodes.hits} came true."
    return words + " The race is simulated, and says nothing about real ones." * simulated

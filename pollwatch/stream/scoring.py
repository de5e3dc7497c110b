"""Issuing forecasts and trend-change alerts, for the monitor and for backtests alike."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pollwatch.models.explain import Match, find_matches, strongest_by_feature
from pollwatch.models.forecaster import Forecaster, Outlook
from pollwatch.models.labels import DIRECTIONS
from pollwatch.models.panel import Floats, Integers, Panel
from pollwatch.models.polls_only import Standing
from pollwatch.race import Race
from pollwatch.store.alerts import Alert, alert_id
from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.store.examples import pick_examples
from pollwatch.store.forecasts import Forecast, add_forecasts
from pollwatch.store.reports import read_backtest
from pollwatch.stream.monitor import Tick
from pollwatch.stream.policy import Episodes, chances_of, trend_changes
from pollwatch.stream.scoring_inputs import PanelReader, read_standing
from pollwatch.stream.scoring_model import Model, ModelShelf
from pollwatch.tables import FEATURES
from pollwatch.times import DAY, iso

log = logging.getLogger(__name__)

_MATCHES_SHOWN = 3
_CAVEATS = {
    None: "No backtest has been run on this race.",
    "skill": "The backtest found skill on this race.",
    "no-skill": "The backtest found no skill on this race.",
    "unclear": "The backtest found no clear skill on this race.",
    "too-few-moves": "The backtest had too few poll moves to tell whether posts help.",
}


@dataclass(frozen=True)
class Issuer:
    """One model with its inputs."""

    race: Race
    forecaster: Forecaster
    version: str
    panel: Panel | None  # A model of polls alone needs none.
    standing: Standing
    caveat: str  # Ends each alert's summary, which is all that a subscriber reads.

    def outlook(self, times: Integers) -> Outlook:
        return self.forecaster.forecast(self.panel, self.standing, times)

    def forecasts(self, times: Integers, outlook: Outlook) -> list[Forecast]:
        """One for each time and each candidate who has an average."""
        days = self.standing.rows(times)
        polled = ~np.isnan(self.standing.support[days])
        row, candidate = np.nonzero(polled)
        up, _, down = outlook.chances[polled].round(6).T
        polls_up, _, polls_down = outlook.polls_only[polled].round(6).T
        columns = (
            times[row],
            np.array(self.race.names)[candidate],
            *(up, np.abs(1 - up - down).round(6), down, polls_up, polls_down),
            np.array(DIRECTIONS)[self.standing.trend[days][polled]],
            np.where(
                outlook.abstained[polled], "gap", "posts" if self.forecaster.posts else "polls"
            ),
        )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [Forecast._make((*fields, self.version)) for fields in rows]

    def alerts(self, db: Db, forecasts: Iterable[Forecast], episodes: Episodes) -> list[Alert]:
        changes = trend_changes(forecasts, episodes, self.race.forecast)
        return [self._alert(db, forecast, direction) for forecast, direction in changes]

    def _alert(self, db: Db, forecast: Forecast, direction: str) -> Alert:
        settings, time, name = self.race.forecast, forecast.time, forecast.candidate
        chance, polls_only = chances_of(forecast, direction)
        support = self.standing.support[self.standing.rows(np.array(time))]
        summary = (
            f"{name}'s support is forecast to {'rise' if direction == 'up' else 'fall'} by "
            f"{_counted(settings.threshold, 'point')} or more over the next "
            f"{_counted(settings.horizon_days, 'day')}: {min(chance, 0.99):.0%} likely, "
            f"against {polls_only:.0%} from polls alone. {self.caveat}"
        )
        details = {
            "horizon_days": settings.horizon_days,
            "threshold": settings.threshold,
            "model": self.version,
            "trend": forecast.trend,
            "polls_only": polls_only,
            "estimate": round(float(support[self.race.names.index(name)]), 2),
        } | self._evidence(db, time, name, direction)
        identity = alert_id(self.race.name, "trend-change", name, direction, time)
        return Alert(
            identity, time, "trend-change", name, direction, summary, chance, details=details
        )

    def _evidence(self, db: Db, time: int, name: str, direction: str) -> dict[str, Any]:
        assert self.forecaster.posts and self.panel  # Polls alone raise no alert.
        view = self.forecaster.posts.view(self.panel, np.array([time]))
        place = self.race.names.index(name), DIRECTIONS.index(direction)
        matches = strongest_by_feature(
            find_matches(self.forecaster, view, self.standing, time, place)
        )
        shown = [match for match in matches[:_MATCHES_SHOWN] if match.contribution > 0]
        start = shown[0].start if shown else time - DAY
        end = start + len(shown[0].shapelet) * view.step if shown else time
        return {
            "contributions": {match.feature: round(match.contribution, 3) for match in matches},
            "matches": [self._drawn(match, view, place[0], time) for match in shown],
            "examples": pick_examples(db, name, start, end, 1 if direction == "up" else -1),
        }

    def _drawn(self, match: Match, view: Panel, candidate: int, time: int) -> dict[str, Any]:
        assert self.forecaster.posts
        points = max(self.forecaster.posts.points, (time - match.start + DAY) // view.step)
        window = view.windows(np.array([time]), points, [FEATURES.index(match.feature)])
        return {
            "feature": match.feature,
            "step": view.step,
            "window_start": time - points * view.step,
            "window": _listed(window[0, candidate, 0]),
            "start": match.start,
            "shapelet": _listed(match.shapelet),
            "contribution": round(match.contribution, 3),
        }


class Forecasts:
    """The watcher that forecasts at each step that closes."""

    def __init__(self, race: Race, store: Store) -> None:
        self._race = race
        self._shelf = ModelShelf(race, store.folder)
        self._panels = PanelReader(race)
        self._told_of_training = False

    def __call__(self, db: Db, tick: Tick) -> list[Alert]:
        times, alerts = np.array(tick.times), []
        shares = []
        for model in self._shelf.models(db) if tick.times else []:
            unseen = times >= model.summary.trained_until
            shares.append((model, times[unseen]))
            times = times[~unseen]
        if shares and len(times) and not self._told_of_training:
            self._told_of_training = True
            log.warning(
                "The model was trained on posts up to %s, so earlier times get no forecast. "
                "Use `pollwatch backtest` for those.",
                iso(shares[-1][0].summary.trained_until),
            )
        for model, its_times in reversed(shares):
            if len(its_times):
                alerts += self._issue(db, model, its_times)
        return alerts

    def _issue(self, db: Db, model: Model, times: Integers) -> list[Alert]:
        first, last, posts = int(times[0]), int(times[-1]), model.forecaster.posts
        reach = posts.history(model.summary.step) if posts else 0
        panel = self._panels.read(db, first - reach, last) if posts else None
        standing = read_standing(db, self._race, first, last)
        report = read_backtest(db)
        caveat = _CAVEATS[report.verdict if report else None]
        issuer = Issuer(
            self._race, model.forecaster, model.summary.version, panel, standing, caveat
        )
        forecasts = issuer.forecasts(times, issuer.outlook(times))
        add_forecasts(db, forecasts)
        episodes = get_state(db, "episodes", {})
        alerts = issuer.alerts(db, forecasts, episodes)
        for key, value in ("episodes", episodes), ("serving", issuer.version):
            if get_state(db, key) != value:
                set_state(db, key, value)
        return alerts


def _counted(amount: float, unit: str) -> str:
    return f"{amount:g} {unit}{'' if amount == 1 else 's'}"


def _listed(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 2) for value in values.tolist()]

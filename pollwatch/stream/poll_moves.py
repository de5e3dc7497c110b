"""Poll-move alerts: the average itself has moved by more than its noise. This is no forecast."""

import math
from collections.abc import Iterator
from typing import Any

from pollwatch.race import Race
from pollwatch.store.alerts import Alert, alert_id
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.store.polls import read_known
from pollwatch.stream.monitor import Tick
from pollwatch.times import DAY, floor

# Standard deviations that start an episode, and that keep it going.
_RAISE, _LINGER = 2.0, 1.0

Known = dict[str, Any]


class PollMoves:
    """A watcher that raises one alert for each episode."""

    def __init__(self, race: Race) -> None:
        self._race = race
        self._span = race.polls.move_days * DAY

    def __call__(self, db: Db, tick: Tick) -> Iterator[Alert]:
        if not tick.times:
            return
        # The average changes at midnight, or when a feed has brought polls since the last step.
        times = [time for time in tick.times if time % DAY == 0 or time == tick.times[0]]
        rows = read_known(db, sorted({*times, *(time - self._span for time in times)}))
        known = {(row["time"], row["candidate"]): row for row in rows.iter_rows(named=True)}
        episodes: dict[str, int] = get_state(db, "poll_moves", {})  # When each was last seen.
        for time in times:
            for name in self._race.names:
                now, then = known.get((time, name)), known.get((time - self._span, name))
                if now and then and self._starts(now, then, episodes):
                    yield self._alert(now, then)
        set_state(db, "poll_moves", episodes)

    def _starts(self, now: Known, then: Known, episodes: dict[str, int]) -> bool:
        change, noise = _move(now, then)
        episode = f"{'up' if change > 0 else 'down'} {now['candidate']}"
        ongoing = now["time"] - episodes.get(episode, -math.inf) <= self._span / 2
        large = abs(change) >= max(_RAISE * noise, self._race.polls.move_points, 1e-3)
        if large or (ongoing and abs(change) >= _LINGER * noise):
            episodes[episode] = now["time"]
        return large and not ongoing

    def _alert(self, now: Known, then: Known) -> Alert:
        (change, noise), name, days = _move(now, then), now["candidate"], self._span // DAY
        direction, verb = ("up", "risen") if change > 0 else ("down", "fallen")
        return Alert(
            alert_id(self._race.name, "poll-move", name, direction, floor(now["time"], DAY)),
            now["time"],
            "poll-move",
            name,
            direction,
            f"The poll average for {name} has {verb} from {then['as_known']:.1f}% to "
            f"{now['as_known']:.1f}% in {days} days, which is more than its noise. "
            "This is not a forecast.",
            details={
                "before": then["as_known"],
                "after": now["as_known"],
                "days": days,
                "noise": round(noise, 2),
            },
        )


def _move(now: Known, then: Known) -> tuple[float, float]:
    return now["as_known"] - then["as_known"], math.hypot(now["as_known_sd"], then["as_known_sd"])

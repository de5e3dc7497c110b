"""Health: a calendar of coverage, the sources and the deliveries."""

from collections import Counter
from datetime import date
from typing import Any, NamedTuple

from pollwatch.store.db import get_state
from pollwatch.store.models import read_active_model
from pollwatch.store.outbox import Deliveries, read_deliveries
from pollwatch.store.status import read_problems
from pollwatch.stream.health import read_health
from pollwatch.stream.schedule import read_jobs
from pollwatch.times import DAY, date_of, floor
from pollwatch.web.page import Page
from pollwatch.web.places import Period
from pollwatch.web.snapshot import Snapshot


class Day(NamedTuple):
    day: date
    steps: Counter[str]  # How many have each coverage.

    @property
    def coverage(self) -> str:
        """A day is complete or missing only if all of its steps are."""
        return next(iter(self.steps)) if len(self.steps) == 1 else "partial"


def health(page: Page) -> dict[str, Any]:
    data = page.data
    days = _days(data)
    months: dict[date, list[Day]] = {}
    for day in days:
        months.setdefault(day.day.replace(day=1), []).append(day)
    waiting = {s.name: Deliveries(s.name, 0, 0, None, None) for s in data.race.subscribers}
    state = read_health(data.db, data.race, data.now)
    return {
        "title": "Health",
        "health": state,
        "problems": [*(state.problems if state.status == "degraded" else ()), *_problems(data)],
        "months": months,
        "steps": sum((day.steps for day in days), Counter[str]()),
        "gaps": [day for day in reversed(days) if day.coverage != "complete"],
        "deliveries": list((waiting | {d.sink: d for d in read_deliveries(data.db)}).values()),
    }


def _problems(data: Snapshot) -> list[str]:
    """What has gone wrong with the model, the poll feeds and scheduled work."""
    jobs = read_jobs(data.db)
    return [
        *read_problems(data.db, data.race, read_active_model(data.store)),
        *get_state(data.db, "poll_feed_failures", []),
        *(f"The {name} failed: {job.error}" for name, job in jobs.items() if job.error),
    ]


def _days(data: Snapshot) -> list[Day]:
    steps = Period(*data.span or (0, 0)).steps(data.step)
    gaps = data.gaps(steps, data.race.names)
    days: dict[int, Counter[str]] = {}
    for time, missing, partial in zip(
        steps, gaps["missing"].tolist(), gaps["partial"].tolist(), strict=True
    ):
        coverage = "missing" if missing else "partial" if partial else "complete"
        if (start := floor(time, DAY)) not in days:
            days[start] = Counter()
        days[start][coverage] += 1
    return [Day(date_of(start), counts) for start, counts in days.items()]

"""Health: a calendar of coverage, the sources and the deliveries."""

from collections import Counter
from datetime import date
from typing import Any, NamedTuple

from pollwatch.store.outbox import Deliveries, read_deliveries
from pollwatch.stream.health import read_health
from pollwatch.times import DAY, date_of, floor
from pollwatch.web.page import Page, Snapshot
from pollwatch.web.places import Period
from pollwatch.web.series import read_gaps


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
    return {
        "title": "Health",
        "health": read_health(data.db, data.race, data.now),
        "months": months,
        "steps": sum((day.steps for day in days), Counter[str]()),
        "gaps": [day for day in reversed(days) if day.coverage != "complete"],
        "deliveries": list((waiting | {d.sink: d for d in read_deliveries(data.db)}).values()),
    }


def _days(data: Snapshot) -> list[Day]:
    steps = Period(*data.span or (0, 0)).steps(data.step)
    gaps = read_gaps(data.db, steps, data.race.names)
    days: dict[int, Counter[str]] = {}
    for time, missing, partial in zip(steps, gaps["missing"], gaps["partial"], strict=True):
        coverage = "missing" if missing else "partial" if partial else "complete"
        if (start := floor(time, DAY)) not in days:
            days[start] = Counter()
        days[start][coverage] += 1
    return [Day(date_of(start), counts) for start, counts in days.items()]

"""Axes with round ticks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pollwatch.times import DAY, HOUR, ceil, date_of, midnight

Values = NDArray[np.float64]  # NaN is a gap.
_Place = TypeVar("_Place", float, Values)
_MOST_TIME_TICKS = 8
_MONDAY = 4 * DAY  # The first one of 1970.


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...] = ()

    def fraction(self, value: _Place) -> _Place:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)


def value_axis(low: float, high: float, label: Callable[[float], str], steps: int = 5) -> Axis:
    """An axis that ends on round numbers, with about as many steps as asked for."""
    if high - low < 1e-9:
        high = low + 1
    rough = (high - low) / steps
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.8)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    values = [round(step * count, 10) for count in range(first, last + 1)]
    return Axis(values[0], values[-1], tuple((value, label(value)) for value in values))


@lru_cache
def time_axis(start: int, end: int) -> Axis:
    """An axis with ticks at the starts of hours, days, weeks, months or years."""
    for step in (HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY):
        if (end - start) / step <= _MOST_TIME_TICKS:
            times = range(ceil(start - _MONDAY, step) + _MONDAY, end, step)
            return Axis(start, end, tuple((time, _day_or_hour(time)) for time in times))
    first, last = (day.year * 12 + day.month - 1 for day in map(date_of, (start, end)))
    needed = (last - first) / _MOST_TIME_TICKS
    stride = next((n for n in (1, 2, 3, 6) if n >= needed), 12 * math.ceil(needed / 12))
    days = [date(m // 12, m % 12 + 1, 1) for m in range(ceil(first, stride), last + 1, stride)]
    ticks = ((midnight(day), f"{day:%Y}" if day.month == 1 else f"{day:%b}") for day in days)
    return Axis(start, end, tuple(tick for tick in ticks if start <= tick[0] < end))


def _day_or_hour(time: int) -> str:
    moment = datetime.fromtimestamp(time, UTC)
    return f"{moment:%H:%M}" if moment.hour else f"{moment.day} {moment:%b}"

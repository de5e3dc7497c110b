"""The timetable of a source that is asked for one interval after another."""

from collections.abc import Iterator
from threading import Event

from pollwatch.store.sources import SourceState
from pollwatch.stream.sources.base import Clock, pause
from pollwatch.times import DAY, HOUR, floor

SETTLE_SECONDS = 30  # A search index is a little behind the clock.
_RECEIPT_SECONDS = 30


def intervals(
    state: SourceState, every: int, stop: Event, clock: Clock, grain: int = 1
) -> Iterator[tuple[int, int] | None]:
    """Each interval once it has passed, and None whenever a receipt is due in between.

    The cursor is the end of the last interval. A new source starts with the hour in progress,
    because posts added to closed hours would look like a surge. Ends are multiples of `grain`.
    """
    resumed = (state.cursor or "").isdecimal()
    start = floor(int(state.cursor or 0), grain) if resumed else floor(int(clock()), HOUR)
    due = start + grain  # Ask at once, so that a broken source shows itself at once.
    receipt_due = 0.0
    while True:
        now = clock()
        settled = floor(int(now) - SETTLE_SECONDS, grain)
        if due <= settled:
            turn = _last_turn(settled, every)
            end = min(turn if turn > start else settled, floor(start + DAY, HOUR))
            yield start, end
            start, due = end, _next_turn(end, every)
        elif now >= receipt_due:
            receipt_due = now + _RECEIPT_SECONDS
            yield None
        else:
            pause(stop, 0.1)


def _last_turn(time: int, every: int) -> int:
    """Turns that are under an hour apart also fall on each hour, so that it can close."""
    return max(floor(time, every), floor(time, HOUR) if every < HOUR else 0)


def _next_turn(time: int, every: int) -> int:
    turn = floor(time, every) + every
    return min(turn, floor(time, HOUR) + HOUR) if every < HOUR else turn

"""A race's step, the span of time that has windows, and the hours that must be computed again."""

from collections.abc import Iterable

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.db import Db, get_state, set_state
from pollwatch.times import DAY, HOUR, ceil, floor

STEPS = {"hour": HOUR, "day": DAY}
STEP_NAMES = {seconds: name for name, seconds in STEPS.items()}


def read_step(db: Db) -> int:
    """Seconds in one window."""
    return int(get_state(db, "step", HOUR))


def read_span(db: Db) -> tuple[int, int] | None:
    """The start of the first window and the end of the last. Every step between has windows."""
    span = get_state(db, "span")
    return (span[0], span[1]) if span else None


def read_closed(db: Db) -> int | None:
    """The time up to which the monitor has issued forecasts and alerts."""
    closed: int | None = get_state(db, "closed")
    return closed


def extend_span(db: Db, start: int, end: int) -> None:
    step = read_step(db)
    start, end = floor(start, step), ceil(end, step)
    old_start, old_end = read_span(db) or (start, start)
    if start < old_start or end > old_end or old_start == old_end:
        mark_dirty(db, [*range(start, old_start, step), *range(old_end, end, step)])
        set_state(db, "span", [min(start, old_start), max(end, old_end)])


def mark_dirty(db: Db, hours: Iterable[int]) -> None:
    db.executemany("INSERT OR IGNORE INTO dirty VALUES (?)", ((hour,) for hour in hours))


def rebuild_windows(db: Db) -> None:
    """Drop every window, so that all are computed again from the stored posts and counts."""
    span = read_span(db)
    db.execute("DELETE FROM windows")
    db.execute("DELETE FROM revisions")
    set_state(db, "span", None)
    if span:
        extend_span(db, *span)


def adopt_step(db: Db, race: Race, counts_step: int | None = None) -> None:
    """Take the step from race.toml, or from counts that are the race's first data."""
    step = read_step(db)
    wanted = STEPS[race.step] if race.step else step
    if counts_step and counts_step != wanted:
        if race.step or read_span(db):
            raise PollwatchError(
                f"These counts are by the {STEP_NAMES[counts_step]}, but the race's step is one "
                f'{STEP_NAMES[wanted]}. Set step = "{STEP_NAMES[counts_step]}" in race.toml, '
                "or start a new race for them."
            )
        wanted = counts_step
    if wanted == step:
        return
    if db.execute("SELECT 1 FROM counts").fetchone():
        raise PollwatchError(
            f"{race.folder / 'race.toml'}: the stored counts are by the {STEP_NAMES[step]}, so the "
            "step cannot change. Remove `step`, or start a new race."
        )
    set_state(db, "step", wanted)
    if (closed := read_closed(db)) is not None:
        set_state(db, "closed", floor(closed, wanted))
    rebuild_windows(db)

"""Background jobs, whose last runs are remembered across restarts."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from threading import Event

from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.stream.threads import explain, in_background
from pollwatch.times import MINUTE

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str  # As in "The <name> failed".
    seconds: float  # Between runs.
    run: Callable[[Event], object]  # The event is set when the program is stopping.


@dataclass(frozen=True)
class JobState:
    tried: int | None = None
    succeeded: int | None = None
    failures: int = 0  # Since the last success.
    error: str | None = None


def read_jobs(db: Db) -> dict[str, JobState]:
    return {name: JobState(**state) for name, state in get_state(db, "jobs", {}).items()}


def run_if_due(store: Store, job: Job, now: int, stop: Event) -> None:
    """Run a job that is due. After a failure it is due in a minute, then in two, and so on."""
    with store.read() as db:
        state = read_jobs(db).get(job.name, JobState())
    wait = (
        min(job.seconds, MINUTE << min(state.failures - 1, 20)) if state.failures else job.seconds
    )
    if state.tried is not None and 0 <= now - state.tried < wait:
        return
    try:
        job.run(stop)
        state = JobState(now, now)
    except Exception as error:
        if stop.is_set():
            return
        state = replace(state, tried=now, failures=state.failures + 1, error=explain(error))
        log.warning("The %s failed and will be tried again: %s", job.name, state.error)
    with store.write() as db:
        set_state(db, "jobs", get_state(db, "jobs", {}) | {job.name: asdict(state)})


@contextmanager
def scheduling(store: Store, jobs: Sequence[Job]) -> Iterator[None]:
    """Run jobs for the length of the block, a thread each so that a slow one delays no other."""
    with in_background({job.name: partial(_keep_running, store, job) for job in jobs}, patience=1):
        yield


def _keep_running(store: Store, job: Job, stop: Event) -> None:
    while not stop.is_set():
        try:
            run_if_due(store, job, int(time.time()), stop)
            stop.wait(min(job.seconds, 5))
        except Exception as error:
            log.error("The %s is paused: %s", job.name, explain(error))
            stop.wait(MINUTE)
    store.close()

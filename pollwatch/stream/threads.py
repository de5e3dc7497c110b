"""Work that runs beside the main thread, and the signals that end it."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from pollwatch.errors import PollwatchError

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def in_background(
    work: Mapping[str, Callable[[threading.Event], None]], patience: float = 3
) -> Iterator[None]:
    """Run each function in a named thread. At the block's end, set its event and wait a little.

    A thread that is still busy is left behind: every write is a transaction, so nothing is lost.
    """
    stop = threading.Event()
    threads = [
        threading.Thread(target=function, args=(stop,), name=name, daemon=True)
        for name, function in work.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        give_up = time.monotonic() + patience
        for thread in threads:
            thread.join(max(0, give_up - time.monotonic()))


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """An event that SIGTERM or Ctrl-C sets. A second signal ends the process at once."""
    stop = threading.Event()

    def handle(_number: int, _frame: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        # The interrupted code may hold the event's lock, so another thread sets it.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, handle) for number in _SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def explain(error: Exception) -> str:
    """A failure's cause in one line. One that nobody foresaw is also logged in full."""
    if isinstance(error, PollwatchError | OSError):
        return str(error)
    log.error("Unexpected error.", exc_info=error)
    return f"unexpected {type(error).__name__}; see the log."

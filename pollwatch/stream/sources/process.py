"""Running a scraper: no shell, a time limit, and nothing left running afterwards."""

import logging
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import IO

from pollwatch.errors import PollwatchError
from pollwatch.stream.sources.base import pause

log = logging.getLogger(__name__)

MOST_BYTES = 4 << 30
_TAIL_BYTES = 600


def run_scraper(
    argv: Sequence[str], folder: Path, output: Path, seconds: float, stop: Event
) -> None:
    """Run a program in `folder` with its standard output in a file. It must exit with 0."""
    with output.open("wb") as printed, tempfile.TemporaryFile() as messages:
        try:
            process = subprocess.Popen(
                argv,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=messages,
                start_new_session=True,
            )
        except OSError as error:
            raise PollwatchError(
                f"{argv[0]}: {error.strerror}. Correct argv in race.toml."
            ) from None
        try:
            fault = _wait(process, (printed, messages), seconds, stop)
        finally:
            # Scrapers start browsers, which must end with them.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if fault:
            # Its own words may hold a login, so they go to the log and not into an alert.
            if words := _last_words(messages):
                log.warning("%s said: %r", argv[0], words)
            raise PollwatchError(f"{argv[0]} {fault}")


def _wait(
    process: subprocess.Popen[bytes], files: Sequence[IO[bytes]], seconds: float, stop: Event
) -> str | None:
    began = time.monotonic()
    while process.poll() is None:
        elapsed = time.monotonic() - began
        if elapsed > seconds:
            return f"was ended after {seconds:g} s. If it needs longer, raise timeout_seconds."
        if sum(os.fstat(file.fileno()).st_size for file in files) > MOST_BYTES:
            return f"was ended for printing over {MOST_BYTES >> 30} GiB. Narrow its query."
        pause(stop, min(0.002 + elapsed / 10, 0.1))
    if process.returncode:
        return f"exited with status {process.returncode}. Run it by hand to see why."
    return None


def _last_words(messages: IO[bytes]) -> str:
    messages.seek(max(messages.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return messages.read().decode(errors="replace").strip()

"""A trained, simulated race to break, and ways to break it."""

import subprocess
import sys

from pollwatch.store.db import Store
from pollwatch.store.exports import EXPORTS, export_table, to_csv

POLLWATCH = [sys.executable, "-m", "pollwatch"]


def exports(folder):
    store = Store(folder)
    with store.read() as db:
        tables = {name: to_csv(export_table(db, name)) for name in EXPORTS}
    store.close()
    return tables


def start(folder, *arguments, program=POLLWATCH, **options):
    command = [*program, "-C", folder, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, command)), **(pipes | options))


def finish(process):
    """The exit status and standard error."""
    _, messages = process.communicate(timeout=300)
    return process.returncode, messages

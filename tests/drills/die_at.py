"""Run pollwatch, and kill it with SIGKILL just after the nth call of one function.

python -m tests.drills.die_at MODULE FUNCTION N ARGUMENT...
"""

import os
import signal
import sys
from importlib import import_module
from itertools import count

from pollwatch.cli.main import main

module, name, fatal = import_module(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))
function, calls = getattr(module, name), count(1)


def dying(*arguments, **options):
    result = function(*arguments, **options)
    if next(calls) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return result


setattr(module, name, dying)
main()

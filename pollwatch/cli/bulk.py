"""Process-wide settings for a command that reads many posts and then exits."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_for_bulk() -> None:
    """Does nothing in a program that has loaded Polars, whose settings are not ours to change."""
    if "polars" in sys.modules:
        return
    # Batches already fill the cores, so the libraries' own threads would only wait and spin.
    for name in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Looking for cycles among the libraries' objects takes a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # glibc would return each batch's buffers to the system, which clears them for the next.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)

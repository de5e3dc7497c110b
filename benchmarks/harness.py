"""Timing, and the table that every benchmark prints."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("POLLWATCH_SHARED", ROOT.parent / "shared"))
CACHE = ROOT / ".cache" / "bench"  # Generated inputs, kept between runs.
PEER_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
POLLWATCH = [sys.executable, "-m", "pollwatch"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float | None = None
    peak_mb: float | None = None
    output: str = ""


def need_shared():
    if not (SHARED / "data").is_dir():
        print(f"Skipped: no real data in {SHARED}; set POLLWATCH_SHARED.")
        sys.exit(0)
    return SHARED / "data"


def time_process(*argv, env=None):
    """Time a whole process, and take its peak memory."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        # Linux hands a parent's peak on to its child, so a small process stands in between.
        command = [sys.executable, "-S", str(ROOT / "benchmarks" / "timed.py"), *map(str, argv)]
        done = subprocess.run(command, stdout=out, stderr=err, env=os.environ | (env or {}))
        out.seek(0)
        err.seek(0)
        messages = err.read().decode(errors="replace")
        if done.returncode:
            raise RuntimeError(f"{argv} failed:\n{messages}")
        return Cost(*map(float, messages.split()[-3:]), out.read().decode(errors="replace"))


def time_call(function, repeats=3):
    """The best of a few calls, after one that warms up. The peak is this whole process's."""
    function()
    costs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        function()
        costs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return Cost(*min(costs), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def heading(title):
    print(f"\n## {title}\n\n| Case | Time | Peak memory | Peer | Ratio | Note |\n|{'---|' * 6}")


def row(case, ours, peer_name="", peer=None, note=""):
    """Print one case. The ratio is the peer's time over ours."""
    peak = f"{ours.peak_mb:,.0f} MB" if ours.peak_mb else ""
    against = f"{peer_name}: {duration(peer.seconds)}" if peer else ""
    ratio = f"{peer.seconds / ours.seconds:,.1f}×" if peer else ""
    print(
        f"| {case} | {duration(ours.seconds)} | {peak} | {against} | {ratio} | {note} |", flush=True
    )


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"

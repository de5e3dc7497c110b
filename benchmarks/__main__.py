"""Run every benchmark, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = (
    "commands",
    "posts",
    "stance",
    "polls",
    "shapelets",
    "ucr",
    "backtest",
    "skill",
    "page",
    "bluesky",
    "stack",
)

failed = [
    name
    for name in BENCHMARKS
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)

"""Every command as a whole process, on a usual simulated race and on ten times each dimension."""

import shutil
import statistics
import sys
import time

import polars as pl

from benchmarks.harness import CACHE, POLLWATCH, Cost, heading, row, time_process
from pollwatch.features.coverage import Claim
from pollwatch.offline.simulate import write_race
from pollwatch.offline.simulated_text import CANDIDATES
from pollwatch.race import load_race
from pollwatch.store.author_key import author_key
from pollwatch.store.db import Store, set_state
from pollwatch.store.timeline import read_closed
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.enrich import Enricher
from pollwatch.stream.monitor import Monitor
from pollwatch.stream.watchers import all_watchers
from pollwatch.tables import POSTS
from pollwatch.times import HOUR

END = 1_767_225_600  # 2026-01-01
DAYS = 180
COPIES = "abcdefghi"


def rewrite(path, copy):
    table = pl.read_csv(path, infer_schema=False)
    pl.concat([table, *(table.with_columns(copy(letter)) for letter in COPIES)]).write_csv(path)


def more_posts(files, _folder):
    for path in (files.history, files.recent):
        rewrite(path, lambda letter: pl.col("id", "author_id") + letter)


def more_polls(files, _folder):
    rewrite(files.polls, lambda letter: pl.col("pollster") + letter)


def more_candidates(files, folder):
    names = "(" + "|".join(CANDIDATES) + ")"
    for path in (files.history, files.recent):
        rewrite(
            path,
            lambda letter: [
                pl.col("id") + letter,
                pl.col("text").str.replace(names, "${1}" + letter),
            ],
        )
    copies = {name + letter: pl.col(name) / 15 for letter in COPIES for name in CANDIDATES}
    polls = pl.read_csv(files.polls).with_columns(pl.col(CANDIDATES) * 0.4, **copies)
    polls.write_csv(files.polls, float_precision=1)
    with (folder / "race.toml").open("a") as settings:
        settings.writelines(f'[[candidates]]\nname = "{name}"\n' for name in copies)


SIZES = {
    "usual": (DAYS, None),
    "10× posts": (DAYS, more_posts),
    "10× polls": (DAYS, more_polls),
    "10× candidates": (DAYS, more_candidates),
    "10× days": (DAYS * 10, None),
}


def time_commands(folder, files):
    commands = {
        "--help": ["--help"],
        "init --from-polls": ["init", "proposed", "--from-polls", files.polls],
        "match": ["match", files.history],
        "import": ["import", files.history],
        "import again": ["import", files.history],
        "polls import": ["polls", "import", files.polls],
        "polls fit": ["polls", "fit"],
        "polls evaluate": ["polls", "evaluate"],
        "train": ["train"],
        "run --replay": ["run", "--replay", files.recent],
        "backtest": ["backtest"],
        "retrain": ["retrain"],
        "models list": ["models", "list"],
        "status": ["status"],
        "export windows": ["export", "windows", "-o", folder / "windows.csv"],
        "export forecasts": ["export", "forecasts"],
        "report": ["report"],
        "backup": ["backup", folder / "copy"],
    }
    for name, arguments in commands.items():
        yield name, time_process(*POLLWATCH, "-C", folder, *arguments)
    (folder / "counts").mkdir()
    shutil.copy(folder / "race.toml", folder / "counts")
    counts = ["-C", folder / "counts", "import-counts", folder / "windows.csv"]
    yield "import-counts", time_process(*POLLWATCH, *counts)
    yield "close and score one hour", time_one_hour(folder)


def time_one_hour(folder):
    """The median over 48 live hours that follow the stored history."""
    race, store = load_race(folder), Store(folder)
    monitor, enrich = (
        Monitor(race, store, all_watchers(race, store)),
        Enricher(race, author_key(store)),
    )
    with store.write() as db:
        start = read_closed(db)
        set_state(db, "live_since", start)
    seconds = []
    for hour in range(start, start + 48 * HOUR, HOUR):
        posts = [
            (f"{hour}-{name}-{n}", hour + n, f"{name} is great", str(n), False, False, None)
            for name in race.names
            for n in range(12)
        ]
        receipt = Receipt(claims=(Claim(hour, hour + HOUR),), live=False)
        monitor.ingest(
            enrich(Batch(receipt, pl.DataFrame(posts, POSTS, orient="row"))), hour + HOUR
        )
        began = time.perf_counter()
        monitor.advance(hour + HOUR + race.grace_seconds)
        seconds.append(time.perf_counter() - began)
    return Cost(statistics.median(seconds))


def main():
    root = CACHE / "commands"
    shutil.rmtree(root, ignore_errors=True)
    time_process(*POLLWATCH, "demo", root / "warm-up", "--days", 120)
    heading("Commands: the demo")
    row("demo", time_process(*POLLWATCH, "demo", root / "demo"))
    cold = {"NUMBA_CACHE_DIR": str(root / "cold")}
    row("demo, first run", time_process(*POLLWATCH, "demo", root / "demo", env=cold))
    for size in sys.argv[1:] or SIZES:
        days, enlarge = SIZES[size]
        folder = root / size.replace("× ", "-")
        files = write_race(folder, END, days, seed=7)
        if enlarge:
            enlarge(files, folder)
        heading(f"Commands: simulated race, {size}")
        for name, cost in time_commands(folder, files):
            row(name, cost, note=f"{cost.cpu_seconds:.1f} CPU s" if cost.cpu_seconds else "")


if __name__ == "__main__":
    main()

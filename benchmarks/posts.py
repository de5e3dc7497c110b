"""`pollwatch import` beside the scripts that people write for the same job, as whole processes.

python -m benchmarks.posts [--vader] [--huge]

The texts and authors are real posts about Canada's 2019 leaders, repeated under new ids and times.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import (
    CACHE,
    PEER_PYTHON,
    POLLWATCH,
    heading,
    need_shared,
    row,
    time_process,
)
from pollwatch.times import DAY, ISO_FORMAT, TWITTER_EPOCH_MS

PEERS = Path(__file__).with_name("posts_peers.py")
NAMES = r"(?i)(?:^|[\s@#])(?:trudeau|justintrudeau|scheer|andrewscheer|singh|elizabethmay)(?:\s|$)"
START, DAYS = 1_553_817_600, 125
PIECE = 500_000


def real_posts(data):
    files = sorted((data / "canada-2019" / "posts").iterdir())
    posts = pl.concat(pl.read_csv(f, columns=["text", "author_id"]) for f in files)
    return posts.filter(pl.col("text").str.contains(NAMES))


def posts_file(data, count, suffix="csv", shuffled=False):
    path = CACHE / f"posts-{count}{'-shuffled' * shuffled}.{suffix}"
    if path.exists():
        return path
    CACHE.mkdir(parents=True, exist_ok=True)
    real, random = real_posts(data), np.random.default_rng(0)
    milliseconds = random.integers(START * 1000, (START + DAYS * DAY) * 1000, count)
    if not shuffled:
        milliseconds.sort()
    with path.with_suffix(".part").open("wb") as file:
        for start in range(0, count, PIECE):
            times = milliseconds[start : start + PIECE]
            piece = real[random.integers(0, real.height, len(times))].select(
                id=(times - TWITTER_EPOCH_MS) << 22 | np.arange(start, start + len(times)) % 2**22,
                created_at=pl.Series(times).cast(pl.Datetime("ms")).dt.to_string(ISO_FORMAT),
                author_id="author_id",
                text="text",
            )
            if suffix == "csv":
                piece.write_csv(file, include_header=not start)
            else:
                piece.write_ndjson(file)
    return path.with_suffix(".part").rename(path)


def time_import(data, path):
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        shutil.copy(data / "canada-2019" / "race.toml", folder)
        return time_process(*POLLWATCH, "-C", folder, "import", path)


def time_peer(data, peer, path):
    race = data / "canada-2019" / "race.toml"
    return time_process(PEER_PYTHON, PEERS, peer, race, path, CACHE / "stance-peer.joblib")


def compare(data, case, path, vader=False):
    ours = time_import(data, path)
    note = f"{ours.cpu_seconds:.1f} CPU s"
    peers = {"polars": "Polars and scikit-learn"} | ({"vader": "pandas and VADER"} if vader else {})
    for peer, name in peers.items():
        cost = time_peer(data, peer, path)
        row(case, ours, name, cost, f"{note}; peer {cost.cpu_seconds:.1f} CPU s")
    return ours


def alone(data, case, path, usual):
    ours = time_import(data, path)
    note = f"{ours.cpu_seconds:.1f} CPU s; {ours.seconds / usual.seconds:.1f}× the 2 million in CSV"
    row(case, ours, note=note)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vader", action="store_true", help="run VADER on 2 million too: minutes")
    parser.add_argument("--huge", action="store_true", help="add 12 million posts: 4 GB of disk")
    options = parser.parse_args()
    data = need_shared()
    time_import(data, posts_file(data, 20_000))  # The first run compiles.
    time_import(data, posts_file(data, 20_000, "jsonl"))
    time_peer(data, "train", data / "stance" / "p-stance.csv.gz")

    heading("Importing posts")
    compare(data, "20,000 posts, CSV", posts_file(data, 20_000), vader=True)
    compare(data, "200,000 posts, CSV", posts_file(data, 200_000), vader=True)
    usual = compare(data, "2 million posts, CSV", posts_file(data, 2_000_000), options.vader)
    alone(data, "2 million, JSON Lines", posts_file(data, 2_000_000, "jsonl"), usual)
    alone(data, "2 million, shuffled CSV", posts_file(data, 2_000_000, shuffled=True), usual)
    alone(data, "Canada 2019: 525,557 posts in 124 gzip files", data / "canada-2019/posts", usual)
    if options.huge:
        alone(data, "12 million posts, CSV", posts_file(data, 12_000_000), usual)
        alone(data, "12 million, shuffled CSV", posts_file(data, 12_000_000, shuffled=True), usual)


if __name__ == "__main__":
    main()

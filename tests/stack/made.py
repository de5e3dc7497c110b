"""Small races, posts and records for the stack's tests."""

import json

import polars as pl

from pollwatch.race import load_race
from pollwatch.tables import POSTS
from pollwatch.times import DAY

START = 19_000 * DAY
AWKWARD = ('O\'Neil, "Al" = 1', "back\\slash\\, /and\\ more", "ends in \\", "Zoë $x (é)")


def make_race(folder, name="Test race", names=("Alpha", "Beta"), settings="sources = []"):
    """Whatever their names, the candidates answer to alpha, beta, gamma and delta."""
    tables = "".join(
        f'[[candidates]]\nname = {json.dumps(each)}\naliases = ["{alias}"]\n'
        for each, alias in zip(names, ("alpha", "beta", "gamma", "delta"), strict=False)
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "race.toml").write_text(f"name = {json.dumps(name)}\n{settings}\n{tables}")
    return load_race(folder)


def make_posts(times, text="I like alpha", prefix="post"):
    rows = [
        (f"{prefix}-{time}-{n}", time, text, f"raw-author-{n}", False, False, "en")
        for n, time in enumerate(times)
    ]
    return pl.DataFrame(rows, POSTS, orient="row")


class MemoryTopic:
    """Enough of `posts` for a Sender: it keeps (partition, offset, value) in order of sending."""

    def __init__(self, partitions):
        self.partitions, self.records, self.fails = partitions, [], False

    def send(self, value, partition):
        if self.fails:
            raise TimeoutError
        offset = sum(record[0] == partition for record in self.records)
        self.records.append((partition, offset, value))
        return offset + 1

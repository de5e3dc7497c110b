"""Small races and posts for the tests of the engine."""

import csv
import io

import polars as pl

from pollwatch.race import load_race
from pollwatch.store.author_key import author_key
from pollwatch.store.db import Store
from pollwatch.store.windows import read_windows
from pollwatch.stream.batch import FROM_FILES, Batch, Receipt
from pollwatch.stream.enrich import Enricher
from pollwatch.stream.importing import import_posts
from pollwatch.stream.monitor import Monitor
from pollwatch.tables import POSTS
from pollwatch.times import DAY, HOUR, iso

START = 1_561_939_200  # 2019-07-01T00:00:00Z
LATER = START + 1000 * DAY
CANDIDATES = '[[candidates]]\nname = "Alder"\n[[candidates]]\nname = "Birch"\n'


def make_race(folder, settings="sources = []", tables=CANDIDATES):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "race.toml").write_text(f'name = "Test"\n{settings}\n{tables}', encoding="utf-8")
    return load_race(folder), Store(folder)


def post(id, time, text="Alder", author=None, repost=False, reply=False, lang=None):
    return (str(id), time, text, author or f"author-{id}", repost, reply, lang)


def table(posts):
    return pl.DataFrame(list(posts), POSTS, orient="row")


def steady(hours, each=30, text="Alder speaks", first=0):
    """Posts spread evenly over each of the hours, counted from START."""
    return [
        post(f"{hour}-{first + n}", START + hour * HOUR + n * HOUR // each, text)
        for hour in hours
        for n in range(each)
    ]


def load(race, store, *batches, replay=False):
    posts = (Batch(FROM_FILES, table(batch)) for batch in batches)
    return import_posts(race, store, posts, LATER, replay)


def windows(store, candidate=None):
    with store.read() as db:
        return read_windows(db, candidate=candidate)


def write_csv(path, posts):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(id, iso(time), text, author) for id, time, text, author, *_ in posts]
        csv.writer(file).writerows([("id", "created_at", "text", "author_id"), *rows])
    return path


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


class Live:
    """A monitor that a test feeds by hand."""

    def __init__(self, race, store, watchers=(), sinks=()):
        self.monitor = Monitor(race, store, watchers, sinks)
        self.enrich = Enricher(race, author_key(store))
        self.advance = self.monitor.advance

    def send(self, now, posts=(), source="bluesky", **receipt):
        self.monitor.ingest(self.enrich(Batch(Receipt(source, **receipt), table(posts))), now)

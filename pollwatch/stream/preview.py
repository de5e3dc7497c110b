"""What an import would match, without storing it."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features.matching import Keys
from pollwatch.features.mentions import SHORT_ID_BYTES
from pollwatch.features.scorer import Scorer
from pollwatch.inputs.posts import Report, read_posts
from pollwatch.race import Race
from pollwatch.store.exports import to_csv
from pollwatch.stream.importing import on_all_cores
from pollwatch.times import HOUR, MINUTE

log = logging.getLogger(__name__)

_HEADER = "id,created_at,candidate,stance,text\n"
REMEMBERED_POSTS = 50_000_000
_LONGEST_RUN = 8_000_000


class _Seen:
    """The hashes of the latest posts, in sorted runs that merge as they grow."""

    def __init__(self) -> None:
        self._runs: list[Keys] = []

    def add(self, keys: Keys) -> NDArray[np.bool_]:
        """Remember keys, and mark those that are new."""
        new, rows = np.unique(keys, return_index=True)
        for run in self._runs:
            unseen = run[np.searchsorted(run, new) % len(run)] != new
            new, rows = new[unseen], rows[unseen]
        while self._runs and len(self._runs[-1]) <= min(2 * len(new), _LONGEST_RUN - len(new)):
            new = np.sort(np.concatenate([self._runs.pop(), new]))
        if len(new):
            self._runs.append(new)
        while sum(map(len, self._runs[1:])) >= REMEMBERED_POSTS:
            del self._runs[0]
        marks = np.zeros(len(keys), np.bool_)
        marks[rows] = True
        return marks


def preview_matches(race: Race, paths: Sequence[Path], unmatched: bool) -> Iterator[str]:
    """CSV in pieces, with a row for each distinct post and each candidate that it names."""
    scorer, names, report = Scorer.for_race(race), pl.Series(race.names), Report()
    seen = _Seen()

    def first_sight(posts: pl.DataFrame) -> pl.DataFrame:
        unit = pl.when(pl.col("id").str.len_bytes() <= SHORT_ID_BYTES).then(MINUTE).otherwise(HOUR)
        keys = posts.select(pl.struct("id", pl.col("time") // unit).hash()).to_series()
        return posts.filter(seen.add(keys.to_numpy()))

    def as_csv(posts: pl.DataFrame) -> str:
        found = scorer.score(posts["text"], posts["lang"])
        found = found.with_columns(candidate=names.gather(found["candidate"]))
        rows = posts.with_row_index("row").join(
            found, on="row", how="left" if unmatched else "inner", maintain_order="left_right"
        )
        stance = pl.col("stance").cast(pl.Float64).round(4)
        columns = "id", pl.col("time").alias("created_at"), "candidate", stance, "text"
        return to_csv(rows.select(columns), header=False)

    pieces = on_all_cores(as_csv, map(first_sight, read_posts(paths, race.posts, report)))
    yield _HEADER + next(pieces, "")  # A file that is refused at once prints nothing.
    yield from pieces
    log.info("%s", report.describe())

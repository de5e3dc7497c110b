"""What an import would match, without storing it."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from pollwatch.features.scorer import Scorer
from pollwatch.inputs.posts import Report, read_posts
from pollwatch.race import Race
from pollwatch.store.exports import to_csv
from pollwatch.stream.importing import on_all_cores

log = logging.getLogger(__name__)

_HEADER = "id,created_at,candidate,stance,text\n"


def preview_matches(race: Race, paths: Sequence[Path], unmatched: bool) -> Iterator[str]:
    """CSV in pieces, with a row for each distinct post and each candidate that it names."""
    scorer, names, report = Scorer.for_race(race), pl.Series(race.names), Report()
    seen: set[int] = set()

    def first_sight(posts: pl.DataFrame) -> pl.DataFrame:
        keys = posts.select(pl.struct("id", pl.col("time") // 3600).hash()).to_series()
        return posts.filter([not (key in seen or seen.add(key)) for key in keys.to_list()])  # type: ignore[func-returns-value]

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

"""Matching, stance and hashing for one batch. It keeps no state, so it scales by running more."""

import json
import zlib
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from pollwatch.features import mentions
from pollwatch.features.coverage import activity_of
from pollwatch.features.hashing import hash_text
from pollwatch.features.packing import pack_posts
from pollwatch.features.scorer import Scorer
from pollwatch.race import Race
from pollwatch.stream.batch import Batch, Mentions
from pollwatch.tables import utf8_buffers
from pollwatch.times import HOUR


class Enricher:
    """Turns batches into mentions. One enricher serves any number of threads."""

    def __init__(self, race: Race, author_key: bytes) -> None:
        self.scorer = Scorer.for_race(race)
        self.codes = np.array([mentions.candidate_code(name) for name in race.names], np.uint32)
        rules = sorted((c.name, sorted(c.aliases), sorted(c.exclude)) for c in race.candidates)
        self.matching = zlib.crc32(json.dumps([rules, self.scorer.model_id]).encode()) or 1
        self._author_key = author_key

    def __call__(self, batch: Batch) -> Mentions:
        posts, receipt = batch.posts, batch.receipt
        keys = hash_text(posts["id"])
        return Mentions(
            msgspec.structs.replace(receipt, deleted_posts=(), deleted_authors=()),
            matching=self.matching,
            posts=posts.height,
            chunks=tuple(self._chunks(posts, keys)) if posts.height else (),
            activity=tuple(activity_of(posts["time"].to_numpy(), keys)) if receipt.inferred else (),
            counts=batch.counts,
            deleted_posts=_signed_hashes(receipt.deleted_posts),
            deleted_authors=_signed_hashes(receipt.deleted_authors, self._author_key),
        )

    def _chunks(self, posts: pl.DataFrame, keys: NDArray[np.uint64]) -> list[mentions.Chunk]:
        ids, languages, texts = (utf8_buffers(posts[name]) for name in ("id", "lang", "text"))
        found = self.scorer.score_utf8(texts, posts["lang"])
        times, rows = posts["time"].to_numpy(), found["row"].to_numpy().astype(np.int64)
        order = np.argsort(times[rows] // HOUR, kind="stable")
        rows = rows[order]
        author_size = posts["author"].str.len_bytes().fill_null(0).to_numpy().clip(0, 255)
        authors = hash_text(posts["author"], self._author_key) * (author_size > 0)
        flags = (
            mentions.REPOST * posts["repost"].fill_null(False).to_numpy()
            + mentions.REPLY * posts["reply"].fill_null(False).to_numpy()
            + mentions.DELETABLE * posts["id"].str.starts_with("at://").to_numpy()
            + mentions.SHORT_ID * (np.diff(ids[1]) <= mentions.SHORT_ID_BYTES)
        )
        facts = np.empty(len(rows), mentions.FACTS)
        facts["post"], facts["flags"] = keys[rows], flags[rows]
        facts["author"], facts["author_size"] = authors[rows], author_size[rows]
        facts["candidate"] = self.codes[found["candidate"].to_numpy()[order]]
        facts["stance"] = mentions.stance_steps(found["stance"])[order]
        return pack_posts((ids, languages, texts), rows, times[rows], facts)


def _signed_hashes(values: Sequence[str], *key: bytes) -> tuple[int, ...]:
    """As SQLite's integers hold them."""
    if not values:
        return ()
    return tuple(hash_text(pl.Series(values, dtype=pl.String), *key).astype(np.int64).tolist())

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
from pollwatch.features.scorer import Scorer
from pollwatch.race import Race
from pollwatch.stream.batch import Batch, Mentions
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
        found = self.scorer.score(posts["text"], posts["lang"])
        hours = posts["time"].to_numpy()[found["row"].to_numpy()] // HOUR
        found = found[np.argsort(hours, kind="stable")]
        named = posts[found["row"]]
        author_size = named["author"].str.len_bytes().fill_null(0).clip(0, 255).to_numpy()
        facts = np.zeros(named.height, mentions.FACTS)
        facts["post"] = keys[found["row"].to_numpy()]
        facts["author"] = hash_text(named["author"], self._author_key) * (author_size > 0)
        facts["author_size"] = author_size
        facts["candidate"] = self.codes[found["candidate"].to_numpy()]
        facts["stance"] = mentions.stance_steps(found["stance"])
        facts["flags"] = (
            mentions.REPOST * named["repost"].fill_null(False).to_numpy()
            + mentions.REPLY * named["reply"].fill_null(False).to_numpy()
            + mentions.DELETABLE * named["id"].str.starts_with("at://").to_numpy()
        )
        return mentions.pack_posts(named, facts)


def _signed_hashes(values: Sequence[str], *key: bytes) -> tuple[int, ...]:
    """As SQLite's integers hold them."""
    if not values:
        return ()
    return tuple(hash_text(pl.Series(values, dtype=pl.String), *key).astype(np.int64).tolist())

"""Example posts for alerts. An alert keeps only references, so deleted text is gone from it too."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from pollwatch.features.mentions import (
    FACTS,
    REPOST,
    STANCE_STEPS,
    UNSCORED,
    candidate_code,
    split_record,
)
from pollwatch.store.db import Db
from pollwatch.store.posts import unpack_hour
from pollwatch.times import HOUR, TWITTER_EPOCH_MS, floor

_BLUESKY_ID = re.compile(r"at://([\w:.%-]+)/app\.bsky\.feed\.post/([\w:.~-]+)", re.ASCII)


@dataclass(frozen=True)
class Example:
    time: int
    text: str
    stance: float | None
    link: str | None


def pick_examples(
    db: Db, candidate: str, start: int, end: int, lean: int = 0, count: int = 5
) -> list[str]:
    """References to posts by different authors, the most supportive (`lean` 1) or opposing (-1).

    With `lean` 0 they are a fixed random sample.
    """
    hours, found = [], [np.empty(0, FACTS)]
    query = "SELECT hour, facts FROM chunks WHERE hour >= ? AND hour < ? AND length(records)"
    for hour, packed in db.execute(query, (floor(start, HOUR), end)):
        facts = np.frombuffer(packed, FACTS)
        found.append(facts[facts["candidate"] == candidate_code(candidate)])
        hours += [hour] * len(found[-1])
    facts = np.concatenate(found)
    stance = np.where(facts["stance"] == UNSCORED, 0, facts["stance"])
    order = np.lexsort((facts["post"], -lean * stance, facts["flags"] & REPOST))
    by_author: dict[int, str] = {}
    for at in order:
        post = int(facts["post"][at])
        by_author.setdefault(int(facts["author"][at]) or post, f"{hours[at]}-{post:x}")
        if len(by_author) == count:
            break
    return list(by_author.values())


def read_examples(db: Db, candidate: str, references: Iterable[str]) -> Sequence[Example]:
    """The referenced posts whose text is still stored."""
    examples, unpack = [], cache(partial(unpack_hour, db))  # They often share an hour.
    for reference in references:
        hour, post = reference.split("-")
        facts, records = unpack(int(hour))
        same = (facts["post"] == int(post, 16)) & (facts["candidate"] == candidate_code(candidate))
        for at in np.flatnonzero(same)[:1]:
            if records[at]:
                post_id, _, text = split_record(records[at])
                time, stance = int(hour) + int(facts["second"][at]), int(facts["stance"][at])
                score = None if stance == UNSCORED else stance / STANCE_STEPS
                examples.append(Example(time, text, score, link_to(post_id, time)))
    return examples


def link_to(post_id: str, time: int) -> str | None:
    """The address of a post, where its id proves which network it is from."""
    if bluesky := _BLUESKY_ID.fullmatch(post_id):
        return f"https://bsky.app/profile/{bluesky[1]}/post/{bluesky[2]}"
    if re.fullmatch(r"https://[^\s<>\"']+", post_id):
        return post_id
    if re.fullmatch(r"[0-9]{15,19}", post_id):
        created = ((int(post_id) >> 22) + TWITTER_EPOCH_MS) // 1000
        return f"https://x.com/i/status/{post_id}" if abs(created - time) < HOUR else None
    return None

"""The one table of what each tool calls the parts of a post.

Names are compared as `key` spells them, so `user.id` stands for a nested JSON field and also for
the columns `user_id` and `User ID`. In each row, the first name that has a value wins.
"""

from collections.abc import Sequence

import polars as pl

from pollwatch.errors import PollwatchError
from pollwatch.inputs.header import key, listed
from pollwatch.race.posts import PostColumns

_NAMES = {
    "id": "tweet_id_str tweet_id status_id comment_id post_id id_str rest_id id",
    "uri": "uri",
    "link": "permalink permanent_link tweet_url tweet_link status_url twitterUrl link url",
    "time": """
        created_at tweet_created_at tweet_created record.createdAt created_utc datetime date_time
        timestamp_epochs timestamp_utc timestamp tweet_time tweet_timestamp tweet_datetime
        date_created created_time created published_at publish_date posted_at creation_date
        time_utc date_utc tweet_posted_time_utc epoch legacy.created_at indexedAt
    """,
    "date": "date dates datestamp tweet_date post_date created_date",
    "clock": "time",
    "zone": "timezone",
    "text": """
        note_tweet.text note_post.text extended_tweet.full_text full_text rawContent tweet_text
        embedded_text text tweet record.text content tweet_content post_text status_text
        renderedContent legacy.full_text original_text message body tweets post selftext
        comment_text comment
    """,
    "original_text": """
        retweeted_status.note_tweet.text retweeted_status.extended_tweet.full_text
        retweeted_status.full_text retweeted_status.text retweetedTweet.rawContent
        retweetedTweet.content retweetedTweet.text retweet_text reblog.content
    """,
    "original_author": "retweeted_username",
    "warning": "spoiler_text reblog.spoiler_text",
    # A Reddit submission is its title and its own text. Elsewhere a title is that of another page.
    "submission": "selftext",
    "title": "title",
    "author_id": """
        author_id user.id_str user.id author.did account.url account.id from_user_id_str
        from_user_id legacy.user_id_str external_author_id
    """,
    "handle": """
        user.screen_name screen_name user.username author.username author.handle account.acct
        username handle from_user twitter_handle author user author_name
    """,
    "repost": "is_retweet is_repost retweet repost",
    "reposted": """
        retweeted_status.id retweeted_status retweetedTweet.id retweetedTweet retweet_id
        retweeted_id retweet_tweet_id retweet_status_id referenced_tweets.retweeted.id user_rt_id
        reblog.id reblog
    """,
    "reply": "is_reply reply",
    "replied_to": """
        in_reply_to_status_id_str in_reply_to_status_id in_reply_to_id inReplyToTweetId
        inReplyToId referenced_tweets.replied_to.id reply_to_status_id in_reply_to_user_id
        in_reply_to_screen_name record.reply.parent.uri parent_tweet_id replyToSID to
    """,
    "conversation": "conversation_id",
    "lang": "lang language tweet_language record.langs langs",
    # twarc-csv, the only tool with these columns, writes a line break as a backslash and an n.
    "twarc": "__twarc.version __twarc.retrieved_at referenced_tweets.quoted.id",
}
# Every role that a key of `[posts.columns]` stands in for.
_REPLACES = {
    "id": ("id", "uri", "link"),
    "time": ("time", "date"),
    "text": ("text", "original_text", "warning", "title"),
    "author": ("author_id", "handle"),
    "repost": ("repost", "reposted"),
    "reply": ("reply", "replied_to", "conversation"),
    "lang": ("lang",),
}
MAPPING_HINT = "Name it under [posts.columns] in race.toml"


class Columns:
    """Which of a file's columns are worth reading, and the role of each."""

    def __init__(self, mapping: PostColumns) -> None:
        self._mapped: dict[str, str] = mapping.model_dump(exclude_none=True)
        self._standard = {role: list(map(key, names.split())) for role, names in _NAMES.items()}
        self._keys = set(map(key, self._mapped.values())).union(*self._standard.values())
        self._prefixes = {name[:i] for name in self._keys for i in range(1, len(name))}

    def wants(self, name: str) -> bool:
        return key(name) in self._keys

    def wants_inside(self, name: str) -> bool:
        return key(name) in self._prefixes

    def reads(self, name: str) -> bool:
        return self.wants(name) or self.wants_inside(name)

    def is_header(self, keys: list[str]) -> bool:
        return self._missing(keys) is None

    def check(self, names: Sequence[str], place: str) -> None:
        """Refuse a header that lacks a text or a time."""
        if role := self._missing([key(name) for name in names]):
            fix = f'{MAPPING_HINT}, as in {role} = "NAME"'
            if role in self._mapped:
                role, fix = f'"{self._mapped[role]}"', f"Correct {role} in [posts.columns]"
            raise PollwatchError(f"{place}: no {role} column among {listed(names)}. {fix}.")

    def by_role(self, cells: pl.DataFrame) -> dict[str, list[pl.Series]]:
        """The columns for each role that has any, best first."""
        by_key: dict[str, list[pl.Series]] = {}
        for column in cells:
            by_key.setdefault(key(column.name), []).append(column)
        found = self._roles(list(by_key))
        return {role: [c for name in names for c in by_key[name]] for role, names in found.items()}

    def _roles(self, keys: list[str]) -> dict[str, list[str]]:
        """A mapped name holds for the files that have it, so known layouts still need none."""
        mapped = {role: key(name) for role, name in self._mapped.items() if key(name) in keys}
        free = set(keys) - set(mapped.values())
        roles = {role: [n for n in names if n in free] for role, names in self._standard.items()}
        for role, name in mapped.items():
            first, *others = _REPLACES[role]
            roles |= {first: [name]} | {other: [] for other in others}
        return {role: names for role, names in roles.items() if names}

    def _missing(self, keys: list[str]) -> str | None:
        roles = self._roles(keys).keys()
        if "text" not in roles:
            return "text"
        return None if roles & {"time", "date", "clock"} else "time"

"""What each live source last said."""

from dataclasses import astuple, dataclass

from pollwatch.store.db import Db


@dataclass(frozen=True)
class SourceState:
    name: str
    cursor: str | None = None  # Where to resume; only the source understands it.
    reached: int | None = None  # It has nothing more to send from before this time.
    progressed: int | None = None  # When `reached` last moved.
    heard: int = 0  # When it last sent anything, even an error.
    error: str | None = None
    failing_since: int | None = None
    posts: int = 0  # All that it has sent, matched or not, with repeats.
    last_post: int | None = None  # When it last sent a post.
    inferred: bool = False  # It reads files, so it shares their coverage.


def read_sources(db: Db) -> dict[str, SourceState]:
    return {row[0]: SourceState(*row) for row in db.execute("SELECT * FROM sources")}


def write_source(db: Db, state: SourceState) -> None:
    values = astuple(state)
    db.execute(f"INSERT OR REPLACE INTO sources VALUES ({', '.join('?' * len(values))})", values)

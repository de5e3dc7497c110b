"""`pollwatch collect`: from a race's sources, or from files, to Kafka."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

import msgspec
from msgspec.structs import replace

from pollwatch.errors import PollwatchError
from pollwatch.progress import progress
from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.store.sources import SourceState, read_sources, write_source
from pollwatch.stream.backfill import Backfill
from pollwatch.stream.batch import FROM_FILES, Batch
from pollwatch.stream.gaps import Survey
from pollwatch.stream.schedule import scheduling
from pollwatch.stream.sources.base import Deliver
from pollwatch.stream.sources.catalog import open_sources
from pollwatch.stream.sources.pump import pumping
from pollwatch.stream.stack import settings
from pollwatch.stream.stack.points import open_points
from pollwatch.stream.stack.pooling import Pool
from pollwatch.stream.stack.producer import Parcel, Sender, parcels
from pollwatch.stream.stack.topics import Topic, connected
from pollwatch.times import HOUR, Span, ceil, floor, hull

log = logging.getLogger(__name__)

_POOL_SECONDS = 15


def send_files(posts: Topic, batches: Iterable[Batch], replay: bool) -> Span | None:
    """Send every batch or, if reading fails, none. Gives the hours that they reach."""
    sizes, span = [], None
    with tempfile.TemporaryFile() as spool:
        for batch in batches:
            for parcel in parcels(batch):
                sizes.append(spool.write(msgspec.msgpack.encode(parcel)))
                span = hull(span, parcel.span)
        spool.seek(0)
        sender = Sender(posts)
        with progress("Sending posts", len(sizes)) as advance:
            for size in sizes:
                sender.send(msgspec.msgpack.decode(spool.read(size), type=Parcel))
                advance(1)
    hours = span and (floor(span[0], HOUR), ceil(span[1], HOUR))
    if replay:
        sender.deliver(Batch(replace(FROM_FILES, played=hours)))
    return hours


def follow_sources(race: Race, stop: Event) -> None:
    """Send what the sources give until `stop` is set, and fill the gaps that InfluxDB shows."""
    if not race.sources:
        raise PollwatchError(
            f"{race.folder / 'race.toml'} lists no sources. Add one, or give `collect` files."
        )
    store = settings.open_state(race, "collector")
    sources = open_sources(race, store)
    with store.read() as db:
        states = read_sources(db)
    with sending(race) as sender:
        deliver = _pooled(race, partial(_send_and_remember, sender, store))
        backfill = Backfill(race, sources, store, lambda: survey(race), sender.deliver)
        log.info("Collecting %s from %s.", race.name, ", ".join(s.name for s in sources))
        with scheduling(store, backfill.jobs()), pumping(sources, states, deliver):
            stop.wait()


def _send_and_remember(sender: Sender, store: Store, batch: Batch) -> None:
    sender.deliver(batch)
    receipt = batch.receipt
    with store.write() as db:
        state = read_sources(db).get(receipt.source) or SourceState(receipt.source)
        cursor = state.cursor if receipt.cursor is None else receipt.cursor
        write_source(db, SourceState(receipt.source, cursor, error=receipt.error))


def _pooled(race: Race, deliver: Deliver) -> Deliver:
    # Within the grace period, waiting delays no hour.
    seconds = min(_POOL_SECONDS, race.grace_seconds / 4, race.deadline_seconds / 4)
    pools = {s.name: Pool(deliver, seconds) for s in race.sources if s.kind == "bluesky"}
    return lambda batch: pools.get(batch.receipt.source, deliver)(batch)


@contextmanager
def sending(race: Race) -> Iterator[Sender]:
    with connected(race) as topics:
        yield Sender(topics.posts)


def survey(race: Race) -> Survey:
    """What the workers have stored, as InfluxDB has it."""
    points = open_points(race)
    state = points.read_state()
    return Survey(points.read_windows(state), state.step, state.members)

"""Running sources, each in its own thread, and starting them again when they fail."""

import logging
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from threading import Event

from pollwatch.store.sources import SourceState
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.sources.base import Deliver, Refused, Source, Stopped
from pollwatch.stream.threads import explain, in_background

log = logging.getLogger(__name__)

FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0
_STEADY_SECONDS = 60  # A source that lasted this long starts its backoff afresh.


@contextmanager
def pumping(
    sources: Sequence[Source], states: Mapping[str, SourceState], deliver: Deliver
) -> Iterator[None]:
    """Hand every source's batches to `deliver` for the length of the block.

    One source's batches come in order, from one thread. If `deliver` raises, the source starts
    again from its last acknowledged cursor.
    """
    pumps = {
        source.name: partial(pump, source, states.get(source.name), deliver) for source in sources
    }
    with in_background(pumps):
        yield


def pump(source: Source, state: SourceState | None, deliver: Deliver, stop: Event) -> None:
    """Follow one source until `stop`."""
    state = state or SourceState(source.name)
    wait = FIRST_WAIT
    while not stop.is_set():
        began = time.monotonic()
        try:
            with closing(source.follow(state, stop)) as batches:
                for batch in batches:
                    deliver(batch)
                    state = _acknowledged(state, batch.receipt)
        except Stopped:
            return
        except Exception as error:
            if time.monotonic() - began > _STEADY_SECONDS:
                wait = FIRST_WAIT
            if isinstance(error, Refused):
                wait = LONGEST_WAIT
            state = _report(state, explain(error), deliver)
            stop.wait(wait * random.uniform(0.5, 1))
            wait = min(2 * wait, LONGEST_WAIT)


def _acknowledged(state: SourceState, receipt: Receipt) -> SourceState:
    if receipt.error and receipt.error != state.error:
        log.warning("Source %s: %s", state.name, receipt.error)
    elif state.error and not receipt.error:
        log.info("Source %s works again.", state.name)
    cursor = state.cursor if receipt.cursor is None else receipt.cursor
    return replace(state, cursor=cursor, error=receipt.error, inferred=receipt.inferred)


def _report(state: SourceState, cause: str, deliver: Deliver) -> SourceState:
    receipt = Receipt(state.name, error=cause, inferred=state.inferred)
    try:
        deliver(Batch(receipt))
    except Exception as error:
        log.error("Source %s cannot hand over its posts: %s", state.name, explain(error))
    return _acknowledged(state, receipt)

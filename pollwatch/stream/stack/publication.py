"""The poll average, the model and its backtest, on their way from the offline job to a worker."""

import logging

import msgspec

from pollwatch.errors import PollwatchError
from pollwatch.store import polls
from pollwatch.store.db import Db, Store, get_state, set_state
from pollwatch.store.models import active_version, install_model, pack_model
from pollwatch.store.reports import Backtest, read_backtest, write_backtest
from pollwatch.stream.stack.columns import from_columns, squeeze, to_columns
from pollwatch.stream.stack.records import Fit, Published, unsqueezed

log = logging.getLogger(__name__)


def gather(store: Store) -> Published:
    """All that a store has to publish."""
    with store.read() as db:
        version = active_version(db)
        return Published(
            _pack_fit(db) if polls.read_last_date(db) else None,
            pack_model(store.folder, version) if version else None,
            msgspec.to_builtins(read_backtest(db)),
        )


def install(store: Store, published: Published) -> None:
    with store.write() as db:
        if published.fit:
            fit = unsqueezed(published.fit, Fit)
            polls.replace_fit(
                db,
                fit.method,
                {fit.method: from_columns(fit.average, polls.AVERAGE)},
                from_columns(fit.polls, polls.POLLS),
                from_columns(fit.house_effects, polls.HOUSE_EFFECTS),
            )
            set_state(db, "fits_received", count_fits(db) + 1)
        if published.model:
            try:
                install_model(store, published.model)
            except PollwatchError as error:
                if error.__cause__:  # The store failed, and not the bundle.
                    raise
                # The journal keeps it for good, so it must not stop every later rebuild.
                log.warning("A published model was not installed. %s", error)
        if published.backtest:
            write_backtest(db, msgspec.convert(published.backtest, Backtest))


def count_fits(db: Db) -> int:
    return int(get_state(db, "fits_received", 0))


def _pack_fit(db: Db) -> bytes:
    tables = polls.read_average(db), polls.read_polls(db), polls.read_house_effects(db)
    return squeeze(Fit(polls.read_method(db), *map(to_columns, tables)))

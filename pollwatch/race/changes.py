"""Noticing that race.toml or its stance model was changed while a monitor runs."""

import logging
from threading import Event

from pollwatch.errors import PollwatchError
from pollwatch.race.load import load_race
from pollwatch.race.settings import Race

log = logging.getLogger(__name__)


def wait_for_change(race: Race, stop: Event) -> None:
    """Return once race.toml holds other, valid settings, its stance model is new, or `stop`."""
    complaint, stamp = None, race.stance_stamp()
    while not stop.wait(1):
        try:
            if load_race(race.folder) != race:
                log.info("race.toml has changed.")
                return
            if race.stance_stamp() not in (stamp, None):
                log.info("The stance model has changed.")
                return
        except (PollwatchError, OSError) as error:
            if complaint != (complaint := str(error)):
                log.error("%s The earlier settings stay in use.", error)

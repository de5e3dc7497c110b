"""Small simulated races in real stores."""

import shutil
from dataclasses import dataclass, replace

from benchmarks.races import START, open_race
from pollwatch.race import Race, load_race
from pollwatch.store.alerts import read_alerts
from pollwatch.store.db import Store, get_state, set_state
from pollwatch.store.forecasts import read_forecasts
from pollwatch.stream.importing import import_counts
from pollwatch.stream.monitor import Monitor
from pollwatch.stream.scoring import Forecasts
from pollwatch.stream.track_record import Grader
from pollwatch.times import DAY, HOUR


def day(number):
    return START + number * DAY


@dataclass
class Site:
    race: Race
    store: Store

    @property
    def folder(self):
        return self.race.folder

    def copy(self, folder):
        self.store.close()
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Site(load_race(folder), Store(folder))

    def with_settings(self, **settings):
        forecast = self.race.forecast.model_copy(update=settings)
        return replace(self, race=self.race.model_copy(update={"forecast": forecast}))

    def add_counts(self, counts, step=HOUR):
        import_counts(self.race, self.store, counts, step)

    def monitor(self):
        return Monitor(self.race, self.store, [Forecasts(self.race, self.store), Grader(self.race)])

    def play(self, start, end, monitor=None):
        """Close the steps up to `end`, from `start` if none is closed yet."""
        with self.store.write() as db:
            set_state(db, "closed", get_state(db, "closed", start - get_state(db, "step", HOUR)))
            set_state(db, "played_until", end)
        return (monitor or self.monitor()).advance(end)

    def forecasts(self, origin="live"):
        return self.read(read_forecasts, origin)

    def alerts(self, origin="live"):
        return self.read(read_alerts, origin)

    def read(self, reader, *arguments):
        with self.store.read() as db:
            return reader(db, *arguments)


def make_site(folder, simulated, **options):
    return Site(*open_race(folder, simulated, **options))

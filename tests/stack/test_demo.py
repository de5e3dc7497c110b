import time

import polars as pl
import pytest

from pollwatch.race import load_race
from pollwatch.store.db import Store
from pollwatch.store.models import active_version
from pollwatch.stream.stack.settings import race_key
from pollwatch.times import DAY
from tests.stack.panels import PANELS, RULES, VARIABLES, interpolate, values_of

pytestmark = pytest.mark.stack


def test_every_query_has_rows_for_the_demo_and_new_polls_reach_its_worker(site, cli, tmp_path):
    demo = site.start("demo-stack", tmp_path / "demo")
    demo.wait_for(lambda: "dashboards now show" in demo.output, "the demo")
    (folder,) = (tmp_path / "demo").iterdir()
    race, now = load_race(folder), int(time.time())
    influx = site.settle(race).influx

    def ask(query, days=90, interval="1h"):
        query = interpolate(query, race_key(race), race.names[0], now - days * DAY, now, interval)
        return [value for value in values_of(influx.query(query)) if value is not None]

    queries = [target["query"] for panel in PANELS for target in panel["targets"]]
    assert [query for query in queries + [v["query"] for v in VARIABLES] if not ask(query)] == []
    trend, stalled = (rule["data"][0]["model"]["query"] for rule in RULES.values())
    assert min(ask(trend)) > 0 and ask(stalled, days=1)[-1] > 0.01
    assert "(simulated data)" in ask(queries[0])[0]

    last = "SELECT last(estimate) FROM average WHERE candidate =~ /^${candidate:regex}$/"
    before, job = ask(last), site.start("-C", folder, "offline", "--watch")
    job.wait_for(lambda: "Model " in job.output, "the scheduled retraining")
    polls = pl.read_csv(folder / "simulated" / "polls.csv").tail(1)
    polls.with_columns(pl.col(race.names[0]) + 5, pollster=pl.lit("New")).write_csv(
        tmp_path / "new.csv"
    )
    cli("-C", folder, "polls", "import", tmp_path / "new.csv")
    job.wait_for(lambda: ask(last) != before, "the new average")
    with Store(folder).read() as db:
        version = active_version(db)
    job.wait_for(lambda: ask("SELECT last(model) FROM pipeline") == [version], "the model")
    assert [job.stop(), demo.stop()] == [0, 0]

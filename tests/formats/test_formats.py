"""What each released version stored must open, whole. These fixtures are never regenerated.

Each archive is a small simulated race after `import`, `polls import`, `train` and `run --replay`,
with the CSV exports that it gave then, and the posts of a later day.
"""

import shutil
from pathlib import Path

import pytest

from pollwatch.store.alerts import read_alerts
from pollwatch.store.db import Store
from pollwatch.store.examples import read_examples
from pollwatch.store.exports import EXPORTS
from pollwatch.store.models import read_active_model
from tests.core.support import rows_of


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def race(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_an_old_store_exports_what_it_did(cli, race):
    for name in EXPORTS:
        then = rows_of((race / "exports" / f"{name}.csv").read_text(encoding="utf-8"))
        now = rows_of(cli("-C", race, "export", name).out)
        assert then and [{column: row[column] for column in then[0]} for row in now] == then


def test_an_old_alerts_example_posts_can_be_read(race):
    with Store(race).read() as db:
        alert = read_alerts(db, kind="trend-change")[0]
        examples = read_examples(db, alert.candidate, alert.details["examples"])
    assert examples and all(alert.candidate in example.text for example in examples)


def test_an_old_bundle_goes_on_forecasting_from_posts(cli, race):
    before = len(rows_of(cli("-C", race, "export", "forecasts").out))
    cli("-C", race, "run", "--replay", race / "later.csv")
    later = rows_of(cli("-C", race, "export", "forecasts").out)[before:]
    version = read_active_model(Store(race)).version
    assert {(row["model"], row["basis"]) for row in later} == {(version, "posts")}

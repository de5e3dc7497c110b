import polars as pl
import pytest

from benchmarks.races import simulate
from pollwatch.offline.train import train
from tests.forecast.support import day, make_site


@pytest.fixture(scope="session")
def bursts():
    return simulate("burst", 1, days=200)


@pytest.fixture(scope="session")
def trained_once(bursts, tmp_path_factory):
    """Trained on 150 days, with all 200 stored."""
    site = make_site(tmp_path_factory.mktemp("trained"), bursts, until=day(150))
    assert train(site.race, site.store).uses_posts
    site.add_counts(bursts.counts.filter(pl.col("time") >= day(150)))
    return site


@pytest.fixture
def trained(trained_once, tmp_path):
    return trained_once.copy(tmp_path / "race")

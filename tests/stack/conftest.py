import os
from contextlib import closing

import pytest

from tests.stack.fake_grafana import FakeGrafana
from tests.stack.servers import InfluxDb, Kafka
from tests.stack.site import Site


@pytest.fixture(autouse=True)
def no_real_servers(monkeypatch):
    """A developer's own settings must not point a test at their deployment."""
    for name in list(os.environ):
        if name.startswith("POLLWATCH_") and name != "POLLWATCH_SHARED":
            monkeypatch.delenv(name)


def _running(server):
    try:
        yield server.start()
    finally:
        server.kill()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    yield from _running(Kafka(tmp_path_factory.mktemp("kafka")))


@pytest.fixture(scope="session")
def influxdb(tmp_path_factory):
    yield from _running(InfluxDb(tmp_path_factory.mktemp("influxdb")))


@pytest.fixture
def grafana():
    with closing(FakeGrafana()) as fake:
        yield fake


@pytest.fixture
def site(tmp_path, kafka, influxdb, grafana, monkeypatch):
    for server in kafka, influxdb:
        if not server.alive:  # An earlier test failed in the middle of a drill.
            server.start()
    with closing(Site(tmp_path, kafka, influxdb, grafana)) as site:
        for name, value in site.env.items():
            monkeypatch.setenv(name, value)
        yield site
    assert "s3cret" not in site.output
    assert "Traceback" not in site.output, site.output[-5000:]

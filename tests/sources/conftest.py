import pytest


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """The waits that are only there to be polite are made short."""
    monkeypatch.setattr("pollwatch.stream.embedded._TICK_SECONDS", 0.02)
    monkeypatch.setattr("pollwatch.stream.backfill.RETRY_SECONDS", 0)
    monkeypatch.setattr("pollwatch.stream.sources.pump.FIRST_WAIT", 0.02)
    monkeypatch.setattr("pollwatch.stream.sources.pump.LONGEST_WAIT", 0.2)
    monkeypatch.setattr("pollwatch.stream.sources.bluesky.BATCH_SECONDS", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("POLLWATCH_AUTHOR_KEY", "for tests")

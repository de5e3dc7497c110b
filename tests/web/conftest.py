import os
from contextlib import ExitStack

import httpx
import pytest

from pollwatch.web.server import serving
from tests.web.browser import CHROMIUM, launched
from tests.web.races import END, HOSTILE, full_race


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("POLLWATCH_TOKEN", raising=False)


@pytest.fixture(scope="session")
def race(tmp_path_factory):
    return full_race(tmp_path_factory.mktemp("race"))


@pytest.fixture(scope="session")
def hostile_race(tmp_path_factory):
    """Every piece of text that a user or a stranger controls tries to be markup or a formula."""
    return full_race(
        tmp_path_factory.mktemp("hostile"),
        [f"={HOSTILE}/..?a=1#b", "@Birch"],
        days=20,
        title=HOSTILE,
        pollster=f"+{HOSTILE}",
        post=f"{HOSTILE}\x0b",
    )


@pytest.fixture(scope="module")
def visit():
    """Serve a race, with the clock where the test races end, and give a client for it."""
    clients = {}
    with ExitStack() as stack:

        def client(race, now=END):
            if (key := (race[0].folder, now)) not in clients:
                url = stack.enter_context(serving(*race, port=0, clock=lambda: now))
                made = httpx.Client(base_url=url, trust_env=False, timeout=60)
                clients[key] = stack.enter_context(made)
            return clients[key]

        yield client


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with launched() as chromium:
        yield chromium

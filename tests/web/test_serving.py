import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from pollwatch.web.server import serving
from tests.web.races import empty_race

TOKEN = "a-token-for-these-tests"
PATHS = ("", "api/status", "download/polls.csv", "feed.xml", "metrics")


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False) as client:
        yield client


def test_only_this_machines_names_are_answered(race, client):
    own = ("localhost", "LOCALHOST:80", "127.0.0.1:8420", "[::1]:8420")
    foreign = ("other.example", "localhost.example", "127.0.0.1.example", "a.example@localhost", "")
    with serving(*race, port=0) as url:
        assert url.startswith("http://127.0.0.1:")
        for host in own:
            assert client.get(url, headers={"Host": host}).status_code == 200
        for host in foreign:
            for path in PATHS:
                answer = client.get(url + path, headers={"Host": host})
                assert (answer.status_code, "Amber" in answer.text) == (400, False)


def test_the_browser_is_told_to_load_nothing_from_outside(race, client):
    with serving(*race, port=0) as url:
        headers = client.get(url).headers
    assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'sha256-")
    assert headers["referrer-policy"] == "no-referrer"


def test_with_a_token_every_request_needs_it(race, client, monkeypatch):
    monkeypatch.setenv("POLLWATCH_TOKEN", TOKEN)
    wrong = ("", "Bearer", f"Bearer {TOKEN}x", "Basic !", f"Basic {TOKEN}", "Basic é")
    with serving(*race, port=0) as url:
        for path in PATHS:
            assert client.get(url + path).status_code == 401
            assert client.get(url + path, auth=("anyone", TOKEN)).status_code == 200
        for value in wrong:
            assert client.get(url, headers={"Authorization": value.encode()}).status_code == 401
        proxied = {"Authorization": f"Bearer {TOKEN}", "Host": "desk.example"}
        assert client.get(url, headers=proxied).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "desk.example"])
def test_serving_to_other_machines_without_a_token_is_refused(race, cli, monkeypatch, host):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    result = cli("-C", race[0].folder, "serve", "--host", host, "--port", 0, fails=True)
    assert "requires a token. Set POLLWATCH_TOKEN" in result.err


def test_a_guessable_token_is_refused_and_not_repeated(race, cli, monkeypatch):
    monkeypatch.setenv("POLLWATCH_TOKEN", "hunter2")
    error = cli("-C", race[0].folder, "serve", "--port", 0, fails=True).err
    assert "too short" in error
    assert "hunter2" not in error


def test_a_port_in_use_is_a_clear_error(race, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("-C", race[0].folder, "serve", "--port", port, fails=True)
    assert f"Port {port} on 127.0.0.1 is in use" in result.err


def test_a_store_that_is_damaged_while_serving_is_explained(tmp_path, client):
    race, store = empty_race(tmp_path)
    with serving(race, store, port=0) as url:
        store.path.write_text("not a database" * 100)
        answer = client.get(url)
    assert answer.status_code == 503
    assert "is damaged" in answer.text


def test_serve_says_where_it_is_and_stops_cleanly_on_sigterm(tmp_path, client):
    empty_race(tmp_path)
    command = [sys.executable, "-m", "pollwatch", "-C", tmp_path, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
            assert "What to do next" in client.get(url, timeout=60).text
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.stderr.read(), server.wait()) == ("", 0)

"""The Compose file as `docker-compose config` reads it. No container is run."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

from pollwatch.cli.main import app

pytestmark = pytest.mark.stack

ROOT = Path(__file__).parents[2]


def compose_config(folder):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = [*compose, "--profile", "demo", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def make_env(folder):
    page = (ROOT / "docs" / "stack.md").read_text()
    command = re.search(r"^\(umask.*?> \.env\)$", page, re.MULTILINE | re.DOTALL)[0]
    return subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True).returncode


def test_there_is_no_built_in_password(tmp_path):
    refusal = compose_config(tmp_path)
    assert refusal.returncode and "Make .env" in refusal.stderr


def test_the_documented_command_makes_private_secrets_and_never_replaces_them(tmp_path):
    assert make_env(tmp_path) == 0
    text = (tmp_path / ".env").read_text()
    assert len({line.split("=")[1] for line in text.split() if len(line) > 48}) == 4
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    assert make_env(tmp_path) and (tmp_path / ".env").read_text() == text


def test_the_services_are_pinned_private_and_run_real_commands(tmp_path):
    make_env(tmp_path)
    config = compose_config(tmp_path)
    assert config.returncode == 0, config.stderr
    services = json.loads(config.stdout)["services"]
    commands = typer.main.get_command(app).commands
    for service in services.values():
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
        if "build" in service:
            assert service["command"][0] in commands and "user" not in service
        else:
            assert re.search(r":\d+\.\d+\.\d+$", service["image"]) and service["healthcheck"]
            assert any(volume["type"] == "volume" for volume in service["volumes"])
    assert re.search(r"^USER [1-9]", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    mounted = [Path(v["source"]) for v in services["grafana"]["volumes"] if v["type"] == "bind"]
    assert {ROOT / path.relative_to(tmp_path) for path in mounted} == set(
        (ROOT / "dashboards").iterdir()
    )

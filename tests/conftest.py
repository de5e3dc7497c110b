import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from pollwatch.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that is not part of the project."""
    folder = Path(os.environ.get("POLLWATCH_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"no real data in {folder}; set POLLWATCH_SHARED")
    return folder


@pytest.fixture
def cli(monkeypatch, capsys, caplog):
    """Run a command in this process. It must succeed, or with `fails=True` fail."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["pollwatch", *map(str, arguments)])
        capsys.readouterr()
        caplog.clear()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert bool(stop.value.code) == fails, err
        return SimpleNamespace(out=out, err="".join(f"{m}\n" for m in caplog.messages) + err)

    return run

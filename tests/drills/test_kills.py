import random
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.drills.support import exports, finish, start

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("module", "function", "call"),
    [
        pytest.param("importing", "append_chunks", 1, id="storing posts"),
        pytest.param("importing", "store_receipt", 1, id="before posts commit"),
        pytest.param("importing", "refresh_windows", 1, id="before windows commit"),
        pytest.param("monitor", "refresh_windows", 1, id="before the first forecast"),
        pytest.param("monitor", "add_alerts", 12, id="before forecasts and alerts commit"),
    ],
)
def test_a_kill_at_each_step_of_the_commit_order_changes_no_export(
    story, cli, tmp_path, module, function, call
):
    story.before("run", tmp_path)
    program = [
        sys.executable,
        "-m",
        "tests.drills.die_at",
        f"pollwatch.stream.{module}",
        function,
        call,
    ]
    status, messages = finish(start(tmp_path, *story.commands["run"], program=program, cwd=ROOT))
    assert status == -signal.SIGKILL, messages
    cli("-C", tmp_path, *story.commands["run"])
    assert exports(tmp_path) == story.after["run"]


@pytest.mark.parametrize(("command", "longest"), [("import", 1.2), ("train", 3), ("run", 3)])
def test_kills_at_random_times_change_no_export(story, cli, tmp_path, command, longest):
    story.before(command, tmp_path)
    rng = random.Random(command)
    for _ in range(3):
        process = start(tmp_path, *story.commands[command])
        with suppress(subprocess.TimeoutExpired):
            process.wait(rng.uniform(0.4, longest))
        process.kill()
        finish(process)
    cli("-C", tmp_path, *story.commands[command])
    if command == "train":
        cli("-C", tmp_path, *story.commands[command := "run"])
    assert exports(tmp_path) == story.after[command]

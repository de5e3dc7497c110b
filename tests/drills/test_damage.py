import ctypes
import os
import resource
import sqlite3
from contextlib import closing

import pytest

from pollwatch.store.db import Store
from tests.drills.support import exports, finish, start


def one_line(process):
    status, messages = finish(process)
    assert status == 1 and "Traceback" not in messages, messages
    return messages.splitlines()[-1]


@pytest.mark.parametrize("command", ["polls", "run"])
def test_a_full_disk_gives_a_message_and_loses_nothing(story, cli, tmp_path, command):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    before = exports(story.before(command, tmp_path))
    assert "space" in one_line(start(tmp_path, *story.commands[command], preexec_fn=no_room))
    assert exports(tmp_path) == before
    cli("-C", tmp_path, *story.commands[command])
    assert exports(tmp_path) == story.after[command]


def obey_permissions():
    """Root ignores permissions unless it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(24, 1)


def test_a_read_only_folder_gives_a_message(story, tmp_path):
    before = exports(story.before("run", tmp_path))
    tmp_path.chmod(0o555)
    try:
        message = one_line(start(tmp_path, *story.commands["run"], preexec_fn=obey_permissions))
    finally:
        tmp_path.chmod(0o755)
    assert "writable" in message or "permissions" in message
    assert exports(tmp_path) == before


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"not a store" * 999, lambda data: data[: len(data) // 2], lambda data: b""],
    ids=["overwritten", "cut short", "emptied"],
)
def test_a_damaged_store_is_named_and_left_as_it_is(story, cli, tmp_path, damage):
    path = story.before("run", tmp_path) / "pollwatch.db"
    path.write_bytes(damaged := damage(path.read_bytes()))
    for command in (["status"], story.commands["import"], ["backup", tmp_path / "copy"]):
        assert "pollwatch.db is damaged" in cli("-C", tmp_path, *command, fails=True).err
    assert path.read_bytes() == damaged and not (tmp_path / "copy").exists()


def test_a_store_from_a_newer_version_is_refused(story, cli, tmp_path):
    with closing(sqlite3.connect(story.before("run", tmp_path) / "pollwatch.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade pollwatch" in cli("-C", tmp_path, *story.commands["run"], fails=True).err


def test_a_second_monitor_is_refused(story, cli, tmp_path):
    with Store(story.before("run", tmp_path)).sole_monitor():
        assert "already running" in cli("-C", tmp_path, *story.commands["run"], fails=True).err

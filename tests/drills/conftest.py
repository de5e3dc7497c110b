import shutil
from types import SimpleNamespace

import pytest

from pollwatch.offline.simulate import write_race
from tests.core.support import START
from tests.drills.support import exports, finish, start


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """A clean run of a simulated race, with a copy of its folder from before each command."""
    root = tmp_path_factory.mktemp("story")
    files = write_race(root / "files", START, days=130)
    folder = root / "race"
    folder.mkdir()
    shutil.copy(root / "files" / "race.toml", folder)
    commands = {
        "import": ["import", files.history],
        "polls": ["polls", "import", files.polls],
        "train": ["train"],
        "run": ["run", "--replay", files.recent],
    }
    after = {}
    for name, arguments in commands.items():
        shutil.copytree(folder, root / name)
        status, messages = finish(start(folder, *arguments))
        assert status == 0, messages
        after[name] = exports(folder)
    assert after["run"]["forecasts"].count("\n") > 1000

    def before(name, target):
        return shutil.copytree(root / name, target, dirs_exist_ok=True)

    return SimpleNamespace(commands=commands, before=before, after=after, files=files)

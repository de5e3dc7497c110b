"""The docs' commands, settings, examples and links are real."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from pollwatch.cli.main import app
from pollwatch.offline.simulate import write_race
from pollwatch.race import Candidate, Race, parse_race
from pollwatch.race.forecast import ForecastSettings
from pollwatch.race.polls import PollSettings
from pollwatch.race.posts import PostSettings
from pollwatch.race.subscribers import Subscriber
from tests.core.support import START, rows_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def test_the_getting_started_guide_leads_to_an_alert(cli, tmp_path, monkeypatch):
    files = write_race(tmp_path / "demo", START, days=130)
    monkeypatch.chdir(shutil.copytree(files.polls.parent, tmp_path / "user"))
    lines = "".join(blocks(ROOT / "docs" / "getting-started.md", "sh")).splitlines()
    printed = {line: cli(*shlex.split(line)[1:]).out for line in lines}
    assert rows_of(printed["pollwatch -C my-race export alerts"])
    assert Path("my-race/report.html").exists()


@each_page
def test_settings_are_valid(page):
    for block in blocks(page, "toml"):
        name = "" if block.startswith("name") else 'name = "R"\n'
        candidate = "" if "[[candidates]]" in block else '[[candidates]]\nname = "C"'
        assert parse_race(name + block + candidate).candidates


@each_page
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
        assert names


@each_page
def test_links_lead_to_a_file_and_heading(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", text_of(path).lower(), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles}


def test_every_command_setting_and_page_is_listed():
    reference, manual = text_of(ROOT / "docs" / "reference.md"), "".join(map(text_of, PAGES))
    assert [c for c in typer.main.get_command(app).commands if f"`{c}" not in reference] == []
    tables = Race, Candidate, PostSettings, PollSettings, ForecastSettings, Subscriber
    keys = {key for table in tables for key in table.model_fields}
    assert [key for key in keys if not re.search(rf"`\[*{key}\]*`", manual)] == []
    assert [p.name for p in PAGES[1:] if f"docs/{p.name}" not in text_of(PAGES[0])] == []

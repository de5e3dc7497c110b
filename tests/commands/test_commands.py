import gzip
import json
import subprocess
import sys

import polars as pl
import pytest

from pollwatch.race import load_race
from pollwatch.store.exports import EXPORTS
from tests.core.support import START, make_race, post, rows_of, steady, write_csv

POSTS = [*steady(range(3)), post("both", START, "Alder is great, Birch is awful")]


@pytest.fixture
def race(cli, tmp_path):
    make_race(tmp_path)
    write_csv(tmp_path / "posts.csv", POSTS)
    return lambda *arguments, **options: cli("-C", tmp_path, *arguments, **options)


def test_init_writes_a_race_that_loads_and_never_overwrites_one(cli, tmp_path):
    folder = tmp_path / 'The "big" race'
    cli("init", folder)
    assert load_race(folder).name == 'The "big" race'
    assert "already there" in cli("init", folder, fails=True).err
    assert "polls import" in cli("-C", folder, "status").out


def test_every_setting_that_init_suggests_is_valid(cli, tmp_path):
    cli("init", tmp_path)
    lines = (tmp_path / "race.toml").read_text().splitlines()
    settings = [
        line[2:] if line.startswith("# ") and ("=" in line or "[[" in line) else line
        for line in lines
    ]
    (tmp_path / "race.toml").write_text("\n".join(settings))
    assert load_race(tmp_path).subscribers[0].name == "desk"


def test_init_proposes_the_candidates_who_reached_five_percent(cli, tmp_path):
    rows = "".join(f"Firm,2019-07-{day:02},1000,48,40,2\n" for day in range(1, 21))
    (tmp_path / "polls.csv").write_text("pollster,end_date,sample_size,Alder,Birch,Cedar\n" + rows)
    cli("init", tmp_path / "race", "--from-polls", tmp_path / "polls.csv")
    assert load_race(tmp_path / "race").names == ["Alder", "Birch"]
    assert "Alder" in cli("-C", tmp_path / "race", "polls", "import", tmp_path / "polls.csv").out


def test_match_gives_a_row_per_post_and_candidate_and_stores_nothing(race, tmp_path):
    posts = [POSTS[-1], POSTS[-1], post("neither", START, "=1+1")]
    path = write_csv(tmp_path / "few.csv", posts)
    before = set(tmp_path.iterdir())
    rows = rows_of(race("match", path, "--all").out)
    assert list(rows[0]) == ["id", "created_at", "candidate", "stance", "text"]
    assert [(row["id"], row["candidate"]) for row in rows] == [
        ("both", "Alder"),
        ("both", "Birch"),
        ("neither", ""),
    ]
    assert float(rows[0]["stance"]) > 0 > float(rows[1]["stance"])
    assert (rows[2]["created_at"], rows[2]["text"]) == ("2019-07-01T00:00:00Z", "'=1+1")
    assert len(rows_of(race("match", path).out)) == 2
    assert set(tmp_path.iterdir()) == before


def test_csv_gzip_json_lines_and_parquet_give_the_same_windows(cli, race, tmp_path):
    table = pl.read_csv(tmp_path / "posts.csv")
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress((tmp_path / "posts.csv").read_bytes()))
    table.write_ndjson(tmp_path / "p.jsonl")
    table.write_parquet(tmp_path / "p.parquet")
    exports = set()
    for name in ("posts.csv", "p.csv.gz", "p.jsonl", "p.parquet"):
        make_race(folder := tmp_path / f"from-{name}")
        cli("-C", folder, "import", tmp_path / name)
        exports.add(cli("-C", folder, "export", "windows").out)
    assert [len(rows_of(text)) for text in exports] == [6]


def test_an_export_is_the_same_table_in_every_format(race, tmp_path):
    race("import", tmp_path / "posts.csv")
    for suffix in ("csv", "jsonl", "parquet"):
        race("export", "windows", "-o", tmp_path / f"out.{suffix}")
    assert (tmp_path / "out.csv").read_text() == race("export", "windows").out
    tables = [
        read(tmp_path / f"out.{end}")
        for read, end in ((pl.read_ndjson, "jsonl"), (pl.read_parquet, "parquet"))
    ]
    assert [table["posts"].to_list() for table in tables] == [[31, 1, 30, 0, 30, 0]] * 2
    assert ".parquet" in race("export", "windows", "-o", tmp_path / "out.doc", fails=True).err


def test_an_empty_race_exports_the_contracts_headers(race):
    headers = {name: race("export", name).out for name in EXPORTS}
    assert headers["windows"].startswith("time,candidate,coverage,posts,authors,")
    assert headers["average"].startswith("date,candidate,estimate,low,high,as_known")
    assert headers["forecasts"].startswith("time,candidate,p_up,p_steady,p_down")
    assert headers["alerts"].startswith("id,time,kind,candidate,direction,probability,outcome")


def test_status_counts_coverage_and_writes_times_out(race, tmp_path):
    race("import", write_csv(tmp_path / "gap.csv", steady([0, 1, 3])))
    windows = json.loads(race("status", "--json").out)["windows"]
    assert (windows["complete"], windows["missing"], windows["posts"]["Alder"]) == (3, 1, 90)
    assert windows["end"] == "2019-07-01T04:00:00Z"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such"), ("", "empty"), ("id,created_at\n1,2019-07-01T00:00:00Z\n", "text")],
)
def test_a_bad_file_gets_one_message_and_nothing_is_stored(race, tmp_path, content, cause):
    race("import", write_csv(tmp_path / "first.csv", steady([9])))
    before = race("export", "windows").out
    if content is not None:
        (tmp_path / "z.csv").write_text(content)
    (message,) = race(
        "import", tmp_path / "posts.csv", tmp_path / "z.csv", fails=True
    ).err.splitlines()
    assert "z.csv" in message and cause in message.lower()
    assert race("export", "windows").out == before


def test_train_with_too_little_data_says_so_and_writes_no_model(race, tmp_path):
    race("import", tmp_path / "posts.csv")
    assert len(race("train", fails=True).err.splitlines()) == 1
    assert not (tmp_path / "models").exists()


def test_help_and_status_import_nothing_slow(tmp_path):
    make_race(tmp_path)
    for arguments in (["--help"], ["-C", tmp_path, "status"]):
        command = [sys.executable, "-X", "importtime", "-m", "pollwatch", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.split("|")[-1].strip() for line in log.splitlines()}
        assert "typer" in imported and not imported & {"numpy", "polars", "numba", "pyarrow"}


def test_the_demo_refuses_a_folder_that_holds_something_else(race, cli, tmp_path):
    assert "not empty" in cli("demo", tmp_path, "--no-serve", fails=True).err
    assert load_race(tmp_path).name == "Test"


def test_the_demo_raises_graded_alerts_and_says_that_it_is_simulated(cli, tmp_path):
    shown = cli("demo", tmp_path, "--no-serve").out
    assert "simulated" in shown and "trend-change" in shown
    alerts = rows_of(cli("-C", tmp_path, "export", "alerts").out)
    assert "hit" in {alert["outcome"] for alert in alerts}
    assert "simulated" in (tmp_path / "report.html").read_text(encoding="utf-8")

import json
import shutil
from threading import Event

import polars as pl
import pytest

from pollwatch.stream.backfill import Backfill
from pollwatch.stream.embedded import backfilling
from pollwatch.stream.gaps import survey_store
from pollwatch.stream.sources.catalog import open_sources
from pollwatch.times import DAY, HOUR, iso
from tests.core.support import Live, load, post, steady, windows, write_csv
from tests.sources.support import SCRAPER, at, counts, race_with, running, source, wait_for

COMMAND = source("command", argv=[*SCRAPER, "{since}", "{until}", "{query}"])
# Birch is a small candidate, most of whose hours are true zeros.
POSTS = steady(range(144), 20) + [
    post(f"b{hour}", at(hour, 7), "Birch") for hour in range(0, 144, 7)
]


def outside_day(day, posts=POSTS):
    return [row for row in posts if not at(24 * day) <= row[1] < at(24 * day + 24)]


def gapped(folder, have, supply=POSTS, moods=None, sources=(COMMAND,)):
    race, store = race_with(folder, *sources)
    load(race, store, have)
    write_csv(folder / "supply.csv", supply)
    if moods:
        (folder / "moods").write_text(moods)
    return race, store


def calls(folder):
    path = folder / "calls"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def backfill_due(race, store, now):
    with backfilling(race, store) as deliver:
        sources = open_sources(race, store)
        Backfill(race, sources, store, lambda: survey_store(store), deliver).run_due(now, Event())


@pytest.fixture
def whole(tmp_path):
    return windows(gapped(tmp_path / "whole", POSTS)[1])


def test_a_missing_day_is_filled_once_and_reported(tmp_path, cli, whole):
    _, store = gapped(tmp_path, outside_day(3))
    assert cli("-C", tmp_path, "backfill").out == (
        "Filled   2019-07-04T00:00:00Z to 2019-07-05T00:00:00Z  gap of 24 h, every candidate\n"
        "Filled 24 h of gaps and 0 low days. Remaining: 0 h of gaps and 0 low days.\n"
    )
    assert windows(store).equals(whole)
    assert cli("-C", tmp_path, "backfill").out == "No gaps and no abnormally low days.\n"
    assert calls(tmp_path) == [[iso(at(72)), iso(at(96)), name] for name in ("Alder", "Birch")]


def test_a_low_day_is_scraped_again_and_no_count_is_inflated(tmp_path, cli):
    kept = set(outside_day(3))
    _, store = gapped(tmp_path, [row for n, row in enumerate(POSTS) if row in kept or n % 5 == 0])
    write_csv(tmp_path / "supply.csv", POSTS + POSTS)
    assert "low day, Alder" in cli("-C", tmp_path, "backfill", "--dry-run").out
    assert not calls(tmp_path)
    assert "and 1 low day. Remaining: 0 h" in cli("-C", tmp_path, "backfill").out
    assert counts(store) == dict.fromkeys(range(144), ("complete", 20))


def test_half_a_day_with_exit_0_is_not_believed_for_any_candidate(tmp_path, cli, whole):
    _, store = gapped(tmp_path, outside_day(3), moods="half")
    assert "Remaining: 13 h of gaps" in cli("-C", tmp_path, "backfill").out
    for name in ("Alder", "Birch"):
        coverage = [counts(store, name)[hour][0] for hour in range(72, 96)]
        assert set(coverage[:12]) <= {"missing", "partial"}
        assert coverage[13:] == ["complete"] * 11
    assert len(calls(tmp_path)) <= 6

    (tmp_path / "moods").write_text("well")
    cli("-C", tmp_path, "backfill")
    assert windows(store).equals(whole)


@pytest.mark.parametrize("moods", ["half half well", "crash crash crash well", "mute well"])
def test_a_scraper_that_fails_at_first_is_asked_again(tmp_path, cli, whole, moods):
    _, store = gapped(tmp_path, outside_day(3), moods=moods)
    cli("-C", tmp_path, "backfill")
    assert windows(store).equals(whole)


def test_a_scraper_that_always_fails_is_tried_three_times_and_changes_nothing(tmp_path, cli):
    _, store = gapped(tmp_path, outside_day(3), moods="crash")
    before = windows(store)
    result = cli("-C", tmp_path, "backfill", fails=True)
    assert "exited with status 1" in result.err
    assert "Remaining: 24 h of gaps" in result.out
    assert len(calls(tmp_path)) == 3 * 2
    assert windows(store).equals(before)


def test_a_gap_that_the_source_shares_stays_missing(tmp_path, cli):
    # The scraper's `until` is inclusive, so it also prints the post that ends the gap.
    _, store = gapped(tmp_path, outside_day(3), outside_day(3))
    before = windows(store)
    assert "Filled 0 h" in cli("-C", tmp_path, "backfill").out
    assert windows(store).equals(before)


def test_since_and_until_reach_beyond_the_windows(tmp_path, cli, whole):
    _, store = gapped(tmp_path, outside_day(0, outside_day(5)))
    cli("-C", tmp_path, "backfill", "--since", "2019-07-01")
    assert min(counts(store)) == 0
    assert max(counts(store)) == 119
    cli("-C", tmp_path, "backfill", "--until", "2019-07-06")
    assert windows(store).equals(whole)
    backwards = ("--since", "2019-07-09", "--until", "2019-07-02")
    assert "nothing to fill" in cli("-C", tmp_path, "backfill", *backwards, fails=True).err


def test_months_with_no_collection_are_asked_for_only_on_request(tmp_path, cli):
    gapped(tmp_path, POSTS + steady([24 * 100], 20))
    assert "only with --since" in cli("-C", tmp_path, "backfill").out
    assert not calls(tmp_path)


def test_with_no_source_that_can_go_back_the_gaps_are_listed(tmp_path, cli):
    gapped(tmp_path, outside_day(3), sources=[source("folder", path=".")])
    result = cli("-C", tmp_path, "backfill", fails=True)
    assert "gap of 24 h" in result.out
    assert "No source can go back" in result.err


def test_run_fills_a_gap_by_itself(tmp_path):
    race, store = gapped(tmp_path, outside_day(3))
    with running(race, store, at(144)) as live:
        wait_for(lambda: live.move_to(live.now + 1) or counts(store)[95][0] == "complete")
    assert counts(store)[80] == ("complete", 20)


def test_automatic_attempts_are_spaced_out_bounded_and_remembered(tmp_path):
    race, store = gapped(tmp_path, outside_day(3), moods="mute")
    asked = []
    for later in (0, HOUR, 4 * HOUR, 5 * HOUR, 2 * DAY, 9 * DAY):
        backfill_due(race, store, at(144) + later)
        asked.append(len(calls(tmp_path)) // 2)
    assert asked == [1, 1, 2, 2, 3, 3]


def test_a_source_does_not_fill_the_gaps_of_another_network(tmp_path, cli):
    race, store = race_with(tmp_path, source("folder", path="."), COMMAND)
    write_csv(tmp_path / "supply.csv", POSTS)
    live = Live(race, store)
    for hour in (0, 30):
        live.send(at(hour), steady([hour]), "folder", inferred=True)
    live.advance(at(31))
    live.advance(at(32))
    assert counts(store)[10] == ("missing", None)
    cli("-C", tmp_path, "backfill", "--since", "2019-07-01")
    assert not calls(tmp_path)


def test_canada_with_a_day_left_out_equals_a_whole_import(tmp_path, cli, shared):
    def export(folder):
        return cli("-C", folder, "export", "windows").out.splitlines()

    data, base = shared / "data" / "canada-2019", tmp_path / "gapped"
    files = sorted((data / "posts").iterdir())[:42]  # They hold all five real gaps.
    left_out = data / "posts" / "cdnpoli_20190420.csv.gz"  # Its hours are among the quietest.
    base.mkdir()
    shutil.copyfile(data / "race.toml", base / "race.toml")
    cli("-C", base, "import", *(file for file in files if file != left_out))
    whole = shutil.copytree(base, tmp_path / "whole")
    cli("-C", whole, "import", left_out)
    assert export(base) != export(whole)

    supply = pl.concat(
        pl.read_csv(data / "posts" / f"cdnpoli_2019{day}.csv.gz", infer_schema=False)
        for day in ("0409", "0416", "0420", "0425", "0507")
    )
    times = pl.col("date").str.replace(" ", "T").str.replace(r"\+00:00", "Z")
    supply.with_columns(date=times).rename({"date": "created_at"}).write_csv(base / "supply.csv")
    for name, query in (("filtered", ["{query}"]), ("unfiltered", [])):
        folder = shutil.copytree(base, tmp_path / name)
        with (folder / "race.toml").open("a") as file:
            file.write(source("command", argv=[*SCRAPER, "{since}", "{until}", *query]))
        report = cli("-C", folder, "backfill").out
        assert "Filled 24 h of gaps and 0 low days. Remaining: 93 h" in report
        assert export(folder) == export(whole)

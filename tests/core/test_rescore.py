from types import SimpleNamespace

from pollwatch.features.coverage import Claim
from pollwatch.race.changes import wait_for_change
from pollwatch.stream.rescore import reconcile
from pollwatch.times import DAY, HOUR, MINUTE
from tests.core.support import (
    CANDIDATES,
    START,
    Live,
    make_race,
    post,
    rows_of,
    steady,
    write_csv,
)

POSTS = [*steady(range(2)), post("x", START, "Alder Airport and Cedar"), post("y", START, "Cedar")]


def imported(cli, folder):
    make_race(folder)
    cli("-C", folder, "import", write_csv(folder / "posts.csv", POSTS))


def exported(cli, folder, candidate):
    result = cli("-C", folder, "export", "windows")
    rows = [row for row in rows_of(result.out) if row["candidate"] == candidate]
    return [(row["coverage"], row["posts"]) for row in rows], result.err


def test_a_new_exclusion_rescores_stored_posts_and_asks_for_retraining(cli, tmp_path):
    imported(cli, tmp_path)
    make_race(
        tmp_path, tables=CANDIDATES.replace('"Alder"', '"Alder"\nexclude = ["alder airport"]')
    )
    rows, message = exported(cli, tmp_path, "Alder")
    assert rows == [("complete", "30"), ("complete", "30")]
    assert "pollwatch train" in message and "Import your files again" not in message


def test_undoing_a_mistyped_alias_brings_every_post_back(cli, tmp_path):
    imported(cli, tmp_path)
    before = cli("-C", tmp_path, "export", "windows").out
    make_race(tmp_path, tables=CANDIDATES.replace('"Alder"', '"Alder"\naliases = ["aldre"]'))
    assert exported(cli, tmp_path, "Alder")[0][0] == ("complete", "0")
    make_race(tmp_path)
    assert cli("-C", tmp_path, "export", "windows").out == before


def test_a_new_candidates_past_is_no_zero_until_the_files_are_imported_again(cli, tmp_path):
    imported(cli, tmp_path)
    make_race(tmp_path, tables=CANDIDATES + '[[candidates]]\nname = "Cedar"')
    rows, message = exported(cli, tmp_path, "Cedar")
    assert rows == [("partial", "1"), ("missing", "")]
    assert "Import your files again to count all posts about Cedar" in message
    cli("-C", tmp_path, "import", tmp_path / "posts.csv")
    assert exported(cli, tmp_path, "Cedar")[0] == [("complete", "2"), ("complete", "0")]


def test_a_renamed_candidate_keeps_their_history(cli, tmp_path):
    imported(cli, tmp_path)
    make_race(tmp_path, tables=CANDIDATES.replace('"Alder"', '"A. Alder"\naliases = ["alder"]'))
    assert exported(cli, tmp_path, "A. Alder")[0] == [("complete", "31"), ("complete", "30")]
    assert exported(cli, tmp_path, "Alder")[0] == []


def test_changing_the_step_rebuilds_the_windows(cli, tmp_path):
    imported(cli, tmp_path)
    make_race(tmp_path, 'step = "day"\nsources = []')
    assert exported(cli, tmp_path, "Alder")[0] == [("partial", "61")]


def test_daily_counts_set_the_step_and_blank_days_are_gaps(cli, tmp_path):
    make_race(tmp_path)
    days = ["2019-07-01,Alder,30", "2019-07-01,Birch,10", "2019-07-02,Alder,", "2019-07-04,Alder,0"]
    (tmp_path / "counts.csv").write_text("\n".join(["time,candidate,posts", *days]))
    cli("-C", tmp_path, "import-counts", tmp_path / "counts.csv")
    rows = rows_of(cli("-C", tmp_path, "export", "windows").out)
    assert [(r["posts"], r["authors"], r["share"]) for r in rows if r["candidate"] == "Alder"] == [
        ("30", "", "75.0"),
        ("", "", ""),
        ("", "", ""),
        ("0", "", ""),
    ]


def test_daily_counts_are_refused_in_a_race_of_hours(cli, tmp_path):
    imported(cli, tmp_path)
    (tmp_path / "c.csv").write_text("time,candidate,posts\n2019-07-01,Alder,3\n2019-07-02,Alder,3")
    assert (
        'step = "day"' in cli("-C", tmp_path, "import-counts", tmp_path / "c.csv", fails=True).err
    )


def test_a_candidate_who_is_removed_and_put_back_loses_nothing(cli, tmp_path):
    imported(cli, tmp_path)
    before = cli("-C", tmp_path, "export", "windows").out
    make_race(tmp_path, tables='[[candidates]]\nname = "Birch"')
    assert exported(cli, tmp_path, "Alder")[0] == []
    make_race(tmp_path)
    assert cli("-C", tmp_path, "export", "windows").out == before


RENAMED = CANDIDATES.replace('"Alder"', '"A. Alder"\naliases = ["alder"]')


def collected_and_text_dropped(cli, folder):
    live = Live(*make_race(folder, settings="[posts]\nkeep_text_days = 1"))
    reconcile(live.monitor.race, live.monitor.store)
    claims = tuple(Claim(START, START + HOUR, name) for name in ("Alder", "Birch"))
    live.send(START, steady([0]), claims=claims, reached=START + 3 * DAY)
    live.advance(START + 3 * DAY + 5 * MINUTE)
    assert exported(cli, folder, "Alder")[0][0] == ("complete", "30")


def test_a_renamed_candidate_keeps_their_claims_and_the_posts_whose_text_is_gone(cli, tmp_path):
    collected_and_text_dropped(cli, tmp_path)
    make_race(tmp_path, tables=RENAMED)
    assert exported(cli, tmp_path, "A. Alder")[0][0] == ("complete", "30")


def test_a_renamed_candidate_keeps_their_counts(cli, tmp_path):
    make_race(tmp_path)
    (tmp_path / "c.csv").write_text("time,candidate,posts\n2019-07-01,Alder,3\n2019-07-02,Alder,4")
    cli("-C", tmp_path, "import-counts", tmp_path / "c.csv")
    make_race(tmp_path, tables=RENAMED)
    assert exported(cli, tmp_path, "A. Alder")[0] == [("complete", "3"), ("complete", "4")]


def test_importing_again_covers_a_new_candidates_lulls_too(cli, tmp_path):
    make_race(tmp_path)
    posts = write_csv(tmp_path / "posts.csv", steady([0, 3], each=1, text="Cedar"))
    cli("-C", tmp_path, "import", posts)
    make_race(tmp_path, tables=CANDIDATES + '[[candidates]]\nname = "Cedar"')
    cli("-C", tmp_path, "import", posts)
    assert exported(cli, tmp_path, "Cedar")[0] == [("complete", n) for n in "1001"]


def test_exported_windows_that_were_partial_are_not_imported_as_whole_counts(cli, tmp_path):
    make_race(tmp_path)
    rows = ["2019-07-01,Alder,complete,30", "2019-07-02,Alder,partial,2"]
    (tmp_path / "c.csv").write_text("\n".join(["time,candidate,coverage,posts", *rows]))
    cli("-C", tmp_path, "import-counts", tmp_path / "c.csv")
    assert exported(cli, tmp_path, "Alder")[0] == [("complete", "30"), ("missing", "")]


def test_an_hour_closed_by_a_monitor_with_the_old_candidates_has_the_new_ones(cli, tmp_path):
    live = Live(*make_race(tmp_path, settings=""))
    reconcile(live.monitor.race, live.monitor.store)
    live.send(START, steady([0]), claims=(Claim(START, START + HOUR),), reached=START + HOUR)
    make_race(tmp_path, tables='[[candidates]]\nname = "Cedar"')
    exported(cli, tmp_path, "Cedar")
    live.advance(START + HOUR + 5 * MINUTE)
    assert exported(cli, tmp_path, "Cedar")[0] == [("missing", "")]
    assert exported(cli, tmp_path, "Alder")[0] == []


def test_a_running_monitor_notices_a_retrained_stance_model(tmp_path):
    (tmp_path / "own.npz").write_text("old")
    race, _ = make_race(tmp_path, '[posts]\nstance_model = "own.npz"')
    waits = []

    def retrain(_seconds):
        waits.append((tmp_path / "own.npz").write_text("newer"))
        return len(waits) > 1

    wait_for_change(race, SimpleNamespace(wait=retrain))
    assert len(waits) == 1

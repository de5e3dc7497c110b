"""Importing files: deletions, ids that repeat, and the order of rows."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest

from pollwatch.store.posts import unpack_hour
from pollwatch.stream import importing, preview
from pollwatch.stream.importing import import_files
from pollwatch.stream.preview import preview_matches
from pollwatch.times import HOUR, iso
from tests.core.support import LATER, START, make_race, post, rows_of, steady, windows, write_csv

KEPT = {"id_str": "100000001", "created_at": iso(START), "text": "Alder stays"}
REGRETTED = {"id_str": "100000002", "created_at": iso(START), "text": "Alder and Birch regret"}
NOTICE = {"delete": {"status": {"id_str": REGRETTED["id_str"]}}}


@pytest.mark.parametrize(
    "imports",
    [
        [[KEPT, REGRETTED, NOTICE]],
        [[KEPT, REGRETTED], [NOTICE]],
        [[KEPT, REGRETTED], [NOTICE], [KEPT, REGRETTED]],
    ],
    ids=["in the same file", "in a later file", "and the post is imported again"],
)
def test_a_notice_from_x_deletes_its_post(tmp_path, imports):
    race, store = make_race(tmp_path)
    for records in imports:
        (path := tmp_path / "stream.jsonl").write_text("\n".join(map(json.dumps, records)))
        import_files(race, store, [path], LATER)
    assert windows(store)["posts"].to_list() == [1, 0]
    with store.read() as db:
        assert unpack_hour(db, START)[1] == [b"100000001\x1f\x1fAlder stays"]


def test_files_that_each_number_their_rows_lose_no_post_and_double_none(tmp_path):
    race, store = make_race(tmp_path)
    paths = [write_csv(tmp_path / f"{at}.csv", [post(1, START + at)]) for at in (300, 900)] * 2
    import_files(race, store, paths, LATER)
    assert windows(store, "Alder")["posts"].to_list() == [2]
    assert len(rows_of("".join(preview_matches(race, paths, False)))) == 2


@pytest.mark.parametrize("largest_batch", [10_000, 10**9])
def test_shuffled_rows_give_the_same_windows(tmp_path, monkeypatch, largest_batch):
    monkeypatch.setattr("pollwatch.inputs.posts.files.BLOCK_BYTES", 1)
    monkeypatch.setattr(importing, "_LARGEST_BATCH", largest_batch)
    posts, found = steady(range(20)), []
    for name, rows in (("sorted", posts), ("shuffled", random.Random(0).sample(posts, len(posts)))):
        race, store = make_race(tmp_path / name)
        paths = [write_csv(tmp_path / f"{n}.csv", rows[n * 60 :][:60]) for n in range(10)]
        assert import_files(race, store, paths, LATER).span == (START, START + 20 * HOUR)
        found.append(windows(store, "Alder"))
    assert found[0].equals(found[1])
    assert found[0]["posts"].to_list() == [30] * 20


def test_an_import_leaves_the_store_as_one_file(tmp_path):
    make_race(tmp_path)
    path = write_csv(tmp_path / "posts.csv", steady([0]))
    subprocess.run([sys.executable, "-m", "pollwatch", "-C", tmp_path, "import", path], check=True)
    assert [file.name for file in tmp_path.glob("pollwatch.db*")] == ["pollwatch.db"]


def test_match_knows_each_post_that_it_has_seen():
    seen, known, generator = preview._Seen(), set(), np.random.default_rng(0)
    for _ in range(100):
        keys = generator.integers(0, 3000, generator.integers(80), np.uint64)
        wanted = [not (key in known or known.add(key)) for key in keys.tolist()]
        assert seen.add(keys).tolist() == wanted


def test_match_forgets_only_the_oldest_posts(monkeypatch):
    monkeypatch.setattr(preview, "REMEMBERED_POSTS", 100)
    monkeypatch.setattr(preview, "_LONGEST_RUN", 30)
    seen, keys = preview._Seen(), np.arange(1000, dtype=np.uint64)
    for piece in np.split(keys, 100):
        seen.add(piece)
    is_new = seen.add(keys)
    assert is_new[:850].all()
    assert not is_new[900:].any()

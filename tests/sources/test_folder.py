import gzip
import json
import os
from threading import Event

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.store.sources import SourceState
from pollwatch.stream.sources.catalog import open_sources
from tests.core.support import post, steady, write_csv
from tests.sources.jetstream import commit, event
from tests.sources.support import at, counts, race_with, running, source, wait_for


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def scan(inbox):
    """The batches of one scan, by a source that is made afresh as after a restart."""
    race, store = race_with(inbox.parent, source("folder", path="inbox", scan_seconds=100))
    (folder,) = open_sources(race, store)
    for batch in folder.follow(SourceState("folder"), Event()):
        if batch.receipt.reached:
            return
        yield batch


def new_ids(inbox):
    return [id for batch in scan(inbox) for id in batch.posts["id"]]


def append(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def settle(path):
    os.utime(path, (at(0), at(0)))


def test_a_growing_file_is_read_once_and_only_in_whole_records(inbox):
    path = write_csv(inbox / "a.csv", [post(1, at(0))])
    assert new_ids(inbox) == ["1"]
    assert new_ids(inbox) == []
    append(path, '2,2019-07-01T00:01:00Z,"Alder, on\n')
    assert new_ids(inbox) == []
    append(path, 'two lines",u\n')
    assert new_ids(inbox) == ["2"]


def test_a_last_line_with_no_line_break_is_read_once_the_file_settles(inbox):
    path = write_csv(inbox / "a.csv", [post(1, at(0))])
    append(path, "2,2019-07-01T00:01:00Z,Alder,u")
    assert new_ids(inbox) == ["1"]
    settle(path)
    assert "2" in new_ids(inbox)
    assert new_ids(inbox) == []


def test_a_replaced_file_is_read_from_its_start(inbox):
    write_csv(inbox / "a.csv", [post(1, at(0)), post(2, at(0))])
    new_ids(inbox)
    write_csv(inbox / "a.csv", [post(n, at(1)) for n in (3, 4, 5)])
    assert new_ids(inbox) == ["3", "4", "5"]
    write_csv(inbox / "a.csv", [post(6, at(2))])
    assert new_ids(inbox) == ["6"]


def test_a_batch_that_was_not_acknowledged_comes_again(inbox):
    write_csv(inbox / "a.csv", [post(1, at(0))])
    next(scan(inbox))
    assert new_ids(inbox) == ["1"]


def test_packed_files_and_subfolders_are_read_and_hidden_files_are_not(inbox):
    data = write_csv(inbox / ".half.csv", [post(1, at(0))]).read_bytes()
    (inbox / "july").mkdir()
    (packed := inbox / "july" / "a.csv.gz").write_bytes(gzip.compress(data))
    assert new_ids(inbox) == []
    settle(packed)
    assert new_ids(inbox) == ["1"]
    assert new_ids(inbox) == []


def test_a_broken_file_is_named_once_and_holds_up_no_other(inbox, caplog):
    (inbox / "a.csv").write_text("colour,shape\nred,round\n")
    write_csv(inbox / "b.csv", [post(1, at(0))])
    assert new_ids(inbox) + new_ids(inbox) == ["1"]
    assert caplog.text.count("a.csv") == 1
    write_csv(inbox / "a.csv", [post(2, at(0))])
    assert new_ids(inbox) == ["2"]


def test_deletions_in_a_file_are_passed_on(inbox):
    events = [event(at(0), "Alder", "a"), commit(at(1), "delete", "a")]
    (inbox / "a.jsonl").write_text("".join(json.dumps(e) + "\n" for e in events))
    (batch,) = scan(inbox)
    assert batch.receipt.deleted_posts == tuple(batch.posts["id"])


def test_a_missing_folder_stops_the_start(tmp_path):
    with pytest.raises(PollwatchError, match="not a folder"):
        open_sources(*race_with(tmp_path, source("folder", path="nowhere")))


def test_hours_close_on_files_and_a_folder_that_stays_empty_is_an_outage(tmp_path, inbox):
    race, store = race_with(tmp_path, source("folder", path="inbox", scan_seconds=0.02))

    def move_to(end):
        for now in [*range(live.now + 800, end, 800), end]:
            live.now = now
            live.wait_until_reached("folder", now - 300)
        live.move_to(end)

    with running(race, store, at(0, 59)) as live:
        write_csv(inbox / "0.csv", steady([0]))
        wait_for(lambda: live.state("folder").posts)
        for now in (at(1, 6), at(4, 6), at(4, 30)):
            move_to(now)
        assert (counts(store)[0], counts(store)[2]) == (("complete", 30), ("missing", None))
        (outage,) = live.outages()
        assert "no new post" in outage.summary
        write_csv(inbox / "4.csv", steady([4]))
        wait_for(lambda: live.state("folder").posts == 60)
        move_to(at(5, 6))
        assert [alert.direction for alert in live.outages()] == ["down", "up"]

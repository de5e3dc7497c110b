from contextlib import suppress
from pathlib import Path

import msgspec
import polars as pl
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from pollwatch.features.coverage import Claim
from pollwatch.store.alerts import read_alerts
from pollwatch.store.db import Store
from pollwatch.store.windows import read_windows, refresh_windows
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.stack import journal, records
from pollwatch.stream.stack.columns import MAX_UNPACKED, pack_posts, squeeze, unpack_posts
from pollwatch.stream.stack.intake import take
from pollwatch.stream.stack.producer import parcels
from pollwatch.stream.stack.records import BadRecord, NewerRecord, Posted, Stamp, encode
from pollwatch.stream.stack.topics import RECORD_BYTES
from pollwatch.tables import POSTS
from pollwatch.times import HOUR
from tests.stack.made import START, make_posts, make_race

# Written by version 1 of the format. Never regenerate them: later versions must read them.
KEPT = Path(__file__).parent / "records"
DECODERS = {
    "posts-v1.bin": records.decode_batch,
    "mentions-v1.bin": records.decode_logged,
    "journal-v1.bin": records.decode_entry,
}
STAMP = Stamp("stream", 0, START, (0,))

words = st.text(min_size=1, max_size=20)
posts = st.lists(
    st.tuples(
        *(words, st.integers(0, 2**31), st.text(max_size=60), st.none() | words),
        *(st.booleans(), st.booleans(), st.none() | st.sampled_from(["en", "fr"])),
    ),
    max_size=12,
)


def with_posts(packed):
    return encode(Posted(STAMP, Receipt(), packed))


@given(posts, st.integers(0, 3))
def test_posts_come_back_as_they_were_sent(rows, skipped):
    table = pl.DataFrame(rows, POSTS, orient="row")[skipped:]
    assert_frame_equal(unpack_posts(pack_posts(table)), table)


@pytest.mark.parametrize("name", DECODERS)
@settings(max_examples=300)
@given(data=st.data())
def test_a_damaged_record_gives_a_result_or_a_clear_error(name, data):
    record = (KEPT / name).read_bytes()
    at = data.draw(st.integers(0, len(record)))
    damaged = (
        record[:at] + data.draw(st.binary(max_size=4)) + record[at + data.draw(st.integers(0, 6)) :]
    )
    try:
        assert DECODERS[name](damaged)
    except BadRecord as error:
        assert str(error).endswith(".") and "\n" not in str(error)


@given(st.binary(max_size=200))
def test_any_bytes_are_refused_clearly(junk):
    for decode in DECODERS.values():
        for value in junk, b"PW\x01" + junk, with_posts(junk):
            with pytest.raises(BadRecord):
                decode(value)


@settings(max_examples=300)
@given(st.data())
def test_damaged_columns_never_reach_a_kernel(data):
    sound = bytearray(zstandard.decompress(pack_posts(make_posts([START, START + 1], "é alpha"))))
    sound[data.draw(st.integers(0, len(sound) - 1))] = data.draw(st.integers(0, 255))
    with suppress(BadRecord):
        _, batch = records.decode_batch(with_posts(zstandard.compress(bytes(sound))))
        assert batch.posts.schema == POSTS
        batch.posts.to_arrow().validate(full=True)


def test_a_compression_bomb_is_refused_before_it_is_unpacked():
    for size in (MAX_UNPACKED + (1 << 20), -1):  # Stated in its header, or not.
        packer = zstandard.ZstdCompressor(level=1).compressobj(size)
        bomb = b"".join(packer.compress(bytes(1 << 20)) for _ in range((MAX_UNPACKED >> 20) + 1))
        with pytest.raises(BadRecord, match="unpacks to over 128 MiB"):
            records.decode_batch(with_posts(bomb + packer.flush()))


def test_deep_nesting_is_refused():
    value = b"PW\x01\x82\xa4type\xa9Published\xa8backtest\x81\xa1a" + b"\x91" * 100_000 + b"\x00"
    with pytest.raises(BadRecord):
        records.decode_logged(value)


@pytest.mark.parametrize(
    "receipt",
    [Receipt(claims=(Claim(0, 2**62),)), Receipt(played=(-(2**60), 5)), Receipt(reached=2**63)],
)
def test_times_that_would_take_for_ever_to_store_are_refused(receipt):
    with pytest.raises(BadRecord, match="out of range"):
        records.decode_batch(encode(Posted(STAMP, receipt, pack_posts(make_posts([])))))


def test_a_later_version_asks_for_an_upgrade():
    with pytest.raises(NewerRecord, match="Upgrade the workers"):
        records.decode_batch(b"PW\x02" + squeeze("anything"))


def test_a_large_batch_is_cut_up_with_its_receipt_last():
    table = make_posts(range(START + 20_000, START, -1), "alpha " + "word " * 40)
    receipt = Receipt("feed", (Claim(START, START + HOUR),), cursor="c")
    *first, last = pieces = list(parcels(Batch(receipt, table)))
    assert len(first) > 2 and all(len(piece.posts) < RECORD_BYTES for piece in pieces)
    assert {piece.receipt for piece in first} == {Receipt("feed")} and last.receipt == receipt
    assert_frame_equal(pl.concat(unpack_posts(p.posts) for p in pieces), table.reverse())


def test_a_kept_posts_record_still_reads():
    stamp, batch = records.decode_batch((KEPT / "posts-v1.bin").read_bytes())
    assert (stamp.stream, stamp.sent) == ("kept", START + HOUR)
    assert batch.receipt.claims == (Claim(START, START + HOUR),)
    assert batch.posts.rows() == [
        ("1", START + 5, "Alpha is great 👍", "ann", False, True, "en"),
        ("2", START + 9, "alpha et beta", None, True, False, None),
    ]


def test_kept_mentions_and_journal_records_still_give_their_windows_and_alerts(tmp_path):
    race = make_race(tmp_path)
    entry = records.decode_entry((KEPT / "journal-v1.bin").read_bytes())
    logged = records.decode_logged((KEPT / "mentions-v1.bin").read_bytes())
    assert msgspec.structs.replace(logged, batch=None) == records.Enriched(0, 0)
    for name, record in ("journal", entry.taken[0][1]), ("mentions", logged):
        (tmp_path / name).mkdir()
        with (store := Store(tmp_path / name)).write() as db:
            take(store, race, record)
            journal.restore(db, records.unsqueezed(entry.issued, records.Rows))
            refresh_windows(db, race.names)
            assert read_windows(db).select("coverage", "posts").rows() == [
                ("complete", 2),
                ("complete", 1),
            ]
            assert [alert.summary for alert in read_alerts(db)] == ["Kept."]

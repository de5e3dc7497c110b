import random
import statistics

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pollwatch.features.hashing import hash_text
from pollwatch.features.scorer import Scorer
from pollwatch.features.stance import STANCE_THRESHOLD
from pollwatch.times import DAY, HOUR
from tests.core.support import START, load, make_race, post, steady, table, windows

TEXTS = [
    "Alder is great, I love the plan",
    "Alder is a disgrace and a liar",
    "Birch is awful",
    "Thank you Birch, so proud",
    "Alder is great, Birch is awful",
    "Birch speaks at noon",
    "Nothing about anybody",
]
some_posts = st.lists(
    st.tuples(
        st.integers(0, 4 * HOUR - 1),
        st.sampled_from(TEXTS),
        st.sampled_from("abcd"),
        st.booleans(),
        st.booleans(),
        st.sampled_from([None, "en", "fr"]),
    ),
    min_size=1,
    max_size=40,
).map(lambda rows: [post(n, START + row[0], *row[1:]) for n, row in enumerate(rows)])


def obvious_window(race, posts, time, candidate):
    posts = table({p for p in posts if time <= p[1] < time + HOUR})
    found = Scorer.for_race(race).score(posts["text"], posts["lang"]).rows()
    mine = [(posts.row(r, named=True), s) for r, c, s in found if race.names[c] == candidate]
    scored = [(p, round(s, 4)) for p, s in mine if s is not None]
    pro = [p for p, s in scored if s > STANCE_THRESHOLD]
    con = [p for p, s in scored if s < -STANCE_THRESHOLD]
    return {
        "posts": len(mine),
        "authors": len({p["author"] for p, _ in mine}),
        "reposts": sum(p["repost"] for p, _ in mine),
        "replies": sum(p["reply"] for p, _ in mine),
        "supportive": len(pro),
        "opposing": len(con),
        "supportive_authors": len({p["author"] for p in pro}),
        "opposing_authors": len({p["author"] for p in con}),
        "stance": statistics.mean(s for _, s in scored) if scored else None,
        "share": 100 * len(mine) / len(found) if found else None,
    }


@given(some_posts)
def test_windows_equal_the_obvious_implementation(tmp_path_factory, posts):
    race, store = make_race(tmp_path_factory.mktemp("race"))
    load(race, store, posts + posts[::3])
    for window in windows(store).iter_rows(named=True):
        time, candidate, coverage = (window.pop(k) for k in ("time", "candidate", "coverage"))
        expected = obvious_window(race, posts, time, candidate)
        if coverage == "missing":
            assert expected["posts"] == 0 and set(window.values()) == {None}
        else:
            assert window == pytest.approx(expected, abs=1e-4)


@given(some_posts, st.integers(1, 15), st.integers(0, 99))
def test_order_batches_and_repeats_change_no_window(tmp_path_factory, posts, size, seed):
    whole, pieces = (make_race(tmp_path_factory.mktemp("race")) for _ in range(2))
    load(*whole, posts)
    again = random.Random(seed).sample(posts * 2, 2 * len(posts))
    for at in range(0, len(again), 2 * size):
        load(*pieces, again[at : at + size], again[at + size : at + 2 * size])
    assert windows(pieces[1]).equals(windows(whole[1]))


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_copies_the_one_with_the_full_text_counts(tmp_path, order):
    race, store = make_race(tmp_path)
    for copy in [post(1, START, "Alder is…"), post(1, START, "Alder is a disgrace")][::order]:
        load(race, store, [copy])
    assert windows(store, "Alder").select("posts", "opposing").rows() == [(1, 1)]


def test_a_second_import_stores_nothing_twice(tmp_path):
    race, store = make_race(tmp_path)
    sizes = []
    for _ in range(2):
        load(race, store, steady(range(3)))
        with store.read() as db:
            sizes.append(db.execute("SELECT sum(length(facts)) FROM chunks").fetchone())
    assert sizes[0] == sizes[1]


def test_authors_that_a_file_does_not_give_are_unknown_and_not_zero(tmp_path):
    race, store = make_race(tmp_path)
    load(race, store, [("1", START, "Alder", None, False, False, None)])
    assert windows(store).select("posts", "authors").rows() == [(1, None), (0, 0)]


def test_a_day_counts_each_author_once(tmp_path):
    race, store = make_race(tmp_path, 'step = "day"\nsources = []')
    load(race, store, [post(n, START + n * HOUR // 2, author="same") for n in range(60)])
    assert windows(store, "Alder").select("time", "coverage", "posts", "authors").rows() == [
        (START, "complete", 48, 1),
        (START + DAY, "partial", 12, 1),
    ]


def test_hashes_match_the_siphash_reference_vectors():
    messages = pl.Series(["".join(map(chr, range(size))) for size in (0, 8, 15)])
    expected = [0x726FDB47DD0E0E31, 0x93F5F5799A932462, 0xA129CA6149BE45E5]
    assert hash_text(messages, bytes(range(16))).tolist() == expected

import re
import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pollwatch.errors import PollwatchError
from pollwatch.features.scorer import Scorer
from pollwatch.features.stance import shipped_model
from pollwatch.race import Candidate, load_race


def matches(candidates, texts):
    text = pl.Series(texts, dtype=pl.String)
    scored = Scorer(candidates, shipped_model()).score(text, text.clear(len(text)))
    return scored.select("row", "candidate").rows()


def names(text, alias, exclude=()):
    return bool(matches([Candidate(name="A", aliases=[alias], exclude=exclude)], [text]))


@pytest.mark.parametrize(
    "text",
    [
        "biden", "BIDEN!", "(Biden)", "Biden's plan", "Biden’s plan", "anti-Biden", "Biden/Harris",
        "_Biden_", "“Biden”", "so…Biden", "Biden🎉", "Biden™", "Bíden", "Bi\u0301den",
        "Bi\u00adden", "ＢＩＤＥＮ", "𝐁𝐢𝐝𝐞𝐧", "\u200fBiden\u200f", "Bidenは", "a\0Biden",
        "#Biden", "#JoeBiden", "#biden2020", "#VoteBIDEN", "#BIDENForUs", "@JoeBiden", "@joe_biden",
        "＃TeamBiden", "#go#Biden", "@biden.bsky.social", "@biden.com", "the end.Biden won",
        "Biden.It is", "Awww.Biden won", "https://t.co/x Biden", "https://t.co/x\u00a0Biden",
        "#Bidenhttps://t.co/x", "Bidenpic.twitter.com/x", "Biden:https://t.co/x",
        "https://t.co/x、Biden", "https://t.co/x👉Biden", "[Biden](https://t.co/x)",
    ],
)  # fmt: skip
def test_an_alias_is_found(text):
    assert names(text, "Biden")


@pytest.mark.parametrize(
    "text",
    [
        "", None, "Bidenomics", "forbiden", "Bidens", "JoeBiden", "Biden2020", "Bidené", "Bi den",
        "#Bidenomics", "#joebiden", "https://x.com/Biden", "HTTP://X.COM/BIDEN", "www.biden.museum",
        "see:https://x.com/a?q=biden", "newshttps://x.com/joe-biden-wins", "https://x.com/#Biden",
        "https://x.com/@JoeBiden", "biden.com", "bit.ly/Biden", "cbc.ca/news/biden-wins …",
        "CNN.COM/biden", "bsky.app/profile/biden", "https:// twitter.com/Biden", "a@biden.org",
        "pic.twitter.com/Biden", "@userhttps://x.com/Biden", "https://fr.x.org/Élysée_Biden",
        "ftp://files/biden",
    ],
)  # fmt: skip
def test_parts_of_words_and_links_are_not(text):
    assert not names(text, "Biden")


def test_as_on_x_a_handle_is_no_scheme_and_a_bare_host_after_a_slash_is_no_link():
    assert names("@user://twitter.com/Biden", "Biden")
    assert names("@Biden://x", "Biden")


@pytest.mark.parametrize(
    ("alias", "text", "found"),
    [
        ("elizabeth may", "Élizabeth  May's", True),
        ("elizabeth may", "Elizabeth\nMay", True),
        ("elizabeth may", "#ElizabethMay4PM", True),
        ("elizabeth may", "@elizabethmay", True),
        ("elizabeth may", "Ask Elizabeth. May is near", False),
        ("elizabeth may", "Elizabeth, may I?", False),
        ("elizabeth may", "Elizabeth https://t.co/x May", False),
        ("elizabeth may", "Elizabeth Mayer", False),
        ("elizabeth may", "elizabeth-may", False),
        ("justintrudeau", "#JustinTrudeauMustGo", True),
        ("therapist", "the rapist", False),
        ("Ocasio-Cortez", "ocasio cortez", True),
        ("Ocasio-Cortez", "Ocasio‑Cortez", True),
        ("O'Rourke", "O’Rourke", True),
        ("O'Rourke", "#BetoORourke", True),
        ("Robert F Kennedy", "Robert F. Kennedy", True),
        ("St. Pierre", "St Pierre", True),
        ("DeSantis", "#RonDeSantis2024", True),
        ("Cain", "#McCain", False),
        ("Don", "I don’t", False),
        ("Obama", "l'Obama", True),
        ("#May", "#May", True),
        ("#May", "in May", False),
        ("@potus", "#potus", False),
        ("🌹", "go🌹", True),
    ],
)
def test_aliases_of_several_words_or_with_signs(alias, text, found):
    assert names(text, alias) == found


@pytest.mark.parametrize(
    ("alias", "text", "other"),
    [
        ("Erdoğan", "ERDOGAN'ın", "Erdoğanlar"),
        ("Kılıçdaroğlu", "KILIÇDAROĞLU", "Kılıç"),
        ("Støre", "STORE", "Større"),
        ("Weiß", "WEISS", "Weis"),
        ("Nguyễn", "nguyen", "nguy"),
        ("Навальный", "#СвободуНавальный", "Навальныйм"),
        ("Μητσοτάκης", "ΜΗΤΣΟΤΑΚΗΣ", "Μητσοτάκη"),
        ("נתניהו", "נְתַנְיָהוּ אמר", "נתניה"),
        ("أحمد", "قال احمــد", "أحمدي"),
        ("मोदी", "मोदी जी", "मादा मोद"),
        ("賴清德", "我支持賴清德當總統", "賴。清德"),
        ("バイデン", "米国のﾊﾞｲﾃﾞﾝ氏", "ハイテン"),
        ("이재명", "이재명은 말했다", "이재며"),
        ("พิธา", "เลือกพิธาเป็นนายก", "พีธา"),
        ("𠮷田", "あの𠮷田さん", "吉田"),
    ],
)
def test_any_script_composed_or_not(alias, text, other):
    texts = [text, unicodedata.normalize("NFD", text), other, f"https://x.org/wiki/{alias}"]
    assert matches([Candidate(name=alias)], texts) == [(0, 0), (1, 0)]


def test_an_exclusion_removes_only_the_mention_that_it_overlaps():
    assert not names("Sarah Sanders spoke", "sanders", ["sarah sanders"])
    assert not names("#SarahSanders", "sanders", ["sarah sanders"])
    assert not names("Justin Trudeau airport", "justin trudeau", ["trudeau airport"])
    assert names("Sarah Sanders mocked Sanders", "sanders", ["sarah sanders"])
    assert names("Thanks, Sarah. Sanders won", "sanders", ["sarah sanders"])
    assert names("Donald Trump Jr", "donald trump jr", ["donald trump"])


def test_an_exclusion_leaves_other_candidates_alone():
    father = Candidate(name="Biden", exclude=["hunter biden"])
    assert matches([father, Candidate(name="Hunter Biden")], ["Hunter Biden"]) == [(0, 1)]


@pytest.mark.parametrize("alias", ["?!", "example.com"])
def test_an_alias_that_could_never_match_is_refused(alias):
    with pytest.raises(PollwatchError, match=r'candidate "A".*never match'):
        names("text", alias)


def test_a_long_post_can_name_every_one_of_200_candidates():
    candidates = [Candidate(name=f"name{number}") for number in range(200)]
    text = " ".join(candidate.name for candidate in reversed(candidates)) + " "
    assert matches(candidates, ["none", text * 50]) == [(1, index) for index in range(200)]


PIECES = ["ann", "Ann", "ÁNN", "lee", "LEE", "annual", "Johannesburg", "x", "7", "http://t.co/ann"]
GAPS = [" ", "  ", ", ", "! ", "\n", " (", " - ", ""]


@given(st.lists(st.lists(st.tuples(*map(st.sampled_from, (PIECES, GAPS))), max_size=12)))
def test_matching_agrees_with_regular_expressions(posts):
    texts = ["".join(map("".join, post)) for post in posts]
    plain = [re.sub(r"http://\S+", ",", text).lower().replace("á", "a") for text in texts]
    patterns = [r"\bann\b", r"\blee\s*ann\b", r"\bjohannesburg\b"]
    expected = [
        (row, index)
        for row, text in enumerate(plain)
        for index, pattern in enumerate(patterns)
        if re.search(pattern, text)
    ]
    candidates = [Candidate(name=name) for name in ("Ann", "Lee Ann", "Johannesburg")]
    assert matches(candidates, texts) == expected


@given(st.lists(st.text() | st.text("#@.:/' &!ntwcom…é"), max_size=5))
def test_no_text_hides_a_name_that_stands_apart_from_it(texts):
    rows = matches([Candidate(name="Biden")], [f"{text} Biden {text}" for text in texts])
    assert rows == [(row, 0) for row in range(len(texts))]


def test_canada_counts_lie_between_whole_words_and_substrings(shared):
    folder = shared / "data" / "canada-2019"
    text = pl.read_csv(folder / "posts" / "*.csv.gz", columns=["text"])["text"]
    scored = Scorer.for_race(load_race(folder)).score(text, text.clear(len(text)))
    counts = scored["candidate"].value_counts().sort("candidate")["count"]
    ranges = [(61_642, 76_223), (38_073, 46_357), (4_971, 5_115), (4_375, 4_384)]
    for count, (low, high) in zip(counts, ranges, strict=True):
        assert low <= count <= high

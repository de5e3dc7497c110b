import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from pollwatch.errors import PollwatchError
from pollwatch.features.scorer import Scorer
from pollwatch.features.stance import SHIPPED_MODEL, STANCE_THRESHOLD, StanceModel, shipped_model
from pollwatch.race import Candidate

CANDIDATES = [Candidate(name="Biden"), Candidate(name="Trump")]
WORDS = "Biden Trump #NeverTrump @JoeBiden Joe is great awful not and but than , . ! ? & #a Sen."
POSTS = st.lists(st.sampled_from(WORDS.split()), max_size=25).map(" ".join)


def score(texts, lang=None):
    text = pl.Series(texts, dtype=pl.String)
    lang = pl.Series(lang or [None] * len(texts), dtype=pl.String)
    return Scorer(CANDIDATES, shipped_model()).score(text, lang)


def stances(text):
    return score([text])["stance"].to_list()


def sides(text):
    return [(s > STANCE_THRESHOLD) - (s < -STANCE_THRESHOLD) for s in stances(text)]


@pytest.mark.parametrize(
    "text",
    [
        "Biden is great, Trump is awful",
        "Trump is horrible. Biden is wonderful.",
        "Biden is fantastic and Trump is a disgrace",
        "Joe Biden is amazing Donald Trump is dreadful",
        "I adore Biden but despise Trump",
        "I love Joe Biden and hate Donald Trump",
        "Biden is so much better than Trump",
        "Trump is even worse than Biden",
        "#NeverTrump #VoteBiden",
    ],
)
def test_each_clause_is_aimed_at_its_own_candidate(text):
    assert sides(text) == [1, -1]


def test_names_in_a_list_share_a_stance():
    assert sides("Joe Biden and Donald Trump are wonderful") == [1, 1]
    assert sides("I hate Biden & Trump") == [-1, -1]


def test_a_clause_about_someone_outside_the_race_counts_for_little():
    assert sides("Biden is great, Zorblat is awful") == [1]


def test_a_title_does_not_end_the_sentence():
    assert stances("I love Sen. Biden") == stances("I love Sen Biden")


@pytest.mark.parametrize(
    ("plain", "negated"),
    [
        ("I like Biden", "I don't like Biden"),
        ("Biden is wonderful", "Biden is not wonderful"),
        ("I would trust Biden", "I would never trust Biden"),
    ],
)
def test_negation_turns_support_into_opposition(plain, negated):
    assert sides(plain) + sides(negated) == [1, -1]


def test_emoji_carry_a_stance():
    assert sides("Biden 👏👏") + sides("Biden 🤡🤮") == [1, -1]


@pytest.mark.parametrize(
    "text",
    [
        "Biden",
        "Biden speaks in Iowa today",
        "Biden's plane landed in Denver at noon",
        "Biden 28%, Trump 25%, undecided 47%",
        "Biden files paperwork for the New Hampshire primary https://t.co/x",
    ],
)
def test_a_factual_post_is_neither_supportive_nor_opposing(text):
    assert not any(sides(text))


@pytest.mark.parametrize(
    ("pattern", "fillings"),
    [
        ("I don{}t like Biden", ["'", "’", "ʼ", ""]),
        ("Biden{}s plan won't work", ["'", "’"]),
        ("Biden is a {}", ["Democrat", "Republican", "Tory"]),
        ("Biden is a {}", ["liberal", "conservative", "socialist"]),
        ("Biden is a {}", ["fascist", "communist"]),
        ("Biden met {} today", ["Obama", "Pence", "Modi"]),
        ("Biden #{}", ["MAGA", "Resist"]),
        ("Biden says {} will win", ["he", "she"]),
        ("#Biden{}", ["2020", "2032"]),
    ],
)
def test_apostrophes_parties_other_names_sex_and_years_change_nothing(pattern, fillings):
    assert len({stances(pattern.format(filling))[0] for filling in fillings}) == 1


@given(POSTS)
def test_swapping_two_names_swaps_their_scores(text):
    swapped = text.replace("Biden", "\0").replace("Trump", "Biden").replace("\0", "Trump")
    assert stances(swapped) == stances(text)[::-1]
    assert all(-1 <= stance <= 1 for stance in stances(text))


@given(st.lists(POSTS, min_size=1, max_size=20))
def test_a_score_does_not_depend_on_the_batch(texts):
    assert score(texts)["stance"].to_list() == [s for text in texts for s in stances(text)]


def test_threads_share_a_scorer_on_batches_of_many_steps():
    texts = ["Biden is great, Trump is awful " * 20, "nobody", "I hate Biden"]
    scorer, text = Scorer(CANDIDATES, shipped_model()), pl.Series(texts * 3000)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: scorer.score(text, text.clear(len(text))), range(4))
    assert first["stance"].to_list() == score(texts)["stance"].to_list() * 3000
    assert first["row"][-1] == len(text) - 1
    for other in others:
        assert_frame_equal(other, first)


def test_another_language_is_matched_but_not_scored():
    lang = ["fr", "pt-BR", "en", "en-GB", "und", "qht", None]
    scored = score(["I love Biden"] * 7, lang)["stance"]
    assert scored.is_null().to_list() == [True] * 2 + [False] * 5


def test_an_empty_batch_has_the_usual_columns():
    assert score([]).schema == {"row": pl.UInt32, "candidate": pl.UInt16, "stance": pl.Float32}


def test_a_model_keeps_its_id_until_a_weight_changes(tmp_path):
    model = shipped_model()
    model.save(tmp_path / "copy.npz")
    assert StanceModel.load(tmp_path / "copy.npz").id == model.id
    assert replace(model, pairs=-model.pairs).id != model.id


def test_a_file_that_is_no_usable_model_is_refused(tmp_path):
    path, arrays = tmp_path / "model.npz", dict(np.load(SHIPPED_MODEL))
    for write, cause in [
        (lambda: None, "No such file"),
        (lambda: path.write_text("text,label"), "not a stance model"),
        (lambda: path.write_bytes(SHIPPED_MODEL.read_bytes()[:9999]), "not a stance model"),
        (lambda: np.savez(path, other=1), "not a stance model"),
        (lambda: np.savez(path, **arrays | {"version": 0}), "another pollwatch"),
        (lambda: np.savez(path, **arrays | {"terms": arrays["terms"] + 9}), "damaged"),
    ]:
        write()
        with pytest.raises(PollwatchError, match=rf"model\.npz: .*{cause}.*stance train"):
            StanceModel.load(path)


def test_scoring_does_not_import_scikit_learn():
    code = "import sys, pollwatch.features.scorer; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"

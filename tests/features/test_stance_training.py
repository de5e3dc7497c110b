import gzip
import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from pollwatch.features.scorer import Scorer
from pollwatch.features.stance import StanceModel, shipped_model
from pollwatch.offline.stance_evaluate import evaluate
from pollwatch.offline.stance_labels import read_labelled
from pollwatch.offline.stance_public import SETS, train_public
from pollwatch.race import Candidate, load_race

RACE = 'name = "Test"\nsources = []\n[[candidates]]\nname = "Alpha"\naliases = ["alpha", "alfie"]\n'


def slang(good="zorp", bad="blick", target="Alpha", posts=200):
    """Labelled posts whose stance is all in two words that no model knows."""
    rows = [
        f"{target} is so {(good, bad)[n % 2]} on day {n},{target},{('favor', 'against')[n % 2]}\n"
        for n in range(posts)
    ]
    return "text,target,label\n" + "".join(rows)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "race.toml").write_text(RACE)
    (tmp_path / "labels.csv").write_text(slang())
    return tmp_path


def stances(scorer, texts, lang="en"):
    return scorer.score(pl.Series(texts), pl.Series([lang] * len(texts)))["stance"].to_list()


def test_an_own_model_learns_new_words_and_keeps_the_shipped_ones(cli, folder):
    said = cli("-C", folder, "stance", "train", folder / "labels.csv").err
    assert "its AUC is 1.000" in said
    assert 'stance_model = "stance.npz"' in said
    (folder / "race.toml").write_text(RACE + '[posts]\nstance_model = "stance.npz"\n')
    scorer = Scorer.for_race(load_race(folder))
    texts = ["Alfie is zorp", "Alfie is blick", "I love Alfie", "Alfie is a corrupt liar"]
    assert np.sign(stances(scorer, texts)).tolist() == [1, -1, 1, -1]
    assert scorer.model_id != shipped_model().id


def test_training_twice_gives_the_same_model(cli, folder):
    for name in ("a.npz", "b.npz"):
        cli("-C", folder, "stance", "train", folder / "labels.csv", "-o", folder / name)
    assert StanceModel.load(folder / "a.npz").id == StanceModel.load(folder / "b.npz").id


def test_a_model_for_another_language_scores_that_language_alone(cli, folder):
    (folder / "labels.csv").write_text(slang("génial", "nul"), "utf-8")
    cli("-C", folder, "stance", "train", folder / "labels.csv", "--language", "fr")
    scorer = Scorer([Candidate(name="Beta")], StanceModel.load(folder / "stance.npz"))
    good, bad = stances(scorer, ["Beta est génial", "Beta est nul"], "fr")
    assert good > 0.25 > -0.25 > bad
    assert stances(scorer, ["Beta is great"], "en") == [None]


def test_the_test_split_is_never_trained_on(cli, folder):
    rows = [f"{line},train" for line in slang().splitlines()[1:]]
    rows += [f"{line},Test" for line in slang("blick", "zorp", posts=600).splitlines()[1:]]
    (folder / "labels.csv").write_text("\n".join(["text,target,label,split", *rows]))
    said = cli("-C", folder, "stance", "train", folder / "labels.csv").err
    assert "On 600 held-out posts its AUC is 0.000" in said


def test_evaluate_counts_unnamed_posts_apart_and_agrees_with_scikit_learn(cli, folder):
    texts = ["I love Alfie", "Alpha is awful", "Alpha is a liar", "Alpha spoke", "Alpha spoke"]
    labels = ["FAVOR", "-1", "positive", "against", "2", "against", "none"]
    rows = {"Tweet": [*texts, "He is bad", "Alpha"], "Target": "Al Alpha", "Stance": labels}
    pl.DataFrame(rows).write_csv(folder / "labels.csv", separator=";")
    result = json.loads(
        cli("-C", folder, "stance", "evaluate", folder / "labels.csv", "--json").out
    )
    scores = stances(Scorer.for_race(load_race(folder)), texts)
    assert result["targets"] == [
        {
            "target": "Alpha",
            "posts": 7,
            "named": 6,
            "auc": pytest.approx(roc_auc_score([1, 0, 1, 0, 1], scores)),
            "auc_all": pytest.approx(roc_auc_score([1, 0, 1, 0, 1, 0], [*scores, 0])),
        }
    ]
    assert [band["named"] for band in result["bands"]] == [3, 1, 2]


def test_evaluate_needs_no_race_and_shows_a_dash_for_no_auc(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.csv").write_text("text,target,label\nI love DeBeta,Bea DeBeta,favour\n")
    lines = cli("stance", "evaluate", "one.csv").out.splitlines()
    assert lines[1].split() == ["Bea", "DeBeta", "1", "1", "-", "-"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("text,label\nAlpha,favor\n", "no target column"),
        ("text,target,label\nAlpha,Alpha,favor\nAlpha,Alpha,maybe\n", 'line 3: label "maybe"'),
        ("text,target,label\nAlpha,Alpha,0\nAlpha,Alpha,1\n", "no label is negative"),
        ("text,target,label\nAlpha,???,favor\n", 'target "???" is not a name'),
        ("text,target,label\nAlpha,,favor\n", "no row has"),
        (slang(posts=8), "4 are in favour and 4 against"),
        (slang().replace("Alpha is", "He is"), "0 are in favour"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_labels_are_refused_and_no_model_is_written(cli, folder, content, cause):
    (folder / "labels.csv").write_text(content)
    assert cause in cli("-C", folder, "stance", "train", folder / "labels.csv", fails=True).err
    assert not (folder / "stance.npz").exists()


def test_bad_options_are_refused(cli, folder):
    labels = folder / "labels.csv"
    for options, cause in [
        ([], "Give FILE"),
        ([labels, "--leave-out", "Alpha"], "Give FILE"),
        ([labels, "--language", "French"], "not a code"),
        ([labels, "-o", labels], "ends in .npz"),
        ([labels, "-o", folder / "none" / "a.npz"], "no such folder"),
    ]:
        assert cause in cli("-C", folder, "stance", "train", *options, fails=True).err


def test_leaving_a_target_out_forgets_its_posts(cli, tmp_path):
    for name, target in zip(SETS, ("Al Alpha", "Beta", "Gamma"), strict=True):
        words = ("zorp", "blick") if name == "p-stance" else ("good", "bad")
        (tmp_path / f"{name}.csv.gz").write_bytes(gzip.compress(slang(*words, target).encode()))
    test = read_labelled(tmp_path / "p-stance.csv.gz")
    cli("stance", "train", "--public", tmp_path, "-o", tmp_path / "all.npz")
    assert mean_auc(StanceModel.load(tmp_path / "all.npz"), test) == 1
    assert mean_auc(train_public(tmp_path, "alpha"), test) < 0.6
    options = "--public", tmp_path, "--leave-out", "Delta"
    assert "no set or target" in cli("stance", "train", *options, fails=True).err


def mean_auc(model, labelled):
    return evaluate(model, labelled).targets["auc_all"].mean()


@pytest.fixture(scope="module")
def p_stance(shared):
    return read_labelled(shared / "data" / "stance" / "p-stance.csv.gz").for_testing()


def test_the_shipped_model_reaches_its_auc_on_p_stance(p_stance):
    assert mean_auc(shipped_model(), p_stance) >= 0.78


def test_the_documented_recipe_rebuilds_the_shipped_model(shared, p_stance):
    # Not bit for bit, as the optimiser's rounding differs between processors.
    rebuilt, text = train_public(shared / "data" / "stance"), p_stance.posts["text"].to_list()
    ours, shipped = (
        stances(Scorer(p_stance.candidates, model), text) for model in (rebuilt, shipped_model())
    )
    assert ours == pytest.approx(shipped, abs=0.05)


def test_a_candidate_left_out_of_training_is_still_scored_well(shared, p_stance):
    aucs = []
    for index, candidate in enumerate(p_stance.candidates):
        model = train_public(shared / "data" / "stance", candidate.name.split()[-1])
        aucs.append(mean_auc(model, p_stance.where(pl.col("candidate") == index)))
    assert np.mean(aucs) >= 0.68

"""Matching and stance alone, on one core, beside VADER and a hashed scikit-learn model.

python -m benchmarks.stance

The peers only score; pollwatch also finds the candidates, and scores a post once for each.
"""

import json
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.harness import PEER_PYTHON, Cost, heading, need_shared, row, time_call, time_process

PEER_POSTS = 20_000


def peer(name, posts, labelled):
    """In `.venv-peers`: print seconds a post in a batch and alone, and VADER's AUC on P-Stance."""
    import joblib
    from sklearn.metrics import roc_auc_score
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    from benchmarks.posts_peers import train

    texts, vader = pl.read_parquet(posts)["text"].to_list(), SentimentIntensityAnalyzer()

    def with_vader(batch):
        return [vader.polarity_scores(text)["compound"] for text in batch]

    score, aucs = with_vader, []
    if name == "VADER":
        test = pl.read_csv(labelled).filter(split="test").partition_by("target")
        aucs = [roc_auc_score(each["label"] == "favor", score(each["text"])) for each in test]
    else:
        train(None, labelled, f"{posts}.model")
        score = joblib.load(f"{posts}.model").predict_proba
    batch = time_call(lambda: score(texts), repeats=1).seconds / len(texts)
    alone = time_call(lambda: [score([text]) for text in texts[:200]]).seconds / 200
    print(json.dumps({"batch": batch, "alone": alone, "aucs": aucs}))


def run_peers(texts, labelled):
    with tempfile.TemporaryDirectory() as folder:
        posts = Path(folder) / "posts.parquet"
        texts.sample(PEER_POSTS, seed=0).to_frame().write_parquet(posts)
        return {
            name: json.loads(
                time_process(PEER_PYTHON, "-m", "benchmarks.stance", name, posts, labelled).output
            )
            for name in ("VADER", "scikit-learn")
        }


def time_scoring(scorer, texts, batch=50_000):
    lang = pl.Series(["en"] * len(texts))
    pieces = [(texts.slice(at, batch), lang.slice(at, batch)) for at in range(0, len(texts), batch)]
    return time_call(lambda: [len(scorer.score(*piece)) for piece in pieces], repeats=2)


def main():
    from benchmarks.posts import real_posts
    from pollwatch.features.scorer import Scorer
    from pollwatch.features.stance import shipped_model
    from pollwatch.offline.stance_evaluate import evaluate
    from pollwatch.offline.stance_labels import read_labelled
    from pollwatch.race import Candidate, load_race

    data = need_shared()
    race, labelled = load_race(data / "canada-2019"), data / "stance" / "p-stance.csv.gz"
    everything = pl.read_csv(data / "canada-2019" / "posts" / "*.csv.gz", columns=["text"])["text"]
    naming = real_posts(data)["text"]
    many = naming.sample(200_000, with_replacement=True, seed=0)
    peers, scorer = run_peers(naming, labelled), Scorer.for_race(race)
    others = [Candidate(name=f"Fictional Person{number}") for number in range(196)]
    crowd = [*race.candidates, *others]

    heading("Matching and stance, one core")
    for case, used, texts in [
        ("posts from Canada", scorer, everything),
        ("posts that all name a candidate", scorer, many),
        ("such posts", scorer, pl.concat([many] * 10)),
        ("such posts, with 200 candidates", Scorer(crowd, shipped_model()), many),
    ]:
        ours = time_scoring(used, texts)
        note = f"{len(texts) / ours.cpu_seconds:,.0f} a CPU second; peer scaled from {PEER_POSTS:,}"
        for name, costs in peers.items():
            row(
                f"{len(texts):,} {case}",
                Cost(ours.seconds),
                name,
                Cost(costs["batch"] * len(texts)),
                note,
            )
    alone = Cost(time_scoring(scorer, many[:200], batch=1).seconds / 200)
    for name, costs in peers.items():
        row("One post a call", alone, name, Cost(costs["alone"]))
    building = time_call(lambda: Scorer(crowd, shipped_model()))
    row("Build a scorer for 200 candidates", Cost(building.seconds))

    auc = evaluate(shipped_model(), read_labelled(labelled).for_testing()).targets["auc_all"].mean()
    vader = sum(peers["VADER"]["aucs"]) / len(peers["VADER"]["aucs"])
    print(f"\nMean AUC on all of P-Stance's test split: {auc:.3f}; VADER: {vader:.3f}.")


if __name__ == "__main__":
    if sys.argv[1:]:
        peer(*sys.argv[1:])
    else:
        main()

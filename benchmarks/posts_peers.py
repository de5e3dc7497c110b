"""The scripts that `pollwatch import` is timed beside, run in `.venv-peers`.

python posts_peers.py vader|polars|train RACE_TOML FILE MODEL

Each reads posts, drops duplicates, finds the candidates, scores every post once, and sums up each
hour. Unlike pollwatch they keep no posts, and give all of a post's candidates the same score.
"""

import re
import sys
import tomllib
from pathlib import Path

LEANING = 0.25


def patterns(race):
    candidates = tomllib.loads(Path(race).read_text())["candidates"]
    return {c["name"]: rf"(?i)\b(?:{'|'.join(map(re.escape, c['aliases']))})\b" for c in candidates}


def with_vader(race, path, _model):
    import pandas as pd
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    posts = pd.read_csv(path).drop_duplicates("id")
    posts["hour"] = pd.to_datetime(posts["created_at"], format="ISO8601").dt.floor("h")
    score = SentimentIntensityAnalyzer().polarity_scores
    posts["stance"] = [score(text)["compound"] for text in posts["text"]]
    posts["supportive"], posts["opposing"] = posts["stance"] > LEANING, posts["stance"] < -LEANING
    mentions = pd.concat(
        posts[posts["text"].str.contains(pattern)].assign(candidate=name)
        for name, pattern in patterns(race).items()
    )
    windows = mentions.groupby(["hour", "candidate"]).agg(
        posts=("id", "size"),
        authors=("author_id", "nunique"),
        supportive=("supportive", "sum"),
        opposing=("opposing", "sum"),
        stance=("stance", "mean"),
    )
    return windows.to_csv()


def with_polars(race, path, model):
    import joblib
    import polars as pl

    posts = pl.read_csv(path, try_parse_dates=True).unique("id")
    # Tokenising holds the GIL, so processes are what puts every core to work.
    pieces = (piece["text"].to_list() for piece in posts.iter_slices(50_000))
    jobs = joblib.Parallel(n_jobs=-1 if posts.height > 100_000 else 1)
    predict = joblib.delayed(joblib.load(model).predict_proba)
    scores = [pl.Series(2 * found[:, 1] - 1) for found in jobs(map(predict, pieces))]
    posts = posts.with_columns(
        hour=pl.col("created_at").dt.truncate("1h"), stance=pl.concat(scores)
    )
    mentions = pl.concat(
        posts.lazy().filter(pl.col("text").str.contains(pattern)).with_columns(candidate=pl.lit(n))
        for n, pattern in patterns(race).items()
    )
    windows = mentions.group_by("hour", "candidate").agg(
        posts=pl.len(),
        authors=pl.col("author_id").n_unique(),
        supportive=(pl.col("stance") > LEANING).sum(),
        opposing=(pl.col("stance") < -LEANING).sum(),
        stance=pl.col("stance").mean(),
    )
    return windows.collect().write_csv()


def train(_race, path, model):
    """Fit the hashed model of words and word pairs, which is not part of what is timed."""
    import joblib
    import polars as pl
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import SGDClassifier
    from sklearn.pipeline import make_pipeline

    labelled = pl.read_csv(path)
    pipeline = make_pipeline(
        HashingVectorizer(n_features=2**18, ngram_range=(1, 2)),
        SGDClassifier(loss="log_loss", random_state=0),
    )
    pipeline.fit(labelled["text"].to_list(), labelled["label"].to_list())
    joblib.dump(pipeline, model)
    return ""


if __name__ == "__main__":
    run = {"vader": with_vader, "polars": with_polars, "train": train}[sys.argv[1]]
    sys.stdout.write(run(*sys.argv[2:]))

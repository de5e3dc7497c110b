"""The stack's peers, a record per post: `load BROKER TOPIC FILE`, or `faust|quix BROKER TOPIC N`.

It runs in the peers' environment. An app prints a line at its first record, and at its Nth.
"""

import itertools
import sys
import time
from pathlib import Path

NAMES = ("trudeau", "scheer", "singh", "elizabeth may")


def load(broker, topic, path):
    from confluent_kafka import Producer

    producer = Producer({"bootstrap.servers": broker, "queue.buffering.max.messages": 0})
    with Path(path).open("rb") as lines:
        for line in lines:
            text = line.decode().lower()
            producer.produce(
                topic, line, key=next((name for name in NAMES if name in text), "none")
            )
    producer.flush()


def counter(total):
    numbers = itertools.count(1)

    def count(_post=None):
        if (number := next(numbers)) in (1, total):
            print("warm" if number == 1 else f"done {time.time()}", flush=True)

    return count


def faust(broker, topic, total):
    """As in Faust's tutorials: an agent, a tumbling Table, and VADER for each post."""
    import faust
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    app = faust.App(
        topic, broker=f"kafka://{broker}", topic_partitions=4, topic_disable_leader=True
    )
    posts, stance = (app.Table(name, default=float).tumbling(3600) for name in ("posts", "stance"))
    vader, count = SentimentIntensityAnalyzer(), counter(int(total))

    @app.agent(app.topic(topic, key_serializer="raw"))
    async def keep_windows(stream):
        async for post in stream:
            score, text = vader.polarity_scores(post["text"])["compound"], post["text"].lower()
            for name in (name for name in NAMES if name in text):
                posts[name] += 1
                stance[name] += score
            count()

    sys.argv[1:] = ["worker", "--without-web"]
    app.main()


def quix(broker, topic, total):
    """A tumbling count by key. It matches no candidate and scores no stance."""
    from quixstreams import Application

    app = Application(broker, consumer_group=topic, auto_offset_reset="earliest")
    source = app.topic(topic, timestamp_extractor=lambda post, *_: post["time"] * 1000)
    app.dataframe(source).update(counter(int(total))).tumbling_window(3_600_000).count().final()
    app.run()


if __name__ == "__main__":
    {"load": load, "faust": faust, "quix": quix}[sys.argv[1]](*sys.argv[2:])

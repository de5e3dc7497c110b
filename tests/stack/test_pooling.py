import pytest

from pollwatch.features.coverage import Claim
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.stack.pooling import Pool
from tests.stack.made import make_posts


def second(time):
    receipt = Receipt("feed", (Claim(time, time + 1),), time, str(time), deleted_posts=(str(time),))
    return Batch(receipt, make_posts([time]))


def test_batches_are_joined_and_none_is_lost_when_sending_fails():
    sent, now = [], 0

    def deliver(batch):
        if now == 10:
            raise TimeoutError
        sent.append(batch)

    pool = Pool(deliver, 10, lambda: now)
    for now in range(10):
        pool(second(now))
    now = 10
    with pytest.raises(TimeoutError):
        pool(second(now))
    now = 11
    pool(second(10))  # The source repeats only the batch that was refused.

    first, rest = sent
    assert (first.posts.height, rest.posts["time"].to_list()) == (1, list(range(1, 11)))
    assert rest.receipt.claims == tuple(Claim(time, time + 1) for time in range(1, 11))
    assert (len(rest.receipt.deleted_posts), rest.receipt.cursor) == (10, "10")


def test_an_error_or_a_flood_is_sent_at_once_with_the_last_cursor():
    sent = []
    pool = Pool(sent.append, 10, lambda: 0)
    for batch in second(0), second(1), Batch(Receipt("feed", error="down")), second(2):
        pool(batch)
    pool(Batch(Receipt("feed"), make_posts(range(5_000))))
    told = [(batch.receipt.cursor, batch.receipt.error) for batch in sent]
    assert told == [("0", None), ("1", "down"), ("2", None), (None, None)]

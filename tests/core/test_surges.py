import numpy as np
import polars as pl

from pollwatch.store.alerts import read_alerts
from pollwatch.stream.batch import FROM_FILES, Batch
from pollwatch.stream.importing import import_posts
from pollwatch.stream.surges import Surges
from pollwatch.times import DAY, HOUR
from tests.core.support import CANDIDATES, LATER, START, Live, make_race, post, table

TEXTS = ["I love Alder, great plan", "Alder speaks at noon", "Alder is a liar and a disgrace"]
NIGHT = START + 9 * DAY + 3 * HOUR


def rhythm(days=12):
    """Ten times as many posts at noon as at night."""
    rng = np.random.default_rng(0)
    hours = np.arange(days * 24)
    hours = np.repeat(hours, rng.poisson(55 - 45 * np.cos((hours - 3) / 24 * 2 * np.pi)))
    times = START + hours * HOUR + rng.integers(0, HOUR, len(hours))
    return table(post(n, int(time), TEXTS[n % 3]) for n, time in enumerate(times))


def surges(folder, posts, pieces=1):
    race, store = make_race(folder)
    days = (posts["time"] - START) // DAY * pieces // 12
    for piece in range(pieces):
        import_posts(race, store, [Batch(FROM_FILES, posts.filter(days == piece))], LATER, True)
        Live(race, store, [Surges(race)]).advance(LATER)
    with store.read() as db:
        return read_alerts(db)


def burst(start, hours, each, text=TEXTS[1], author=None):
    times = range(start, start + hours * HOUR, HOUR // each)
    return pl.concat([rhythm(), table(post(f"b{time}", time, text, author) for time in times)])


def test_the_daily_rhythm_is_no_surge(tmp_path):
    assert surges(tmp_path, rhythm()) == []


def test_a_crowd_at_night_is_one_surge_and_is_not_called_a_forecast(tmp_path):
    posts = burst(NIGHT, 3, 60, "Alder is on air")
    (alert,) = surges(tmp_path, posts)
    assert (alert.time, alert.kind, alert.direction) == (NIGHT + HOUR, "surge", "up")
    assert alert.probability is None and "not a forecast" in alert.summary
    assert surges(tmp_path / "restarted", posts, pieces=5) == [alert]


def test_one_busy_account_makes_no_surge(tmp_path):
    assert surges(tmp_path, burst(NIGHT, 3, 900, TEXTS[2], author="bot")) == []


def test_a_swing_in_stance_is_a_surge_in_its_direction(tmp_path):
    (alert,) = surges(tmp_path, burst(NIGHT + 12 * HOUR, 2, 80, TEXTS[2]))
    assert (alert.direction, alert.details["measure"]) == ("down", "stance")


def test_the_end_of_a_gap_is_no_surge(tmp_path):
    outage = pl.col("time").is_between(START + 6 * DAY, START + 9 * DAY + 12 * HOUR, closed="left")
    assert surges(tmp_path, rhythm().filter(~outage)) == []


def test_a_wider_alias_is_no_surge(tmp_path):
    nicknamed = table(post(f"n{t}", t, "Aldie is on air") for t in range(START, NIGHT + DAY, 60))
    posts = pl.concat([rhythm(), nicknamed])
    wider = CANDIDATES.replace('"Alder"', '"Alder"\naliases = ["alder", "aldie"]')
    for tables, late in ((CANDIDATES, False), (wider, True)):
        race, store = make_race(tmp_path, tables=tables)
        piece = posts.filter((pl.col("time") >= NIGHT) == late)
        import_posts(race, store, [Batch(FROM_FILES, piece)], LATER, True)
        assert Live(race, store, [Surges(race)]).advance(LATER) == []

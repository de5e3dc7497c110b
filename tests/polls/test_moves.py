"""What was known at a time, and the alerts that follow from it."""

import numpy as np

from pollwatch.offline.ground_truth import revise
from pollwatch.store.db import Store
from pollwatch.store.polls import read_known
from pollwatch.stream.monitor import Tick
from pollwatch.stream.poll_moves import PollMoves
from pollwatch.times import DAY, HOUR, midnight
from tests.polls.support import FIRST, make_race, question, simulate

START = midnight(FIRST)
JUMP = np.r_[np.full(100, 40), np.full(100, 46)]


def store_with(folder, questions):
    folder.mkdir(exist_ok=True)
    revise(make_race(), store := Store(folder), lambda _: questions)
    return store


def watch(store, days, hours_at_once=168):
    times, alerts = range(START, START + days * DAY, HOUR), []
    with store.write() as db:
        for at in range(0, len(times), hours_at_once):
            tick = Tick(times[at : at + hours_at_once], HOUR, times[-1], False)
            alerts += PollMoves(make_race())(db, tick)
    return alerts


def test_a_poll_is_known_from_the_day_after_its_publication_and_then_ages(tmp_path):
    store = store_with(tmp_path, [question(0, {"Red": 40}, lag=2)])
    times = [START + 3 * DAY - 1, START + 3 * DAY, START + 30 * DAY]
    with store.read() as db:
        known = read_known(db, times).select("time", "as_known", "poll_age")
        assert read_known(db, times[2:])["poll_age"].to_list() == [27]
    assert known.rows() == [(times[1], 40, 0), (times[2], 40, 27)]


def test_a_race_with_no_polls_knows_nothing_and_raises_nothing(tmp_path):
    assert watch(Store(tmp_path), 30) == []


def test_a_jump_raises_one_alert_for_each_candidate(tmp_path):
    alerts = watch(store_with(tmp_path, simulate(JUMP, (-2, -1, 0, 1, 2))), 200)
    assert sorted((a.candidate, a.direction) for a in alerts) == [("Blue", "down"), ("Red", "up")]
    assert all(100 < (alert.time - START) / DAY < 112 for alert in alerts)


def test_alerts_do_not_depend_on_how_hours_are_batched(tmp_path):
    questions = simulate(JUMP[60:130])
    by_week = watch(store_with(tmp_path / "a", questions), 70)
    assert by_week and by_week == watch(store_with(tmp_path / "b", questions), 70, 7)


def test_noise_and_house_effects_alone_seldom_raise_an_alert(tmp_path):
    flat, houses = np.full(300, 40), (-3, -2, -1, 0, 1, 2, 3)
    stores = (store_with(tmp_path / str(s), simulate(flat, houses, seed=s)) for s in range(5))
    assert sum(len(watch(store, 300)) for store in stores) <= 2

"""The default average, on simulated polls whose truth is known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from pollwatch.models.poll_kernels import _smooth
from pollwatch.offline.ground_truth import hindsight
from pollwatch.offline.poll_scores import evaluate
from pollwatch.store.polls import known_at
from pollwatch.times import DAY, midnight
from tests.polls.support import curve, day, fitted, judge, make_race, question, simulate

FLAT = np.full(200, 40.0)
HOUSES = (-4, -2, -1, 0, 0, 1, 2, 4)


def wander(seed, days=300):
    return 40 + np.cumsum(np.random.default_rng(seed).normal(0, 0.25, days))


def test_the_smoother_matches_dense_linear_algebra():
    rng = np.random.default_rng(0)
    before = np.array([-1, -1, 0, 1, 2, 4, -1, 3])
    keep, step, precision = rng.uniform(0.3, 1, (3, 8))
    total, steps = rng.normal(size=8), np.eye(8)
    precision[4] = total[4] = 0
    steps[before >= 0, before[before >= 0]] = -keep[before >= 0]
    covariance = np.linalg.inv(steps.T @ np.diag(1 / step) @ steps + np.diag(precision))
    mean, step_var = covariance @ total, np.diag(steps @ covariance @ steps.T)
    expected = [mean, np.diag(covariance), steps @ mean, 1 - step_var / step]
    assert _smooth(before, keep, step, precision, total) == pytest.approx(np.array(expected))


def test_the_band_holds_the_truth_and_the_interval_holds_the_polls():
    held, coverage = [], []
    for seed in range(8):
        truth, houses = wander(seed), np.random.default_rng(seed).normal(0, 2, 8)
        questions = simulate(truth, houses, seed=seed)
        red = curve(fitted(questions)).filter(pl.col("day") < len(truth))
        held.append(pl.Series(truth[red["day"]]).is_between(red["low"], red["high"]).mean())
        coverage.append(evaluate(judge(questions)).interval_coverage)
    assert 0.83 < np.mean(held) < 0.98
    assert 0.87 < np.mean(coverage) < 0.95


def test_house_effects_are_recovered_and_help_to_predict():
    questions = simulate(wander(1), HOUSES, per_day=2)
    effects = fitted(questions).house_effects.filter(candidate="Red").sort("pollster")
    assert (effects["effect"] - pl.Series(HOUSES)).abs().le(3 * effects["sd"]).all()
    assert effects["sd"].max() < 0.6
    errors = {name: score.rmse for name, score in evaluate(judge(questions)).methods.items()}
    assert errors["state-space with house effects"] < 0.75 * errors["state-space"]
    assert errors["state-space"] < min(errors["14-day mean"], errors["forest"])


def test_a_leaning_tracker_that_floods_the_polls_moves_the_average_little():
    flood = [question(end, {"Red": 46, "Blue": 44}, "Tracker", days=5) for end in range(100, 200)]
    red = curve(fitted(simulate(FLAT, per_day=0.5) + flood))
    assert (red["estimate"] - 40).abs().max() < 2


def test_one_wild_poll_makes_no_spike():
    questions = simulate(FLAT)
    wild = question(100, {"Red": 58, "Blue": 32}, "House 1", days=2, sample_size=3000)
    calm, shaken = fitted(questions), fitted([*questions, wild])
    for column in ("estimate", "as_known"):
        assert (curve(calm)[column] - curve(shaken)[column]).abs().max() < 0.7
    assert shaken.polls.filter(share=58)["weight"].item() < 0.2


def test_a_real_jump_is_followed_within_days():
    red = curve(fitted(simulate(np.r_[FLAT[:100], FLAT[:100] + 9], HOUSES, per_day=1.5)))
    on = {row["day"]: row for row in red.to_dicts()}
    assert on[96]["estimate"] < 42 and on[103]["estimate"] > 47
    assert on[99]["as_known"] < 42 and on[108]["as_known"] > 47


def test_partisan_polls_pull_less_than_others():
    def pull(partisan):
        extra = [
            question(end, {"Red": 48, "Blue": 42}, f"Firm {end % 3}", partisan=partisan)
            for end in range(150, 200, 5)
        ]
        return curve(fitted(simulate(FLAT, per_day=0.3) + extra))["estimate"][-1] - 40

    assert pull("internal") < 0.5 * pull("")


def test_a_curve_runs_only_while_its_candidate_is_polled():
    questions = [
        question(end, {"Red": 40, "Blue": 35} | ({"Green": 4} if 30 <= end < 60 else {}))
        for end in range(100)
    ]
    green = curve(fitted(questions, make_race(["Red", "Blue", "Green"])), "Green")
    assert (green["day"].min(), green["day"].max()) == (30, 63)
    assert green["estimate"].to_numpy() == pytest.approx(4, abs=0.01)


def test_a_curve_ends_on_a_stated_day():
    truth = fitted(simulate(FLAT), make_race(polls=f"left = {{ Blue = {day(50)} }}"))
    assert curve(truth, "Blue")["day"].max() == 50


@pytest.mark.parametrize("method", ["state-space", "forest"])
@pytest.mark.parametrize("ends", [[0], [0, 0, 0], [0, 3000], range(12)])
@pytest.mark.parametrize("share", [0, 50, 100])
def test_few_or_extreme_polls_give_a_finite_band_within_bounds(method, ends, share):
    questions = [question(end, {"Red": share}, f"Firm {n}") for n, end in enumerate(ends)]
    red = curve(fitted(questions, make_race(["Red"]), method))
    assert red["estimate"].to_numpy() == pytest.approx(share, abs=0.25)
    assert red.select(pl.col("estimate").is_between("low", "high").all()).item()
    assert red["low"].min() >= 0 and red["high"].max() <= 100
    assert red["as_known"].is_null().to_list() == [True] + [False] * (red.height - 1)


ANY_QUESTION = st.builds(
    question,
    end=st.integers(0, 40) | st.integers(0, 900),
    shares=st.dictionaries(
        st.sampled_from(["Red", "Blue", "Green", "Grey"]), st.integers(0, 45), min_size=2
    ),
    pollster=st.sampled_from(["One", "Two", "Six", ""]),
    days=st.integers(1, 9),
    lag=st.integers(0, 3) | st.integers(0, 500),
    population=st.sampled_from(["lv", "rv", "a"]),
    grade=st.sampled_from(["A", "D-", ""]),
    partisan=st.sampled_from(["", "", "internal"]),
    sample_size=st.none() | st.integers(50, 5000),
)


@pytest.mark.parametrize("method", ["state-space", "forest"])
@given(st.lists(ANY_QUESTION, min_size=12, max_size=50), st.data())
def test_later_polls_never_change_what_was_known(method, questions, data):
    race = make_race(["Red", "Blue", "Green"])
    cut = data.draw(st.sampled_from([q.published for q in questions]))
    earlier = [q for q in questions if q.published <= cut]
    then, now = (
        fitted(polls, race, method).averages[method].drop("estimate", "low", "high")
        for polls in (earlier, questions)
    )
    until = pl.col("date") <= (then["date"].max() or day(-99))
    assert_frame_equal(then.drop_nulls(), now.drop_nulls().filter(until), check_exact=True)
    times = range(midnight(day(0)), midnight(cut) + 2 * DAY, DAY)
    assert_frame_equal(known_at(then, times), known_at(now, times), check_exact=True)
    assert_frame_equal(*(hindsight(judge(p, race), cut, method) for p in (earlier, questions)))


def test_an_old_poll_published_late_does_not_bring_back_a_candidate_who_left():
    both, alone = {"Red": 40, "Blue": 10}, {"Red": 45}
    questions = [question(end, both if end < 20 else alone) for end in range(50)]
    late = question(15, both, "Slow", lag=25)
    assert curve(fitted([*questions, late]), "Blue")["day"].max() < 27

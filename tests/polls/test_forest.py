"""The published method, with scikit-learn as the oracle."""

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from pollwatch.models import forest
from pollwatch.models.forest_kernels import DEPTHS, draw_counts, grow
from pollwatch.offline.forest_search import search
from pollwatch.offline.poll_tables import by_candidate
from tests.polls.support import fitted, judge, question, simulate

TRUTH = 40 + 6 * np.sin(np.arange(120) / 15)


def series_of(questions):
    return next(series for name, _, series in by_candidate(judge(questions)) if name == "Red")


def oracle(day, share, weight, counts, depth, days):
    trees = (
        DecisionTreeRegressor(max_depth=depth).fit(day[:, None], share, weight * drawn)
        for drawn in counts
    )
    return np.mean([tree.predict(days[:, None]) for tree in trees], axis=0)


@pytest.mark.parametrize("polls", [1, 2, 7, 150])
def test_trees_equal_scikit_learns_at_every_depth(polls):
    rng = np.random.default_rng(polls)
    day, counts = np.sort(rng.integers(100, size=polls)), draw_counts(polls, 8, 0)
    share, weight = rng.normal(40, 5, polls), rng.uniform(1, 30, polls)
    for first, last in [(-5, 110), (40, 47)]:
        means, days = (
            grow(day, share, weight, counts, first, last)[0] / 8,
            np.arange(first, last + 1),
        )
        for depth in range(1, DEPTHS + 1):
            expected = oracle(day, share, weight, counts, depth, days)
            assert means[depth - 1, :-1] == pytest.approx(expected)


def test_the_forest_agrees_with_scikit_learns_within_its_randomness():
    series = series_of(simulate(TRUTH, per_day=2))
    days = np.arange(120)[:, None] + series.day[0]
    theirs = RandomForestRegressor(max_depth=4, random_state=0)
    expected = theirs.fit(series.day[:, None], series.share).predict(days)
    ours = forest.predict(
        series.day, series.share, np.ones(len(series.day)), days.min(), days.max()
    )
    assert np.sqrt(np.mean((ours[0, 3] - expected) ** 2)) < 0.2


def test_depth_is_scored_by_weighted_folds_in_date_order(monkeypatch):
    monkeypatch.setattr(forest, "TREES", 5)
    series = series_of(simulate(TRUTH, per_day=0.6))
    day, share = series.day, series.share
    weight, errors = np.random.default_rng(0).uniform(1, 9, len(day)), []
    for seed, (kept, held) in enumerate(KFold(5).split(day)):
        counts = draw_counts(len(kept), 5, seed)
        predicted = oracle(day[kept], share[kept], weight[kept], counts, 3, day[held])
        errors.append(np.average((predicted - share[held]) ** 2, weights=weight[held]))
    assert forest.depth_errors(series, weight)[2] == pytest.approx(np.mean(errors))


def test_a_poll_weighs_by_its_size_and_grade():
    series = series_of([question(0, {"Red": 40}, sample_size=900, grade="B")])
    assert forest.PUBLISHED.of(series) == pytest.approx(0.4 * 30 + 0.6 * np.exp(-0.075 * 4))


def test_ungraded_pollsters_are_left_out_only_where_most_are_graded():
    def used(grades):
        questions = [question(n, {"Red": 40, "Blue": 30}, grade=g) for n, g in enumerate(grades)]
        return (
            fitted(questions, method="forest").polls.filter(candidate="Red")["left_out"].is_null()
        )

    assert used(["A", "B", "C-", "C/D", ""]).to_list() == [True, True, True, False, False]
    assert used(["", "", "A"]).all()


def test_the_running_mean_takes_three_days_either_side():
    values = np.random.default_rng(0).normal(size=12)
    expected = [values[max(at - 3, 0) : at + 4].mean() for at in range(12)]
    assert forest.running_mean(values) == pytest.approx(expected)


def test_the_search_finds_that_grades_matter_when_they_do():
    rng = np.random.default_rng(0)
    poor = [
        question(end, {"Red": rng.normal(40, 8), "Blue": 30}, "Poor", grade="C-")
        for end in range(60)
    ]
    polls = judge([replace(q, grade="A+") for q in simulate(np.full(60, 40))] + poor)
    found = search(polls, threads=2)
    assert (len(found.costs), found.best) == (132, forest.Weighting(0, 0.3))
    assert found == search(polls, threads=1)

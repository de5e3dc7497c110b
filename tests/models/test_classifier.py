import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks import ucr
from benchmarks.shapelets_data import bumps
from pollwatch.models import ShapeletClassifier

X, Y = bumps(120, 70, height=3)
TEST_X, TEST_Y = bumps(300, 70, height=3, seed=1)


def fit(X=X, y=Y, sample_weight=None, **options):
    return ShapeletClassifier(random_state=0, **options).fit(X, y, sample_weight)


@parametrize_with_checks([ShapeletClassifier()])
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_works_in_a_pipeline_under_grid_search():
    pipeline = make_pipeline(ShapeletClassifier(random_state=0), LogisticRegression())
    grid = {"shapeletclassifier__shapelet_lengths": [(5,), (8, 12)]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(X, Y).score(TEST_X, TEST_Y) > 0.9


def test_defaults_reach_the_published_accuracy_on_ucr(shared):
    folder = shared / "data" / "ucr"
    assert np.mean([ucr.accuracies(folder, name, [0]) for name in ucr.published(folder)]) >= 0.9225


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_learns_three_classes_with_string_labels(optimizer):
    names = np.array(["down", "steady", "up"])
    (X, y), (test_X, test_y) = (bumps(200, 70, 3, 4, seed) for seed in (0, 1))
    assert fit(X, names[y], optimizer=optimizer).score(test_X, names[test_y]) > 0.95


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 50_000), (3, 1e10)])
def test_the_scale_and_offset_of_the_series_do_not_matter(scale, offset):
    model = fit(X * scale + offset, alpha=-100)
    assert model.score(TEST_X * scale + offset, TEST_Y) > 0.97


def test_one_wild_value_does_not_spoil_the_fit():
    spiked = X.copy()
    spiked[3, 30] = 1e12
    assert fit(spiked).score(TEST_X, TEST_Y) > 0.97


def test_constant_series_give_the_class_frequencies():
    flat = np.full((40, 30), 50_000.1)
    model = fit(flat, np.arange(40) < 10, alpha=-100)
    np.testing.assert_allclose(model.predict_proba(flat[:1]), [[0.75, 0.25]], atol=0.03)
    assert np.isfinite(model.predict_proba(np.array([[0.0] * 30, [-1e300] * 30]))).all()


def test_a_gap_is_masked_and_not_read_as_zero():
    rng = np.random.default_rng(0)
    train, test = (np.where(rng.random(a.shape) < 0.15, np.nan, a + 100) for a in (X, TEST_X))
    assert fit(train).score(test, TEST_Y) > 0.95
    assert fit(X + 100).score(test, TEST_Y) > 0.95


def test_a_series_with_nothing_to_match_gets_the_class_frequencies():
    model, empty = fit(sample_weight=1 + 2 * Y), np.full((1, 70), np.nan)
    empty[0, 5] = 9
    np.testing.assert_allclose(model.predict_proba(empty), [[0.25, 0.75]])
    assert (model.locate(empty) == -1).all()
    assert np.isfinite(model.transform(empty)).all()


def test_weights_settle_contradicting_labels():
    model = fit(np.vstack([X, X]), np.r_[Y, 1 - Y], np.repeat([1, 20], len(X)))
    assert model.score(TEST_X, 1 - TEST_Y) > 0.9


@pytest.mark.parametrize(("slowed", "pool"), [(1, 1), (20, 4)])
def test_locate_finds_a_planted_shapelet_also_in_a_pooled_series(slowed, pool):
    model = fit(X.repeat(slowed, axis=1)[:, :760])
    shapelet, series = model.shapelets_[-1], np.full((1, model.n_features_in_), 9.0)
    series[0, 20:][: len(shapelet)] = shapelet
    assert model.model_.pool == pool
    assert model.locate(series)[0, -1] == 20
    assert model.transform(series)[0, -1] < 0.05


def test_fine_detail_in_a_long_series_is_not_pooled_away():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 800))
    X[y == 1, 400:440] += 3 * (-1) ** np.arange(40)
    assert fit(X[:40], y[:40]).score(X[40:], y[40:]) == 1


def test_positions_tell_an_early_bump_from_a_late_one():
    X, y = np.random.default_rng(0).normal(size=(400, 90)), np.arange(400) % 2
    X[y == 0, 25:35] += 3 * np.hanning(10)
    X[y == 1, 55:65] += 3 * np.hanning(10)
    plain, placed = (
        fit(X[:200], y[:200], shapelet_lengths=[10], use_position=use).score(X[200:], y[200:])
        for use in (False, True)
    )
    assert plain < 0.65 < 0.9 < placed


def test_the_logits_are_linear_in_the_distances():
    model = fit(shapelet_lengths=(12, 24, 36), shapelets_per_length=3, epochs=20)
    assert [len(s) for s in model.shapelets_] == [12] * 3 + [24] * 3 + [36] * 3
    logits = model.transform(X) @ model.coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), logits, atol=1e-6)


def test_max_steps_cuts_the_epochs_short():
    cut, short = fit(epochs=10**9, max_steps=30, batch_size=8), fit(epochs=2, batch_size=8)
    np.testing.assert_array_equal(cut.coef_, short.coef_)


def test_threads_can_share_a_model_and_a_used_model_can_be_pickled():
    model = fit()
    expected = model.predict_proba(TEST_X)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            (found == expected).all() for found in pool.map(model.predict_proba, [TEST_X] * 20)
        )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(TEST_X), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"shapelet_lengths": (12, 71)},
            "70 points, which is shorter than a shapelet of length 71",
        ),
        ({"y": Y * 0}, "only one class"),
        ({"sample_weight": Y}, "only one class"),
        ({"sample_weight": Y - 0.5}, "Negative"),
        ({"X": X * np.nan}, "all gaps"),
        ({"X": np.abs(X) * np.inf}, "infinity"),
        ({"X": X[:, None]}, r"takes \(series, time\)"),
        ({"shapelet_lengths": (0.1,)}, "whole numbers of points"),
        ({"epochs": 0}, "epochs is 0"),
        ({"alpha": 30}, "alpha is 30"),
        ({"optimizer": "lbfgs"}, '"adam" or "sgd"'),
        ({"optimizer": "sgd", "learning_rate": 1e12}, "diverged"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_model(arguments, message):
    model = fit(epochs=1)
    data = {"X": X, "y": Y, "sample_weight": None}
    model.set_params(**{name: value for name, value in arguments.items() if name not in data})
    with pytest.raises(ValueError, match=message):
        model.fit(**{name: arguments.get(name, value) for name, value in data.items()})
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_the_package_and_the_scoring_module_import_nothing_they_do_not_need():
    script = (
        "import sys, pollwatch.models; assert 'numba' not in sys.modules;"
        "import pollwatch.models.ensemble_model; assert 'sklearn' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

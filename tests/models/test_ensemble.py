import json
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from benchmarks.shapelets_data import features_with_bumps
from pollwatch.models import WeightedShapeletEnsemble
from pollwatch.models.ensemble_model import EnsembleModel
from pollwatch.models.stacking import RIDGE, Rows, fit_weights

X, Y = features_with_bumps(150, 7, 50, [1, 4], classes=3, height=3)
TEST_X, TEST_Y = features_with_bumps(400, 7, 50, [1, 4], classes=3, height=3, seed=1)


def quick(**options):
    return WeightedShapeletEnsemble((6, 12), 4, max_steps=100, random_state=0, **options)


@pytest.fixture(scope="module")
def ensemble():
    return WeightedShapeletEnsemble(random_state=0).fit(X, Y)


def test_weights_go_to_the_telling_features_and_beat_majority_voting(ensemble):
    majority = clone(ensemble).set_params(voting="majority").fit(X, Y)
    assert (ensemble.weights_ >= 0).all()
    assert ensemble.weights_[[1, 4]].sum() > 0.8 * ensemble.weights_.sum()
    assert ensemble.score(TEST_X, TEST_Y) > majority.score(TEST_X, TEST_Y) + 0.1


def test_probabilities_are_calibrated_on_new_series(ensemble):
    confidence = ensemble.predict_proba(TEST_X).max(axis=1).mean()
    assert confidence == pytest.approx(ensemble.score(TEST_X, TEST_Y), abs=0.04)


def test_majority_voting_gives_each_feature_one_vote():
    majority = quick(voting="majority").fit(X, Y)
    votes = 7 * majority.contributions(TEST_X)
    np.testing.assert_allclose(np.sort(votes), np.broadcast_to([0, 0, 1], votes.shape), atol=1e-5)
    np.testing.assert_allclose(majority.predict_proba(TEST_X), votes.mean(axis=1))


def test_contributions_add_up_to_the_forecast(ensemble):
    np.testing.assert_allclose(
        softmax(ensemble.contributions(TEST_X).sum(axis=1), axis=1), ensemble.predict_proba(TEST_X)
    )


def test_a_feature_that_is_all_gap_contributes_nothing(ensemble):
    gappy = TEST_X.copy()
    gappy[:, 1] = np.nan
    np.testing.assert_allclose(ensemble.contributions(gappy)[:, 1], 0, atol=1e-12)
    assert (ensemble.locate(gappy)[:, 1] == -1).all()
    assert ensemble.score(gappy, TEST_Y) > 0.75


def test_empty_and_constant_features_get_no_weight():
    odd = X.copy()
    odd[:, 0], odd[:, 2] = np.nan, 50_000
    weights = quick().fit(odd, Y).weights_
    assert weights[[0, 2]].max() < 0.05 < 0.5 < weights[[1, 4]].min()


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_windows_of_noise_fall_back_to_the_class_frequencies(seed):
    rng = np.random.default_rng(seed)
    noise = sliding_window_view(rng.normal(size=(4, 1249)), 50, axis=1).swapaxes(0, 1)
    labels = rng.integers(3, size=30).repeat(40)
    forecasts = quick().fit(noise[:900], labels[:900]).predict_proba(noise[900:])
    assert np.abs(forecasts - np.bincount(labels[:900]) / 900).mean() < 0.03


def test_features_that_add_nothing_to_the_offset_leave_it_alone():
    noise, rng = X[:, [0, 2, 3]], np.random.default_rng(0)
    offset = 2 * np.eye(3)[Y] + rng.normal(size=(150, 3))
    forecasts = quick().fit(noise, Y, offset=offset).predict_proba(noise, offset)
    assert np.abs(forecasts - softmax(offset, axis=1)).mean() < 0.02


def test_the_offset_and_the_features_each_add_what_they_know():
    rng = np.random.default_rng(0)
    hint, test_hint = (2 * (2 * np.eye(3)[y] + rng.normal(size=(len(y), 3))) for y in (Y, TEST_Y))
    both = quick().fit(X[:, :2], Y, offset=hint).predict(TEST_X[:, :2], test_hint)
    alone = test_hint.argmax(axis=1), quick().fit(X[:, :2], Y).predict(TEST_X[:, :2])
    assert (both == TEST_Y).mean() > max((guess == TEST_Y).mean() for guess in alone)


def test_given_folds_may_leave_rows_out():
    folds = [(np.arange(start - 10), np.arange(start, start + 25)) for start in (70, 95, 120)]
    fitted = quick().fit(X, Y, folds=folds)
    tested = ~np.isnan(fitted.oof_proba_).any(axis=1)
    assert np.flatnonzero(tested).tolist() == list(range(70, 145))
    assert (fitted.oof_proba_[tested].argmax(axis=1) == Y[tested]).mean() > 0.75


@pytest.mark.parametrize("folds", [2, 12, TimeSeriesSplit(3, gap=5), [(range(90), range(90, 150))]])
def test_folds_can_be_a_number_a_splitter_or_pairs(folds):
    assert quick(folds=folds).fit(X, Y).score(TEST_X, TEST_Y) > 0.85


def test_rows_without_weight_change_nothing():
    padded = quick().fit(np.vstack([X, X[:40]]), np.r_[Y, 2 - Y[:40]], np.repeat([1, 0], [150, 40]))
    np.testing.assert_array_equal(
        padded.predict_proba(TEST_X), quick().fit(X, Y).predict_proba(TEST_X)
    )


def test_a_handful_of_series_is_enough_for_a_plain_signal():
    (X, y), test = (features_with_bumps(n, 3, 50, [2], height=6, seed=n) for n in (8, 100))
    assert WeightedShapeletEnsemble(random_state=0).fit(X, y).score(*test) > 0.95


def test_the_same_seed_gives_the_same_model_with_any_number_of_threads():
    one, three = (quick(n_jobs=n).fit(X, Y).model_.to_arrays()[0] for n in (1, 3))
    np.testing.assert_equal(one, three)


def test_works_under_grid_search_and_pickle():
    search = GridSearchCV(quick(), {"voting": ["majority", "weighted"]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"voting": "weighted"}
    assert (pickle.loads(pickle.dumps(search)).predict(TEST_X) == search.predict(TEST_X)).all()


def test_plain_arrays_and_json_score_as_the_estimator_does(tmp_path):
    fitted = quick(use_position=True).fit(X, np.array(["down", "steady", "up"])[Y])
    arrays, description = fitted.model_.to_arrays()
    np.savez(tmp_path / "model.npz", allow_pickle=False, **arrays)
    with np.load(tmp_path / "model.npz") as saved:
        model = EnsembleModel.from_arrays(saved, json.loads(json.dumps(description)))
    assert model.classes == ["down", "steady", "up"]
    np.testing.assert_array_equal(model.predict_proba(TEST_X[:1]), fitted.predict_proba(TEST_X)[:1])


def test_arrays_that_do_not_fit_together_are_refused(ensemble):
    arrays, description = ensemble.model_.to_arrays()
    with pytest.raises(ValueError, match="do not fit together"):
        EnsembleModel.from_arrays(arrays | {"lengths": arrays["lengths"] * 100}, description)


@pytest.mark.parametrize("seed", range(5))
def test_the_stack_finds_the_same_weights_as_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    evidence, base, weights = (
        2 * rng.normal(size=(150, 5, 3)),
        rng.normal(size=(150, 3)),
        rng.random(150),
    )
    evidence += np.eye(3)[Y][:, None] * rng.normal(size=(5, 1))
    costs = 5 * rng.random(5)

    def objective(point):
        logs = log_softmax(base + evidence.transpose(0, 2, 1) @ point, axis=1)
        return (costs + RIDGE / 2 * point) @ point - weights @ logs[np.arange(150), Y]

    expected = minimize(objective, np.ones(5), bounds=[(0, None)] * 5, tol=1e-12).x
    np.testing.assert_allclose(
        fit_weights(Rows(evidence, base, Y, weights), costs, np.full(5, 3.0)), expected, atol=1e-3
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: quick().fit(X[:, 0], Y), r"takes \(series, feature, time\)"),
        (lambda _: quick().fit(X, Y * 0), "only one class"),
        (lambda _: quick().fit(X[..., :8], Y), "shorter than a shapelet"),
        (lambda _: quick(voting="soft").fit(X, Y), "voting is 'soft'"),
        (lambda _: quick(folds=1).fit(X, Y), "at least 2"),
        (lambda _: quick(folds="five").fit(X, Y), "folds must be"),
        (lambda _: quick().fit(X, Y, folds=[]), "No fold"),
        (lambda _: quick().fit(X, Y, folds=[([0, 1], [1, 2])]), "tests series that it trains on"),
        (lambda _: quick().fit(X, Y, folds=[([0, 1], [150])]), "from 0 to 149"),
        (lambda _: quick().fit(X, Y, offset=np.zeros((150, 2))), r"shape \(150, 3\)"),
        (
            lambda _: quick().fit(X, Y, offset=np.zeros((150, 3))).predict(X),
            "fitted with an offset",
        ),
        (lambda fitted: fitted.predict(X, np.zeros((150, 3))), "fitted with no offset"),
        (lambda fitted: fitted.predict(X[..., :40]), "7 features and 50 points"),
        (lambda fitted: fitted.predict(X[:, :3]), "expecting 7 features"),
    ],
)
def test_bad_input_names_its_cause(ensemble, call, message):
    with pytest.raises(ValueError, match=message):
        call(ensemble)

import numpy as np
import pytest

from pollwatch.models.panel import POSTS, USUAL_DAYS, fit_overlap, make_panel, remove_overlap
from pollwatch.tables import FEATURES
from pollwatch.times import DAY, HOUR

STEPS = (USUAL_DAYS + 20) * 24


def counts(candidates=2):
    rhythm = np.exp(np.sin(np.arange(STEPS) / 24 * 2 * np.pi))[:, None, None]
    rates = 200 * rhythm * np.arange(1, candidates + 1)[:, None] * np.ones(len(FEATURES))
    return np.random.default_rng(0).poisson(rates).astype(float)


def panel_of(windows, regimes=0):
    return make_panel(windows, -USUAL_DAYS * DAY, HOUR, regimes + np.zeros(len(windows), int))


def test_the_time_of_day_and_a_candidates_size_are_taken_out():
    posts = panel_of(counts()).values[:, POSTS]
    assert np.abs(posts.reshape(2, -1, 24).mean(axis=(0, 1))).max() < 0.9
    assert posts.std(axis=1) == pytest.approx([1, 1], abs=0.25)


def test_a_step_does_not_depend_on_later_ones():
    windows = counts()
    early = panel_of(windows[:-107]).values
    np.testing.assert_array_equal(early, panel_of(windows).values[..., :-107])


def test_a_gap_stays_a_gap_and_lowers_no_usual_level():
    windows = counts()
    windows[-24 * 19 : -24] = np.nan
    posts = panel_of(windows).values[:, POSTS]
    assert np.isnan(posts[:, 24:-24]).all()
    assert abs(posts[:, -24:].mean()) < 0.5


def test_a_new_source_does_not_look_like_a_burst():
    windows, added = counts(), np.arange(STEPS) >= STEPS - 24 * 12 - 5
    windows[added] *= 10
    posts = panel_of(windows, added).values[:, POSTS, -24 * 12 - 5 :]
    assert np.isnan(posts[:, : 24 * 5]).all()
    assert abs(np.nanmean(posts)) < 0.3


def test_a_silence_is_masked_until_a_post_ends_it():
    windows = counts()
    windows[24 * USUAL_DAYS + 100 : 24 * USUAL_DAYS + 103] = 0
    during, after = panel_of(windows).windows(np.array([103, 104]) * HOUR, 6, [POSTS])[:, 0, 0]
    assert np.isnan(during).tolist() == [False] * 3 + [True] * 3
    assert (after[2:5] < -5).all()


def test_constant_series_give_finite_deviations():
    windows = np.ones_like(counts())
    windows[-1] = 50_000
    assert np.isfinite(panel_of(windows).values).all()


def test_news_about_the_whole_field_is_taken_out():
    news = np.exp(np.random.default_rng(1).normal(0, 0.3, (STEPS // 8, 1, 1))).repeat(8, axis=0)
    panel = panel_of(counts(candidates=4) * news)
    assert remove_overlap(panel, fit_overlap(panel)).values.std() < 0.5 * panel.values.std()


def test_training_cannot_tell_how_a_silence_at_its_end_turned_out():
    lull, gap = counts(), counts()
    lull[-30:-10], gap[-30:-10] = 0, np.nan
    cut = 20 * DAY - 15 * HOUR
    np.testing.assert_array_equal(panel_of(lull).until(cut).values, panel_of(gap).until(cut).values)

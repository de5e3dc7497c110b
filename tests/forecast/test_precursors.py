import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pollwatch.models.panel import Panel
from pollwatch.models.precursor_search import PrecursorSearch
from pollwatch.models.precursors import Pooled, Precursor, events, expected_changes, match_scores
from pollwatch.times import DAY, HOUR


def pooled(values, step=HOUR, silent=None):
    silent = np.zeros(values.shape[2], bool) if silent is None else silent
    return Pooled(Panel(0, step, values.astype(np.float32), silent))


def spike(two_sided):
    """Any day above 2, and fully from 4, foretells two points, then one."""
    one = np.ones((1, 1), np.float32)
    return Precursor(1, one, one[0], False, two_sided, 2.0, 4.0, 3, np.array([2.0, 1.0, 0.0]))


@given(st.integers(0, 99), st.integers(1, 3), st.integers(1, 6), st.integers(0, 30))
def test_match_scores_equal_a_slow_obvious_version(seed, width, length, steps):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((2, 3, steps)) < 0.2, np.nan, rng.normal(size=(2, 3, steps)))
    silent, noise = rng.random(steps) < 0.2, rng.uniform(0.5, 2, 3).astype(np.float32)
    shapelet = (rng.normal(size=(3, length)) * [[1], [0], [1]]).astype(np.float32)
    expected = np.zeros((2, 2, steps // width))
    for candidate, end in np.ndindex(expected.shape[1:]):
        first, last = (end + 1 - length) * width, (end + 1) * width
        if first >= 0 and not silent[last - 1]:
            points = np.nan_to_num(values[candidate, :, first:last]).reshape(3, length, width)
            points = points.mean(axis=2) / noise[:, None]
            size, energy = (points * shapelet).sum(), (points[[0, 2]] ** 2 + 1).sum()
            expected[:, candidate, end] = size, size / np.sqrt(energy)
    found = match_scores(pooled(values, silent=silent), width, shapelet, noise)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_matches_close_together_are_one_event_that_grows():
    days = pooled(np.array([[[0, 3, 9, 5, 0, 0, 0, 0, 4, -9]]]), DAY)
    assert events(days, spike(False))[0].tolist() == [0, 0.5, 0.5, 0, 0, 0, 0, 0, 1, 0]


def test_a_stronger_opposite_match_takes_an_event_over():
    days = pooled(np.array([[[0, 3, -9, 0]]]), DAY)
    assert events(days, spike(True))[0].tolist() == [0, 0.5, -1.5, 0]


def test_an_event_counts_from_the_end_of_its_match_and_fades():
    days = pooled(np.array([[[0, 9, 0, 0, 0]]]), DAY)
    assert expected_changes(days, [spike(False)])[0].tolist() == [0, 0, 2, 1, 0, 0]


@pytest.fixture(scope="module")
def planted():
    """A search over 160 days in which a hump in the second feature comes every 20."""
    rng = np.random.default_rng(0)
    values, ends = rng.normal(size=(3, 3, 160 * 24)), np.zeros((3, 160))
    for candidate, first in np.ndindex(3, 7):
        end = 20 * first + rng.integers(5, 15)
        values[candidate, 1, (end - 1) * 24 : end * 24] += 3 * np.hanning(24)
        ends[candidate, end] = 1
    posts = pooled(values)
    return PrecursorSearch(posts, days=160, horizon_days=7, memory_days=18), posts, ends


@pytest.mark.parametrize("lead", [2, 11])
def test_the_search_finds_the_feature_the_direction_and_the_delay(planted, lead):
    search, posts, ends = planted
    response = -3 * np.exp(-0.5 * ((np.arange(20) - lead) / 3) ** 2)
    changes = np.array([np.convolve(row, response)[:160] for row in ends])
    found = search.fit(changes)
    best = max(found, key=lambda precursor: np.abs(precursor.response).max())
    assert np.abs(best.shapelet).sum(axis=1).argmax() == 1
    foretold = expected_changes(posts, found)[:, 12::24]
    assert np.mean((foretold - changes) ** 2) < 0.25 * changes.var()


def test_the_search_finds_a_level_that_support_drifts_after():
    values = np.random.default_rng(2).normal(size=(4, 3, 200))
    response = np.exp(-0.5 * ((np.arange(16) - 6) / 3.5) ** 2)
    changes = np.array([np.convolve(row, response)[:200] for row in values[:, 2]])
    days = pooled(values, DAY)
    found = PrecursorSearch(days, days=200, horizon_days=7, memory_days=18).fit(changes)
    assert np.corrcoef(expected_changes(days, found)[:, :200].ravel(), changes.ravel())[0, 1] > 0.9

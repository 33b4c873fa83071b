import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import VarianceThreshold

from tests.comparison import assert_same, assert_same_model, declined, eagerly, on, outcome


def table(rows, seed):
    """Dummies, counts, a constant, a column far from zero, and one with holes."""
    random = np.random.default_rng(seed)
    holes = np.where(np.arange(rows) % 3, random.normal(size=rows), np.nan)
    columns = random.random(rows) < 0.03, random.poisson(2, rows), np.full(rows, 0.1), holes
    return np.column_stack([*columns, 1e6 + random.random(rows)])


@given(st.integers(5, 400), st.integers(0, 99), st.sampled_from([0, 0.011, 0.53]), st.sampled_from("fd"))
def test_the_columns_kept_are_stocks(rows, seed, threshold, dtype):
    X = table(rows, seed).astype(dtype)
    stock = VarianceThreshold(threshold).fit(X)
    with on("native"):
        ours = VarianceThreshold(threshold).fit(X)
    assert_same_model(ours, stock)
    assert_same(ours.get_support(), stock.get_support())


@pytest.mark.parametrize(
    ("column", "threshold"), [(np.arange(1000) % 5 == 0, 0.8 * (1 - 0.8)), ([np.nan] + [0.1] * 999, 0)]
)
def test_a_variance_at_the_threshold_is_left_to_stocks_rounding(column, threshold):
    X = np.column_stack([column, np.arange(1000)])
    with declined("rounding decides"):
        ours = VarianceThreshold(threshold).fit(X)
    assert_same_model(ours, VarianceThreshold(threshold).fit(X), 0)


@pytest.mark.parametrize("X", [np.ones((9, 2)), np.ones((1, 2)), np.array([[np.nan, 0], [np.nan, 1]])])
def test_errors_and_warnings_are_stocks(X):
    expected = outcome(lambda: VarianceThreshold().fit(X))
    with eagerly():
        assert outcome(lambda: VarianceThreshold().fit(X)) == expected != (None, set())

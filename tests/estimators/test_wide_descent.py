"""Lasso, ElasticNet and their searches on more columns than rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV

from sklearnex_uxl import config_context
from tests import samples
from tests.comparison import assert_same, assert_same_model, declined, eagerly, on, outcome


def genes(rows=50, columns=300, seed=0, targets=None):
    """Correlated counts, with dummies, a constant column and a column of zeros."""
    random = np.random.default_rng(seed)
    X = (
        random.poisson(np.exp(random.normal(size=(rows, 4)) @ random.normal(scale=0.3, size=(4, columns))))
        * 1.0
    )
    X[:, 5:10], X[:, 10], X[:, 11] = np.eye(5)[random.integers(5, size=rows)], 3, 0
    return X, samples.targets(X[:, :8], targets, seed)


def assert_descends_as_stock(model, X, y, **fit_parameters):
    fits = []

    def fit():
        fits.append(clone(model).fit(X, y, **fit_parameters))

    expected = outcome(fit)
    with on("native"):
        assert outcome(fit) == expected
    stock, ours = fits
    assert_same_model(ours, stock, but=("dual_gap_",))
    assert type(ours.dual_gap_) is type(stock.dual_gap_)
    np.testing.assert_allclose(ours.dual_gap_, stock.dual_gap_, atol=1e-11 * np.square(y).mean())
    np.testing.assert_array_equal(ours.coef_ == 0, stock.coef_ == 0)


@given(
    rows=st.integers(8, 70),
    alpha=st.sampled_from([0.02, 0.3, 2, 100]),
    l1_ratio=st.sampled_from([0.1, 0.9, 1]),
    selection=st.sampled_from(["cyclic", "random"]),
    positive=st.booleans(),
    fit_intercept=st.booleans(),
    weighted=st.booleans(),
    targets=st.sampled_from([None, 2]),
    seed=st.integers(0, 99),
)
def test_the_sweeps_are_stocks(rows, weighted, targets, seed, **parameters):
    X, y = genes(rows, seed=seed, targets=targets)
    model = ElasticNet(random_state=seed, max_iter=100_000, **parameters)
    assert_descends_as_stock(
        model, X, y, sample_weight=samples.weights(rows, seed, True) if weighted else None
    )


@pytest.mark.parametrize(
    "model", [LassoCV(cv=3, eps=0.05), ElasticNetCV(l1_ratio=[0.5, 0.9], cv=2, eps=0.05)]
)
@pytest.mark.parametrize("form", [np.copy, pd.DataFrame])
def test_a_search_has_stocks_path(model, form):
    X, y = genes()
    assert_descends_as_stock(model, form(X), y)


def test_too_few_sweeps_get_stocks_warning():
    assert_descends_as_stock(Lasso(0.01, max_iter=3), *genes())


def test_duplicate_columns_share_the_weight_as_in_stock():
    X, y = genes()
    assert_descends_as_stock(ElasticNet(0.2), np.c_[X, X[:, :20]], y)


def test_a_warm_start_and_float32():
    X, y = genes()

    def fit():
        model = Lasso(1, warm_start=True, tol=1e-5).fit(X.astype(np.float32), y)
        return model.set_params(alpha=0.3).fit(X.astype(np.float32), y).coef_

    stock = fit()
    with on("native"):
        assert_same(fit(), stock, 1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_bad_values_get_stocks_outcome(value):
    X, y = genes()
    X[3, 4] = value
    expected = outcome(lambda: Lasso().fit(X, y))
    with eagerly():
        assert outcome(lambda: Lasso().fit(X, y)) == expected


def test_a_search_on_stocks_own_threads_runs_as_stock():
    with declined("so wide"):
        LassoCV(cv=2, eps=0.5, n_jobs=2).fit(*genes(20, 1_100))


@pytest.mark.parametrize("shape", [(20, 100), (100, 20)])
def test_a_declined_fits_warning_names_stocks_own_line(shape):
    def where():
        with pytest.warns(ConvergenceWarning) as caught:
            Lasso(0.001, max_iter=2).fit(*genes(*shape))
        return caught[0].filename, caught[0].lineno

    expected = where()
    with declined("too small"), config_context(policy="auto"):
        assert where() == expected

"""Generalised linear models and HuberRegressor."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import GammaRegressor, HuberRegressor, PoissonRegressor, TweedieRegressor

from tests import samples
from tests.comparison import assert_as_stock, assert_same, declined, eagerly, on, outcome

MODELS = [
    PoissonRegressor(alpha=0.01),
    GammaRegressor(alpha=0.01),
    *(TweedieRegressor(power=power, link="log", alpha=0.01) for power in (-1, 0, 1, 1.5, 2, 3)),
    TweedieRegressor(alpha=0.01),
    HuberRegressor(),
    HuberRegressor(epsilon=1, alpha=3),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def policies(rows=600, seed=0):
    """Dummies, a count and a rate, in sorted rows with duplicates, and claims with a long tail."""
    random = np.random.default_rng(seed)
    X = np.c_[np.eye(5)[random.integers(5, size=rows)], random.poisson(1, rows), random.random(rows).round(1)]
    X = X[np.lexsort(X.T)]
    return X, random.gamma(2, np.exp(X @ random.normal(scale=0.3, size=7))) + 0.01


@every_model
@pytest.mark.parametrize("form", [np.copy, sparse.csr_array, sparse.csc_matrix, pd.DataFrame])
def test_a_whole_fit_reaches_stocks_optimum(model, form):
    X, y = policies()
    model = clone(model).set_params(tol=1e-8, max_iter=2_000)
    stock = clone(model).fit(form(X), y)
    with on("native", type(model).__name__):
        ours = clone(model).fit(form(X), y)
    # L-BFGS stops Huber's fit once the loss falls by less than 2e-9 of itself.
    assert_same(ours.predict(X), stock.predict(X), 2e-3 if isinstance(model, HuberRegressor) else 1e-6)


@given(
    model=st.sampled_from(MODELS),
    rows=st.integers(10, 300),
    fit_intercept=st.booleans(),
    weighted=st.booleans(),
    is_sparse=st.booleans(),
    seed=st.integers(0, 99),
)
def test_the_first_steps_are_stocks(model, rows, fit_intercept, weighted, is_sparse, seed):
    X, y = policies(rows, seed)
    X, weights = (
        sparse.csr_array(X) if is_sparse else X,
        samples.weights(rows, seed, True) if weighted else None,
    )
    model = clone(model).set_params(max_iter=3, fit_intercept=fit_intercept)
    assert_as_stock(lambda: clone(model).fit(X, y, sample_weight=weights), 1e-8, type(model).__name__)


@every_model
def test_a_warm_start_goes_on_as_stocks(model):
    X, y = policies()
    model = clone(model).set_params(max_iter=2, warm_start=True)
    assert_as_stock(lambda: clone(model).fit(X, y).fit(X[::2], y[::2]), 1e-8, type(model).__name__)


def test_counts_with_zeros_and_float32():
    X, y = policies()
    X, y = X.astype(np.float32), np.floor(y / 2).astype(int)
    stock = PoissonRegressor(alpha=0.01).fit(X, y)
    with on("native", "PoissonRegressor"):
        assert_same(PoissonRegressor(alpha=0.01).fit(X, y).predict(X), stock.predict(X), 2e-3)


@every_model
@pytest.mark.parametrize("spoil", [np.negative, np.zeros_like, lambda y: y * 1e300, lambda y: y[:-1]])
def test_targets_out_of_range_get_stocks_error_and_warnings(model, spoil):
    X, y = policies()
    model = clone(model).set_params(max_iter=2)
    expected = outcome(lambda: clone(model).fit(X, spoil(y)))
    with eagerly():
        assert outcome(lambda: clone(model).fit(X, spoil(y))) == expected


def test_a_first_step_that_overflows_on_unscaled_columns_ends_as_stocks():
    X, y = policies()
    X[:, 5] *= 1e4
    results = []
    expected = outcome(lambda: results.append(PoissonRegressor(max_iter=3).fit(X, y).coef_))
    with eagerly():
        assert outcome(lambda: results.append(PoissonRegressor(max_iter=3).fit(X, y).coef_)) == expected
    assert_same(*results, 1e-6)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (PoissonRegressor(solver="newton-cholesky"), "lbfgs"),
        (TweedieRegressor(power=1.5, link="identity"), "identity link"),
    ],
)
def test_other_solvers_and_links_run_as_stock(model, reason):
    with declined(reason):
        model.fit(*policies())

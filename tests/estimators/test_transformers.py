"""RobustScaler, QuantileTransformer, PowerTransformer, PolynomialFeatures and `normalize`."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.preprocessing import (
    Normalizer,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    normalize,
)

from tests.comparison import assert_same, declined
from tests.tables import assert_exactly_stock, assert_taken, seeds

forms = st.sampled_from([np.copy, np.asfortranarray, np.float32, pd.DataFrame])


def table(rows, seed, gaps=True):
    """Amounts, counts, dummies, years, a constant, a sentinel, and values on both sides of zero."""
    random = np.random.default_rng(seed)
    normal = random.normal(size=rows)
    columns = [
        np.exp(normal + 3),
        random.poisson(3, rows),
        normal > 1,
        random.integers(1990, 2025, rows),
        np.full(rows, 4.5),
    ]
    X = np.column_stack([*columns, np.where(normal > 1.5, -999, normal.round(1)), normal**3])
    X[1::9, ::2] = np.nan if gaps else X[1::9, ::2]
    return X


def using(model, X):
    def action():
        out = (fitted := clone(model)).fit_transform(X)
        return (
            out,
            fitted,
            fitted.transform(X[::2]),
            hasattr(fitted, "inverse_transform") and fitted.inverse_transform(out),
        )

    return action


_RANGES = st.sampled_from([(25.0, 75.0), (0.5, 99), (1.5, 93.3)])


@given(
    st.builds(
        RobustScaler,
        with_centering=st.booleans(),
        with_scaling=st.booleans(),
        quantile_range=_RANGES,
        unit_variance=st.booleans(),
    ),
    forms,
    seeds,
)
def test_robust_scaling_is_stocks_to_the_last_bit(model, form, seed):
    assert_taken(using(model, form(table(1 + seed % 400, seed))))


@given(
    st.sampled_from([2, 37, 1_000]),
    st.sampled_from(["uniform", "normal"]),
    st.sampled_from([None, 1_000]),
    forms,
    seeds,
)
def test_quantiles_are_stocks_to_the_last_bit(count, distribution, subsample, form, seed):
    model = QuantileTransformer(
        n_quantiles=count, output_distribution=distribution, subsample=subsample, random_state=seed
    )
    assert_taken(using(model, form(table(2 + seed % 1_500, seed))))


def test_a_column_without_values_leaves_the_draws_to_stock():
    X = table(300, 0)
    X[:, 1] = np.nan

    def action():
        source = np.random.RandomState(0)
        return QuantileTransformer(n_quantiles=9, subsample=50, random_state=source).fit(
            X
        ).quantiles_, source.rand()

    assert assert_exactly_stock(action) == assert_exactly_stock(lambda: RobustScaler().fit(X)) == {"sklearn"}


@pytest.mark.parametrize("method", ["yeo-johnson", "box-cox"])
@pytest.mark.parametrize("rows", [5, 600])
def test_powers_are_stocks(method, rows):
    X = table(rows, rows)
    X = (
        np.c_[X[:, :4], X[:, 5:], np.ones(rows)]
        if method == "yeo-johnson"
        else np.abs(X[:, [0, 1, 3, 6]]) + 0.5
    )

    def action():
        out = (model := PowerTransformer(method)).fit_transform(X)
        return out, *(np.array([1, power]) for power in model.lambdas_)

    assert_taken(action, functools.partial(assert_same, tolerance=2e-6))
    with declined("single precision"):
        PowerTransformer(method).fit(X[:, :2].astype(np.float32))


@given(
    st.builds(
        PolynomialFeatures,
        st.sampled_from([1, 2, 4, (1, 3)]),
        interaction_only=st.booleans(),
        include_bias=st.booleans(),
        order=st.sampled_from("CF"),
    ),
    forms,
    seeds,
)
def test_products_are_stocks_to_the_last_bit(model, form, seed):
    assert_taken(using(model, form(table(1 + seed % 99, seed, gaps=False)[:, : 1 + seed % 7])))


@pytest.mark.parametrize("norm", ["l1", "l2", "max"])
@pytest.mark.parametrize("form", [np.copy, np.asfortranarray, np.float32])
def test_rows_are_normalized_to_the_last_bit(norm, form):
    X = form(table(99, 0, gaps=False) * (np.arange(99) > 0)[:, None])
    assert_taken(lambda: (normalize(X, norm, return_norm=True), Normalizer(norm).fit_transform(X)))
    assert not assert_exactly_stock(lambda: normalize(table(99, 0), norm))

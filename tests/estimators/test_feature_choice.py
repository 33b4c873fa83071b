"""Mutual information, RidgeCV, and BayesianRidge with IterativeImputer."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.impute import IterativeImputer
from sklearn.linear_model import BayesianRidge, RidgeCV

from sklearnex_uxl.stock.ridge_cv import USES_THE_COVARIANCE
from tests.comparison import assert_same, declined
from tests.estimators.test_transformers import forms, table
from tests.tables import assert_exactly_stock, assert_taken, seeds


def close(tolerance):
    return functools.partial(assert_same, tolerance=tolerance)


@given(
    st.sampled_from([1, 3, 8]), st.sampled_from([False, [1, 2]]), st.sampled_from([0, 2, 40]), forms, seeds
)
def test_mutual_information_is_stocks_to_the_last_bit(k, discrete, classes, form, seed):
    X = table(60 + seed % 300, seed, gaps=False)
    y = np.random.default_rng(seed).zipf(1.5, len(X)) % classes if classes else X[:, 0].round() + X[:, 2]
    estimate = mutual_info_classif if classes else mutual_info_regression
    assert_taken(lambda: estimate(form(X), y, discrete_features=discrete, n_neighbors=k, random_state=seed))


def test_mutual_information_with_words_jobs_and_too_few_rows():
    X = table(200, 0, gaps=False)
    y = pd.Series(np.where(X[:, 6] > 0, "up", "down"))
    expected = mutual_info_classif(X, y, random_state=0)
    assert_taken(lambda: mutual_info_classif(X, y, random_state=0, n_jobs=1) - expected)
    assert not assert_exactly_stock(lambda: mutual_info_regression(X[:3], X[:3, 0]))


_DISCRETE = {
    "counts": lambda X: X,
    "signed": lambda X: X * np.where(X % 2, -1, 1),
    "fractions": lambda X: X / 3,
    "flags": lambda X: X > 0,
    "no zeros": lambda X: (X + 1).astype(np.float32),
    "mostly distinct": lambda X: X + np.arange(len(X))[:, None],
}
_LABELS = {
    "numbers": lambda y: y,
    "fractions": lambda y: y + 0.5,
    "words": lambda y: pd.Series(y.astype(str), dtype=object),
    "one class": np.zeros_like,
    "mixed": lambda y: np.array([None, "a", 1], object)[y % 3],
}


@given(
    st.sampled_from(list(_DISCRETE)),
    st.sampled_from(list(_LABELS)),
    st.sampled_from([np.asarray, pd.DataFrame, csr_array]),
    seeds,
)
def test_mutual_information_of_discrete_columns_is_stocks_to_the_last_bit(values, labels, form, seed):
    random = np.random.default_rng(seed)
    y = random.zipf(1.5, 30 + seed % 300) % 7
    X = form(_DISCRETE[values](random.poisson(np.outer(y + 1, [0, 0.01, 0.2, 3]))))
    ran = assert_exactly_stock(lambda: mutual_info_classif(X, _LABELS[labels](y), discrete_features=True))
    assert ran == (set() if labels in ("fractions", "mixed") else {"native"})


def test_mutual_information_of_sparse_counts_with_a_continuous_target():
    X = csr_array(np.random.default_rng(0).poisson(0.3, (200, 5)))
    assert_taken(lambda: mutual_info_regression(X, X @ np.arange(5.0), random_state=0))


def problem(seed, outputs=()):
    """With a full set of dummies, a constant, and years."""
    X, random = table(300, seed, gaps=False), np.random.default_rng(seed)
    X = np.c_[X, 1 - X[:, 2]]
    return X, X @ random.normal(size=(8, *outputs)) + 30 * random.normal(size=(300, *outputs))


_RIDGE_OPTIONS = {
    "fit_intercept": st.booleans(),
    "alpha_per_target": st.booleans(),
    "scoring": st.sampled_from([None, "r2"]),
}


@pytest.mark.skipif(not USES_THE_COVARIANCE, reason="this release's RidgeCV is an SVD, and stays stock")
@given(
    st.builds(RidgeCV, st.just([1, 30, 900]), store_cv_results=st.just(True), **_RIDGE_OPTIONS),
    st.sampled_from([(), (1,), (3,)]),
    st.booleans(),
    seeds,
)
def test_ridge_chooses_stocks_alpha(model, outputs, weighted, seed):
    model.alpha_per_target &= outputs == (3,)
    weights = np.arange(1, 301) % 4 / 2 + 0.1 if weighted else None
    assert_taken(lambda: clone(model).fit(*problem(seed, outputs), weights), close(1e-7))


def test_ridge_by_svd_or_folds_is_stocks():
    with declined("LAPACK"):
        RidgeCV(gcv_mode="svd").fit(*problem(0))
    with declined("grid search"):
        RidgeCV(cv=2).fit(*problem(0))


_BAYES_OPTIONS = {
    "fit_intercept": st.booleans(),
    "compute_score": st.booleans(),
    "max_iter": st.sampled_from([1, 300]),
}


@given(
    st.builds(BayesianRidge, alpha_init=st.sampled_from([None, 1.0]), **_BAYES_OPTIONS), st.booleans(), seeds
)
def test_bayesian_ridge_takes_stocks_steps(model, weighted, seed):
    (X, y), weights = problem(seed), np.arange(300) % 4 / 2 if weighted else None
    assert_taken(
        lambda: ((fitted := clone(model).fit(X, y, weights)), fitted.predict(X, return_std=True)), close(1e-6)
    )


def test_bayesian_ridge_on_an_exact_fit_and_on_float32():
    X = np.random.default_rng(0).normal(size=(300, 5))
    assert_taken(lambda: BayesianRidge().fit(X, X.sum(axis=1) + 1), close(1e-6))
    assert_taken(lambda: BayesianRidge().fit(np.float32(X[:, 1:]), X.sum(axis=1)), close(1e-4))


@pytest.mark.filterwarnings("ignore")
def test_iterative_imputation():
    assert_taken(
        lambda: IterativeImputer(max_iter=3, random_state=0).fit_transform(table(300, 0)), close(1e-8)
    )

"""Where the largest loadings tie, the first is positive, whatever the threads or the order of the rows."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from threadpoolctl import threadpool_limits

from tests.comparison import assert_same, both_backends, on

MODELS = {
    "covariance_eigh": partial(PCA, 2, svd_solver="covariance_eigh"),
    "full": partial(PCA, 2, svd_solver="full"),
    "randomized": partial(PCA, 2, svd_solver="randomized", random_state=0),
    "incremental": IncrementalPCA,
    "truncated": partial(TruncatedSVD, 2, random_state=0),
}
every_model = pytest.mark.parametrize("model", MODELS)


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def with_dummies(random, rows=3000):
    """The first component is mostly the pair of dummies, in the last two columns."""
    level = random.random(rows) < 0.4
    return np.column_stack([random.normal(size=(rows, 5)) * 0.1, level, ~level])


@every_model
@both_backends
@settings(max_examples=5)
@given(dtype=st.sampled_from(["f8", "f4"]), scaled=st.booleans(), seed=st.integers(0, 999))
def test_the_first_of_two_dummies_is_positive(model, backend, dtype, scaled, seed):
    random = np.random.default_rng(seed)
    X = with_dummies(random)
    X = (standardised(X) if scaled else X - X.mean(axis=0)).astype(dtype)
    expected = MODELS[model]().fit(X.astype(float)).components_[0]
    for threads in (1, 2):
        with on(backend), threadpool_limits(threads):
            found = MODELS[model]().fit(random.permutation(X)).components_[0]
        assert_same(found.astype(float), expected * np.sign(expected[-2]), 1e-4)


@every_model
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_two_standardised_columns_in_any_order_of_the_rows(model, dtype):
    random = np.random.default_rng(0)
    for _ in range(3):
        X = standardised(random.normal(size=(20_000, 2))).astype(dtype)
        with on("native"):
            first, *others = (MODELS[model]().fit(random.permutation(X)).components_ for _ in range(4))
        assert_same(others, [first] * 3, 1e-5)
        assert dtype == "f4" or (first[:, 0] > 0).all()


def test_dummies_beside_a_far_larger_column():
    random = np.random.default_rng(0)
    X = np.insert(with_dummies(random), 3, random.normal(size=3000) * 1e5, axis=1)
    with on("native"):
        assert all(PCA().fit(random.permutation(X)).components_[1, -2] > 0.7 for _ in range(8))


def test_sparse_columns_that_are_opposites():
    random = np.random.default_rng(0)
    X = random.poisson(0.3, (500, 30)) * 1.0
    X[:, 4], X[:, 9] = -5 * X[:, 4], 5 * X[:, 4]
    with on("native"):
        fits = [TruncatedSVD(random_state=0).fit(csr_array(random.permutation(X))) for _ in range(6)]
    assert all(fit.components_[0, 4] > 0 for fit in fits)


@every_model
@pytest.mark.parametrize(("dtype", "lead"), [("f8", 1e-7), ("f4", 1e-3)])
def test_a_narrow_lead_keeps_stocks_sign(model, dtype, lead):
    X = with_dummies(np.random.default_rng(0))
    X = ((X - X.mean(axis=0)) * [1, 1, 1, 1, 1, 1, 1 + lead]).astype(dtype)
    expected = MODELS[model]().fit(X).components_[0]
    assert expected[-1] > 0
    with on("native"):
        assert_same(MODELS[model]().fit(X).components_[0], expected, 1e-4)


@pytest.mark.parametrize("model", ["full", "randomized"])
def test_the_scores_of_a_fit_have_the_components_signs(model):
    random = np.random.default_rng(0)
    for _ in range(4):
        X, pca = with_dummies(random), MODELS[model]()
        with on("native"):
            scores = pca.fit_transform(X)
        assert_same(scores, pca.transform(X))

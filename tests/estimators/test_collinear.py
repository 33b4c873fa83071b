"""Columns that are combinations of others: dummies, copies, totals and shared sentinels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier

from sklearnex_uxl.estimators import roots
from tests.comparison import assert_same, assert_same_model, both_backends, on, outcome
from tests.samples import weights

both_dtypes = pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-9), ("f4", 1e-4)])


def dummies(rows=600, levels=(2, 7, 40), seed=0):
    random = np.random.default_rng(seed)
    return np.hstack([np.eye(count)[random.integers(count, size=rows)] for count in levels])


def table(rows=600, seed=0, levels=(2, 7, 40)):
    """Counts, a copy of one, a total of two, a constant, and dummies. float32 holds them all exactly."""
    counts = np.random.default_rng(seed + 1).poisson(5, (rows, 3))
    extra = counts[:, 0], counts[:, 1] + counts[:, 2], np.full(rows, 2024)
    return np.column_stack([counts, *extra, dummies(rows, levels, seed)])


def noisy_sums(X, count=2):
    random = np.random.default_rng(7)
    sums = (X - X.mean(axis=0)) / (X.std(axis=0) + 1) @ random.normal(size=(X.shape[1], count))
    return (sums + random.normal(size=sums.shape)).astype(np.float32).astype(float)


@pytest.fixture
def thin_pass_only(monkeypatch):
    """Fails a fit that takes the whole scatter a second time."""
    monkeypatch.setattr(roots, "moments", None)


@both_backends
@settings(max_examples=8)
@given(
    levels=st.lists(st.integers(2, 40), min_size=1, max_size=3),
    weighted=st.booleans(),
    order=st.sampled_from("CF"),
    seed=st.integers(0, 999),
)
def test_least_squares_has_stocks_rank_and_shortest_solution(backend, levels, weighted, order, seed):
    X = np.asarray(table(500, seed, levels), order=order)
    y, sample_weight = noisy_sums(X), weights(len(X), zeros=True) if weighted else None
    X[:, 5] = 0  # stock's weighted mean of a constant is not exact
    stock = LinearRegression().fit(X, y, sample_weight)
    with on(backend):
        assert_same_model(LinearRegression().fit(X, y, sample_weight), stock)


@both_dtypes
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.usefixtures("thin_pass_only")
def test_dummies_need_no_second_scatter(dtype, tolerance, intercept):
    X = dummies()
    y = noisy_sums(X)
    stock = LinearRegression(fit_intercept=intercept).fit(X, y)
    with on("native"):
        ours = LinearRegression(fit_intercept=intercept).fit(X.astype(dtype), y)
    assert ours.rank_ == stock.rank_ == 47 - intercept
    for name in ("coef_", "singular_"):
        assert_same(getattr(ours, name).astype(float), getattr(stock, name), tolerance, name)


@pytest.mark.parametrize("distance", [1e-3, 1e-5])
@pytest.mark.usefixtures("thin_pass_only")
def test_a_near_copy_beside_dummies_keeps_its_own_coefficient(distance):
    first, second = np.random.default_rng(3).normal(size=(2, 600))
    X = np.column_stack([first, first + distance * second, dummies()])
    y = noisy_sums(X) + second[:, None]
    stock = LinearRegression().fit(X, y)
    with on("native"):
        ours = LinearRegression().fit(X, y)
    # The intercept trades against the dummies, by as much as the rounding of the largest coefficients.
    assert_same_model(ours, stock, but=("intercept_",))
    assert_same(ours.predict(X), stock.predict(X))


@both_dtypes
@pytest.mark.parametrize("levels", [(2, 3), (2, 7, 40)])
@pytest.mark.parametrize("alpha", [0, 1e-13, 1e-8, 1e-3, [0, 1]])
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.usefixtures("thin_pass_only")
def test_ridge_with_next_to_no_penalty(dtype, tolerance, levels, alpha):
    X = table(levels=levels)
    y, alphas = noisy_sums(X), np.broadcast_to(alpha, 2)
    # Stock's own solution has an arbitrary part that changes no prediction, unless the penalty is large.
    expected = [
        (Ridge(each, solver="svd") if each > 1e-6 else LinearRegression()).fit(X, target).coef_
        for each, target in zip(alphas, y.T, strict=True)
    ]
    with on("native"):
        ours = Ridge(np.array(alphas, float)).fit(X.astype(dtype), y)
    noise = 1e-3 if (dtype, alpha) == ("f8", 1e-8) else 1e-7  # the former is stock's Cholesky solution
    if alphas.max() == 1:  # solved by Cholesky, as in stock, which loses epsilon times the condition number
        noise = max(noise, np.finfo(dtype).eps * np.linalg.norm(X - X.mean(axis=0), 2) ** 2)
    assert_same(ours.coef_.astype(float), np.array(expected), max(tolerance, noise))
    assert ours.solver_ == "svd" or alphas.min() > 1e-13


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_ridge_on_float32_with_a_sentinel_in_two_columns():
    X = np.random.default_rng(0).normal(size=(2000, 6)).astype(np.float32)
    y = X @ np.arange(6, dtype=np.float32)
    X[::10, :2] = 99_999
    for model, target in (Ridge(), y), (RidgeClassifier(), y > 0):
        expected = model.fit(X.astype(float), target).coef_
        with on("native"):
            assert_same(model.fit(X, target).coef_.astype(float), expected, 1e-3)


@both_dtypes
@pytest.mark.parametrize("solver", ["full", "randomized"])
@pytest.mark.parametrize("levels", [(2, 3), (2, 7, 40)])
@pytest.mark.parametrize("scale", [1, 4096])
def test_whitening_keeps_every_component(dtype, tolerance, solver, levels, scale):
    X = table(levels=levels) * scale
    rank = X.shape[1] - 3 - len(levels)
    stock, ours = (PCA(whiten=True, svd_solver=solver, random_state=0) for _ in range(2))
    expected = stock.fit_transform(X)
    with on("native"):
        scores, again = ours.fit_transform(X.astype(dtype)), ours.transform(X.astype(dtype))
    assert_same(np.abs(scores[:, :rank], dtype=float), np.abs(expected[:, :rank]), tolerance)
    assert_same(scores.T @ scores / (len(X) - 1), np.eye(X.shape[1], dtype=dtype), tolerance)
    assert_same(ours.singular_values_.astype(float), stock.singular_values_, tolerance)
    assert (np.diff(ours.explained_variance_) <= 0).all()
    assert again[:, rank:].std(axis=0).max() < 30  # rounding over rounding, as in stock


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_components_of_no_variance_are_told_apart(dtype):
    X = dummies()
    expected = PCA("mle", svd_solver="full").fit(X).n_components_
    with on("native"):
        assert PCA("mle", svd_solver="full").fit(X.astype(dtype)).n_components_ == expected == 46
        model = PCA(47, svd_solver="full").fit(X.astype(dtype))
    assert model.explained_variance_[-1] > model.noise_variance_ > 0


def test_whitening_keeps_faint_components_that_are_real():
    X = (np.random.default_rng(0).normal(size=(2000, 6)) * np.linspace(1, 3, 6)).astype(np.float32)
    X[::10, :2] = 99_999
    expected = PCA(whiten=True, svd_solver="full").fit_transform(X.astype(float))
    with on("native"):
        scores = PCA(whiten=True, svd_solver="full").fit_transform(X)
    assert_same(np.abs(scores, dtype=float), np.abs(expected), 1e-2)


@pytest.mark.usefixtures("thin_pass_only")
def test_incremental_pca_with_every_component():
    X, rank = table(), 49
    stock = IncrementalPCA().fit(X)
    with on("native"):
        ours = IncrementalPCA().fit(X)
    assert_same_model(ours, stock, but=("components_",))
    assert_same(np.abs(ours.components_[:rank]), np.abs(stock.components_[:rank]))


@pytest.mark.parametrize("n_iter", [0, 5])
@pytest.mark.parametrize("transposed", [False, True])
def test_sparse_dummies_of_lower_rank_than_the_sketch(n_iter, transposed):
    X = csr_array(dummies(levels=(3, 4, 5)).T if transposed else dummies(levels=(3, 4, 5)))
    stock = TruncatedSVD(5, n_iter=n_iter, random_state=0).fit(X)
    with on("native"):
        assert_same_model(TruncatedSVD(5, n_iter=n_iter, random_state=0).fit(X), stock)


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_likelihoods_under_an_ill_conditioned_precision():
    X = np.random.default_rng(0).normal(size=(300, 4)) * [1e9, 1, 2, 3]
    model = PCA(svd_solver="full").fit(X)
    expected, warned = model.score_samples(X), outcome(lambda: model.score_samples(X))
    with on("native"):
        assert_same(model.score_samples(X), expected)
        assert outcome(lambda: model.score_samples(X)) == warned

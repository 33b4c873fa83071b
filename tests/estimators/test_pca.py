import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.decomposition import PCA, IncrementalPCA

from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome
from tests.samples import blobs


def with_spectrum(values, rows=2000):
    """Centred data with these singular values."""
    random = np.random.default_rng(0)
    left = random.normal(size=(rows, len(values)))
    left, right = (
        np.linalg.qr(left - left.mean(axis=0))[0],
        np.linalg.qr(random.normal(size=(len(values),) * 2))[0],
    )
    return left * values @ right


def assert_as_stock(backend, X, tolerance=1e-8, **parameters):
    stock, ours = PCA(**parameters), PCA(**parameters)
    scores = stock.fit_transform(X)
    expected = scores, stock.transform(X), stock.inverse_transform(scores)
    with on(backend):
        found = ours.fit_transform(X), ours.transform(X), ours.inverse_transform(scores)
    assert_same_model(ours, stock, tolerance)
    assert_same(found, expected, tolerance)


@both_backends
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh"])
@pytest.mark.parametrize("count", [None, 1, 2, 12, 0.9, "mle"])
def test_components_and_solvers(backend, count, solver, whiten):
    assert_as_stock(backend, blobs(400, 12)[0] + 5, n_components=count, svd_solver=solver, whiten=whiten)


@both_backends
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    "parameters", [{}, {"iterated_power": 1, "n_oversamples": 2}, {"power_iteration_normalizer": "QR"}]
)
def test_the_randomized_solver_gives_stocks_approximation(backend, parameters, whiten):
    assert_as_stock(backend, blobs(600, 80)[0], n_components=5, random_state=0, whiten=whiten, **parameters)


@both_backends
@given(
    rows=st.integers(60, 600),
    columns=st.integers(2, 50),
    scale=st.sampled_from([1e-6, 1, 1e40]),
    order=st.sampled_from("CF"),
    seed=st.integers(0, 999),
)
def test_any_shape_and_scale(backend, rows, columns, scale, order, seed):
    X = np.asarray(scale * blobs(rows, columns, seed=seed)[0], order=order)
    assert_as_stock(backend, X, n_components=(columns + 1) // 3, random_state=seed)


@both_backends
def test_wide_data(backend):
    assert_as_stock(backend, blobs(20, 50)[0], n_components=4)


@both_backends
def test_the_full_solver_keeps_its_precision(backend):
    values = np.logspace(0, -11, 8)
    with on(backend):
        model = PCA(svd_solver="full").fit(with_spectrum(values))
    np.testing.assert_allclose(model.singular_values_, values, rtol=1e-4)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(8), atol=1e-12)


@both_backends
def test_float32_far_from_zero_matches_stock_on_centred_doubles(backend):
    X = (with_spectrum([400, 300, 200, 100], 10_000) + 5000).astype(np.float32)
    centred = X - X.mean(axis=0, dtype=float)
    reference = PCA().fit(centred)
    with on(backend):
        model = PCA().fit(X)
        np.testing.assert_allclose(model.transform(X), reference.transform(centred), atol=1e-3)
    np.testing.assert_allclose(model.explained_variance_, reference.explained_variance_, rtol=1e-5)


@both_backends
@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "randomized"])
def test_constant_and_repeated_columns(backend, solver):
    X = blobs()[0]
    assert_as_stock(
        backend, np.c_[X, np.full(len(X), 0.1), X[:, 0]], n_components=4, svd_solver=solver, random_state=0
    )


@pytest.mark.parametrize(
    "parameters", [{"n_components": 7}, {"n_components": 0.5, "svd_solver": "randomized"}, {}]
)
@pytest.mark.parametrize("X", [blobs()[0], np.ones((50, 6)), np.ones((1, 6)), blobs()[0] * 1e200])
def test_odd_requests_end_as_in_stock(parameters, X):
    expected = outcome(lambda: PCA(**parameters).fit(X))
    with eagerly():
        assert outcome(lambda: PCA(**parameters).fit(X)) == expected


def test_set_output_still_wraps_the_result():
    with on("native"):
        scores = PCA(2).set_output(transform="pandas").fit_transform(blobs()[0])
    assert list(scores.columns) == ["pca0", "pca1"]


def test_what_runs_as_stock():
    with declined("arpack"):
        PCA(2, svd_solver="arpack").fit(blobs()[0])
    with declined("sparse"):
        PCA(2).fit(csr_array(blobs()[0]))
    with declined("so wide"):
        PCA(2).fit(blobs(10, 2000)[0])


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
@pytest.mark.parametrize("levels", [20, 50, 64, 100])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_balanced_one_hot_matrix_gives_every_component(kind, levels, count):
    X = np.tile(np.eye(levels), (10, 1))
    options = {} if kind is PCA else {"batch_size": len(X)}
    stock = kind(count, **options).fit(X)
    with on("native"):
        ours = kind(count, **options).fit(X)
    assert_same_model(ours, stock, but=("components_",))
    assert_same(ours.components_ @ ours.components_.T, np.eye(count))
    assert_same(ours.transform(X).var(axis=0, ddof=1), stock.explained_variance_)

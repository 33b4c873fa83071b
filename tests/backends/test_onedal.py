"""oneDAL's kernels on the data itself, and on shifted copies where that would cost digits."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

import onedal_bindings as dal
from sklearnex_uxl import accelerated, config_context, explain
from sklearnex_uxl.backends.onedal import calling, kmeans, moments, neighbours, pairwise
from tests.comparison import assert_same, assert_same_model, declined, eagerly, on
from tests.samples import blobs, targets

pytestmark = pytest.mark.onedal


@pytest.mark.parametrize(
    "action",
    [
        lambda X: LinearRegression().fit(X, X[:, 0] + 1e6).coef_,
        lambda X: Ridge().fit(X, X[:, :2]).coef_,
        lambda X: Lasso(0.1).fit(X, X[:, 0]).coef_,
        lambda X: PCA(3).fit(X).transform(X),
        lambda X: StandardScaler().fit(X).scale_,
        lambda X: KMeans(3, random_state=0).fit(X).cluster_centers_,
        lambda X: NearestNeighbors(algorithm="brute").fit(X).kneighbors(X[:50] + 0.01)[0],
        lambda X: pairwise_distances(X, metric="cosine"),
        lambda X: pairwise_distances(X[:70], X, metric="correlation"),
    ],
)
@pytest.mark.parametrize("offset", [0, 1e3])
def test_only_data_far_from_zero_is_copied(monkeypatch, action, offset):
    X, copied = blobs(400, 20, spread=0.5)[0] + offset, []
    for module in kmeans, moments, neighbours, pairwise:
        monkeypatch.setattr(
            module, "offsets", lambda rows, *rest: copied.append(len(rows)) or calling.offsets(rows, *rest)
        )
    expected = action(X)
    with eagerly("onedal") as report:
        assert_same(action(X), expected, 1e-6)
    assert report.calls[-1].backend == "onedal"
    assert offset or len(X) not in copied


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_regression_holds_no_block_of_x(dtype):
    X = blobs(40_000, 50, spread=0.5)[0].astype(dtype)
    y = targets(X)
    with on("onedal"):
        LinearRegression().fit(X, y)
        tracemalloc.start()
        LinearRegression().fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 4


@given(st.integers(0, 2**16), st.sampled_from([0, 2, 1e4]), st.sampled_from([np.float32, np.float64]))
def test_kmeans_on_counts_is_stocks(seed, offset, dtype):
    X = (np.random.default_rng(seed).poisson(2, (700, 5)) + offset).astype(dtype)
    stock = KMeans(7, random_state=seed).fit(X)
    with on("onedal"):
        ours = clone(stock).fit(X)
    np.testing.assert_array_equal(ours.labels_, stock.labels_)
    assert ours.n_iter_ == stock.n_iter_


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("outlier", [1, 1e4])
def test_a_logistic_fit_takes_stocks_steps_past_an_outlier(classes, outlier):
    X, y = blobs(classes=classes, spread=0.5)
    X[0] *= -outlier
    model = LogisticRegression(max_iter=8)
    with pytest.warns(Warning) if outlier > 1 else np.errstate():
        stock = clone(model).fit(X, y)
        with on("onedal"):
            model.fit(X, y)
    assert_same_model(model, stock, 1e-6)


@pytest.mark.parametrize("model", [SVC(), NuSVC(nu=0.4), SVR(C=3), NuSVR(C=3)], ids=str)
@pytest.mark.parametrize("form", ["counts", "wide", "sparse"])
def test_every_svm_ends_within_its_tolerance_of_stock(model, form):
    source = np.random.default_rng(0)
    X = source.poisson(0.7, (500, 80 if form == "wide" else 12)) + (np.arange(500) % 2)[:, None] * 0.25
    X[:, 0] += 1
    y = X[:, :6].sum(axis=1) + source.normal(size=500)
    y = y if "SVR" in str(model) else y > np.median(y)
    X, method = (
        sparse.csr_array(X) if form == "sparse" else X,
        "predict" if y.dtype == float else "decision_function",
    )
    expected = getattr(clone(model).set_params(tol=1e-8).fit(X, y), method)(X)
    stocks_error = np.abs(getattr(clone(model).fit(X, y), method)(X) - expected).max()
    with on("onedal"):
        found = getattr(clone(model).fit(X, y), method)(X)
    assert np.abs(found - expected).max() < 4 * stocks_error


def test_a_solver_that_stops_short_is_not_believed(monkeypatch):
    train = dal.svr_train
    monkeypatch.setattr(dal, "svr_train", lambda *args, **given: train(*args, **{**given, "tolerance": 0.9}))
    X = blobs()[0]
    with declined("stopped short", "onedal"):
        SVR().fit(X, targets(X))


def test_a_search_is_in_float64_where_onedal_may_use_bfloat16(monkeypatch):
    search, seen, X = dal.nearest_neighbours, set(), blobs(400, 20)[0].astype(np.float32)
    monkeypatch.setenv("ONEDAL_FLOAT32_MATMUL_PRECISION", "REQUIRE_BF16")
    monkeypatch.setattr(dal, "nearest_neighbours", lambda X, *a, **k: seen.add(X.dtype) or search(X, *a, **k))
    model = NearestNeighbors(algorithm="brute").fit(X)
    with on("onedal"):
        found = model.kneighbors(X[:50] + 0.1)[1]
    np.testing.assert_array_equal(found, model.kneighbors(X[:50] + 0.1)[1])
    assert seen == {np.dtype(np.float64)}


def test_naming_onedal_gives_it_no_tiny_call_and_no_forest():
    X, y = blobs(150, 8)
    with accelerated(), config_context(backend="onedal"):
        assert "too small" in explain(LogisticRegression(), X, y).reason
        assert "no kernel" in explain(RandomForestRegressor(), np.tile(X, (100, 1)), y).reason


def test_a_million_float32_rows_of_few_values_do_not_drift():
    source = np.random.default_rng(0)
    X = np.where(source.random((10**6, 3)) < [0.5, 0.1, 0.9], 0.1, 0.7).astype(np.float32)
    y = X @ np.float32([8, 5, -3]) + source.standard_normal(len(X), np.float32)
    with on("onedal"):
        found = Ridge().fit(X, y).coef_
    np.testing.assert_allclose(found, Ridge().fit(X.astype(float), y).coef_, rtol=1e-6)

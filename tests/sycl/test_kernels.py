"""oneDAL's device kernels on hard data and at awkward sizes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from tests.comparison import assert_same, assert_same_model
from tests.samples import blobs, targets
from tests.sycl.rig import NAME, here, needs, on_onedal, pretending, there

pytestmark = needs("cpu", "gpu")
quick = settings(max_examples=8)


def assert_exact_neighbours(X, queries, k, metric="euclidean"):
    exact, given = cdist(queries.astype(float), X.astype(float), metric), there(queries)
    model = NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute").fit(X)
    with on_onedal("select"):
        distances, indices = here(model.kneighbors(given), given)
    close = {"rtol": 1e-6 if distances.dtype == np.float32 else 1e-12, "atol": 1e-15 * (metric == "cosine")}
    np.testing.assert_allclose(distances, np.sort(exact)[:, :k], **close)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, indices, 1), **close)
    return indices, model


@quick
@given(
    columns=st.integers(2, 40),
    k=st.sampled_from([1, 5, 30, 120]),
    dtype=st.sampled_from([np.float32, np.float64]),
    shape=st.sampled_from(["far", "tiny", "huge", "ties", "outlier", "cosine"]),
)
def test_neighbours_are_exact(columns, k, dtype, shape):
    X = blobs(540, columns, seed=k)[0]
    X = {"far": X + 1e4, "tiny": X * 1e-20, "huge": X * 1e16, "ties": X.round()}.get(shape, X).astype(dtype)
    X[3] *= 1e6 if shape == "outlier" else 1
    indices, model = assert_exact_neighbours(
        X[:500], X[500:], k, "cosine" if shape == "cosine" else "euclidean"
    )
    if shape == "ties":
        np.testing.assert_array_equal(indices, model.kneighbors(X[500:])[1])


@pytest.mark.parametrize(("rows", "dtype"), [(1, float), (5, float), (4099, float), (8195, np.float32)])
def test_neighbours_where_onedals_last_run_is_short(rows, dtype):
    X = blobs(rows)[0].astype(dtype)
    assert_exact_neighbours(X, np.vstack([X[-3:] + 0.25, X[:1] + 300]), min(rows, 5))


@quick
@given(
    columns=st.integers(1, 9),
    step=st.sampled_from([1.0, 0.1, 0.3]),
    offset=st.sampled_from([0, 1e3]),
    needed=st.integers(1, 6),
    memory=st.sampled_from([2**22, 2**32]),
)
def test_dbscan_on_a_grid_whose_step_is_eps(columns, step, offset, needed, memory):
    side = max(2, round(300 ** (1 / columns)))
    X = np.random.default_rng(needed).integers(side, size=(200, columns)) * step + offset
    stock = DBSCAN(step, min_samples=needed).fit(X)
    with pretending(memory=memory), on_onedal():
        assert_same_model(clone(stock).fit(there(X)), stock)


@pytest.mark.parametrize("eps", [1e-12, 0.3, 0.4, 0.5, 1e6])
def test_dbscan_on_rounded_measurements(eps):
    X = load_iris().data
    stock = DBSCAN(eps).fit(X)
    with on_onedal():
        assert_same_model(clone(stock).fit(there(X)), stock)


@quick
@given(columns=st.integers(1, 40), clusters=st.integers(1, 12), offset=st.sampled_from([0, 1e6]))
def test_kmeans_takes_stocks_steps(columns, clusters, offset):
    X = blobs(600, columns, spread=1)[0] + offset
    stock = KMeans(clusters, random_state=0, max_iter=8).fit(X)
    with on_onedal("kmeans"):
        assert_same_model(clone(stock).fit(there(X)), stock, 1e-8)


def test_a_row_between_two_centres_goes_to_the_first():
    model = KMeans(40, init=np.arange(40.0)[:, None], n_init=1).fit(np.arange(40.0)[:, None])
    given = there(np.arange(39.0)[:, None] + 0.5)
    with on_onedal("kmeans"):
        np.testing.assert_array_equal(here(model.predict(given), given), np.arange(39))


@pytest.mark.parametrize("rows", [2, 9, 63, 65, 2100])
def test_svc_at_any_size(rows):
    X, y = blobs(rows, classes=2, spread=1)
    stock = SVC(C=3, tol=1e-6).fit(X, y)
    with on_onedal("solve_smo"):
        model = clone(stock).fit(there(X), y)
    assert_same(model.decision_function(X), stock.decision_function(X), 1e-4)


def test_collinear_columns_get_the_shortest_solution():
    X = blobs(500)[0] + 1e4
    X, y = np.c_[X, X[:, 0], np.ones(500)], targets(X)
    expected = LinearRegression().fit(X, y).coef_
    with on_onedal("covariance"):
        assert_same(LinearRegression().fit(there(X), y).coef_, expected, 1e-7)


@pytest.mark.parametrize(
    "model", [Ridge(), LogisticRegression(), KMeans(2, init="random", n_init=1, random_state=0)], ids=str
)
def test_data_that_is_larger_than_the_device_is_streamed(model):
    X, y = blobs(6000, classes=2, spread=1)
    stock = clone(model).fit(X, y)
    with pretending(largest_allocation=X.nbytes // 2), on_onedal(target_offload=NAME):
        assert_same_model(clone(model).fit(X, y), stock, 1e-8)


def test_float32_sums_over_many_rows_keep_their_digits():
    X = (blobs(300_000, 3)[0] + 50).astype(np.float32)
    y = targets(X)
    expected = Ridge().fit(X.astype(float), y).coef_
    with on_onedal("covariance"):
        assert_same(Ridge().fit(there(X), y).coef_.astype(float), expected, 1e-4)

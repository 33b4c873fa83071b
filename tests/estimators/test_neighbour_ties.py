"""Among equally near rows, the neighbours and their order are stock's.

BLAS rounds the last few rows of a product in its own way, so the sizes here are multiples of its tiles.
"""

import tracemalloc

import array_api_strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import HDBSCAN
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    LocalOutlierFactor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
)
from threadpoolctl import threadpool_limits

from sklearnex_uxl import accelerated, profile
from tests.comparison import assert_same, both_backends, on
from tests.points import TIED, points, tied_rows

METRICS = {
    "euclidean": {},
    "l2": {"metric": "l2"},
    "manhattan": {"p": 1},
    "chebyshev": {"metric": "chebyshev"},
    "cubic": {"p": 3},
    "cosine": {"metric": "cosine"},
}


@pytest.fixture(autouse=True)
def one_blas_thread():
    """Threads would cut a product into other tiles."""
    with threadpool_limits(1, user_api="blas"):
        yield


def split(kind, rows=576, queries=48):
    return np.split(tied_rows(kind, rows + queries), [rows])


def assert_as_stock(call, backend="native"):
    """`call` returns distances and indices. Stock puts a duplicate at a distance of up to 1e-7."""
    stock = call()
    with on(backend):
        ours = call()
    assert [each.tolist() for each in ours[1]] == [each.tolist() for each in stock[1]]
    assert_same(*(np.concatenate([*found[0], [1]]) for found in (ours, stock)), 2e-7)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", TIED)
def test_brute_force_lists_stocks_rows_in_stocks_order(kind, metric):
    X, queries = split(kind)
    model = NearestNeighbors(algorithm="brute", **METRICS[metric]).fit(X)
    assert_as_stock(lambda: model.kneighbors(queries, 18))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["dummies", "bool", "resampled", "half_zeros"])
@both_backends
def test_rows_among_themselves_and_their_outlier_factors(backend, kind, metric):
    X = tied_rows(kind, 384)
    model = NearestNeighbors(**METRICS[metric]).fit(X)
    assert_as_stock(lambda: model.kneighbors(), backend)
    if kind in ("dummies", "bool"):
        stock = LocalOutlierFactor(**METRICS[metric]).fit(X).negative_outlier_factor_
        with on(backend):
            assert_same(LocalOutlierFactor(**METRICS[metric]).fit(X).negative_outlier_factor_, stock)


@settings(max_examples=30)
@given(
    st.sampled_from(["dummies", "float32", "half_stars"]),
    st.sampled_from([1, 5, 70, 200, 700]),
    st.integers(1, 40),
    st.integers(1, 2),
    st.sampled_from([20, 33, 256]),
)
def test_the_heaps_are_stocks_for_any_batch_threads_and_chunks(kind, count, k, threads, chunk):
    X, queries = split(kind, 650, count)
    model = NearestNeighbors().fit(X)
    with threadpool_limits(threads), config_context(pairwise_dist_chunk_size=chunk):
        assert_as_stock(lambda: model.kneighbors(queries, k))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cubic"])
@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree"])
@pytest.mark.parametrize("kind", ["grid", "dummies", "resampled"])
def test_trees_list_stocks_rows_in_stocks_order(kind, algorithm, metric):
    X, queries = split(kind, queries=144)
    model = NearestNeighbors(algorithm=algorithm, leaf_size=9, **METRICS[metric]).fit(X)
    radius = {"grid": 0.2, "dummies": 2.0, "resampled": 4.5}[kind]
    for batch in queries[:3], queries, None:
        assert_as_stock(lambda batch=batch: model.kneighbors(batch, 18))
        assert_as_stock(lambda batch=batch: model.radius_neighbors(batch, radius, sort_results=True))


@pytest.mark.parametrize("by_distance", [False, True])
@pytest.mark.parametrize(
    ("kind", "metric", "radius"),
    [
        ("dummies", "euclidean", 2**0.5),
        ("bool", "euclidean", 2),
        ("bool", "l2", 6**0.5),
        ("dummies", "cosine", 0.25),
        ("counts", "cosine", 0.25),
        ("half_zeros", "cosine", 0.5),
        ("tenths", "euclidean", 0.4),
        ("tenths", "l2", 0.4),
        ("tenths", "manhattan", 1.2),
        ("float32", "cubic", 2 ** (1 / 3)),
    ],
)
def test_rows_at_the_radius_fall_on_stocks_side(kind, metric, radius, by_distance):
    X, queries = split(kind, 384)
    model = NearestNeighbors(radius=radius, **METRICS[metric]).fit(X)
    for batch in (queries, None) if kind in ("dummies", "bool") else (queries,):
        assert_as_stock(lambda batch=batch: model.radius_neighbors(batch, sort_results=by_distance))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(
    ("kind", "metric"),
    [("bool", "euclidean"), ("dummies", "cosine"), ("dummies", "manhattan"), ("tenths", "euclidean")],
)
def test_predictions_from_rows_sorted_by_their_target(kind, metric, weights):
    X, queries = split(kind, 960, 144)
    y = X @ np.arange(X.shape[1]) + np.random.default_rng(0).normal(0, 9, len(X))
    X, y = X[np.argsort(y)], np.sort(y)
    for estimator, targets in (KNeighborsRegressor, y), (KNeighborsClassifier, np.arange(len(y)) // 320):
        model = estimator(4, weights=weights, **METRICS[metric])
        stock = clone(model).fit(X, targets).predict(queries)
        with on("native"):
            assert_same(model.fit(X, targets).predict(queries), stock)


def test_votes_within_a_radius_that_rows_lie_on():
    X, queries = split("grid")
    model = RadiusNeighborsClassifier(0.3, p=3, algorithm="brute").fit(X, np.arange(len(X)) % 3)
    stock = model.predict_proba(queries)
    with on("native"):
        assert_same(model.predict_proba(queries), stock)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_queries_from_another_array_library(metric):
    X, queries = split("dummies")
    model = NearestNeighbors(**METRICS[metric]).fit(X)
    stock = model.kneighbors(queries, return_distance=False)
    with on("array_api"):
        found = model.kneighbors(array_api_strict.asarray(queries), return_distance=False)
    assert_same(np.asarray(found), stock)


@pytest.mark.parametrize(("metric", "dtype", "offset"), [("cosine", "f4", 1e3), ("euclidean", "f8", 1e9)])
def test_far_from_zero_a_small_batch_gets_the_true_answer_of_a_large_one(metric, dtype, offset):
    X = (tied_rows("resampled", 300) + offset).astype(dtype)
    model = NearestNeighbors(metric=metric).fit(X)
    centred = X.astype(float) - offset * (metric == "euclidean")
    reference = clone(model).fit(centred).kneighbors(centred[:200])[0]
    with accelerated(), profile() as report:
        distances, indices = model.kneighbors(X[:200])
        for row in range(5):
            assert_same(model.kneighbors(X[row : row + 1]), (distances[[row]], indices[[row]]), 0)
    assert {call.backend for call in report.calls} == {"native"}
    assert_same(distances.astype(float), reference, 1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "l2", "manhattan", "cosine"])
@pytest.mark.parametrize("kind", ["counts", "tenths", "grid", "resampled"])
@pytest.mark.parametrize("rows", [96, 576])
def test_argmin_picks_stocks_row(rows, kind, metric):
    Y, X = split(kind, 192, rows)
    assert_as_stock(lambda: [each[None] for each in pairwise_distances_argmin_min(X, Y, metric=metric)][::-1])
    stock = pairwise_distances_argmin(Y, X, axis=0, metric=metric)
    with on("native"):
        assert_same(pairwise_distances_argmin(Y, X, axis=0, metric=metric), stock)


@pytest.mark.parametrize("method", ["kneighbors", "radius_neighbors"])
def test_a_cosine_search_makes_no_copy_of_the_index(method):
    X = points("normal", 20_000, 64, np.float32)
    model = NearestNeighbors(metric="cosine", radius=0.1).fit(X)
    with on("native"):
        search = getattr(model, method)
        search(X[:8])
        tracemalloc.start()
        search(X[:8])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 8


def _with_sentinels(share):
    X = np.random.default_rng(0).normal(size=(1_300, 18))
    X[1 :: round(1 / share), 0] = 999_999_999
    return X


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (_with_sentinels(0.2), "euclidean"),
        (_with_sentinels(0.01), "euclidean"),
        (np.random.default_rng(0).normal([40.7, -94], 4, (1_300, 2)).astype(np.float32), "cosine"),
    ],
    ids=["sentinels", "rare sentinels", "coordinates"],
)
def test_where_only_some_rows_are_spoiled_the_batch_does_not_matter(X, metric):
    model, queries = NearestNeighbors(metric=metric).fit(X[:1_000]), X[1_000:]
    with accelerated(), profile() as report:
        found = [model.kneighbors(batch)[1] for batch in np.split(queries, 30)]
    assert {call.backend for call in report.calls} == {"native"}
    expected = np.argsort(cdist(queries, X[:1_000], metric))[:, :5]
    np.testing.assert_array_equal(np.sort(np.concatenate(found)), np.sort(expected))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{"metric": "cosine"}, {"algorithm": "brute"}], ids=str)
def test_hdbscan_numbers_clusters_of_duplicates_as_stock_does(options, dtype):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 8))[random.integers(0, 60, 600)].astype(dtype)
    with on("native"):
        found = HDBSCAN(copy=True, **options).fit_predict(X)
    np.testing.assert_array_equal(found, HDBSCAN(copy=True, **options).fit_predict(X))

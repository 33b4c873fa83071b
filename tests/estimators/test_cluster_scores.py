import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_samples, silhouette_score

from tests import samples
from tests.comparison import assert_as_stock, declined, on
from tests.points import TIED, any_rows
from tests.tables import assert_exactly_stock, seeds

kinds = st.sampled_from([*TIED, "normal", "uneven"])
METRICS = ["euclidean", "l2", "manhattan", "cosine", "sqeuclidean", "chebyshev", "minkowski"]


def labels_for(rows, clusters, seed):
    """A few clusters are large, and many have one row."""
    return np.append((np.random.default_rng(seed).zipf(1.3, rows - 2) - 1) % clusters, [0, 1])


@given(
    kind=kinds,
    metric=st.sampled_from(METRICS),
    rows=st.sampled_from([9, 130, 521]),
    clusters=st.sampled_from([2, 7, 300]),
    dtype=st.sampled_from([np.float64, np.float32]),
    seed=seeds,
)
def test_silhouettes_are_stocks(kind, metric, rows, clusters, dtype, seed):
    X, labels = any_rows(kind, rows, seed).astype(dtype), labels_for(rows, min(clusters, rows - 1), seed)
    if metric == "cosine":
        X = X + np.random.default_rng(seed).normal(size=X.shape).astype(dtype)  # or stock's is noise
    expected = silhouette_samples(X, labels, metric=metric)
    with on("native"):
        found = silhouette_samples(X, labels, metric=metric)
    assert found.dtype == expected.dtype
    # Stock's products leave equal rows the root of an epsilon apart.
    is_settled = np.isin(labels, [each for each in set(labels) if np.ptp(X[labels == each], axis=0).any()])
    np.testing.assert_allclose(
        found[is_settled], expected[is_settled], atol=2e-4 if dtype == np.float32 else 1e-6
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "l1"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("memory", [1024, 0.05])
def test_sparse_rows_and_rows_of_zeros(metric, dtype, memory):
    X, labels = any_rows("half_zeros", 200).astype(dtype), labels_for(200, 9, 0)
    with config_context(working_memory=memory):
        for each in X, csr_matrix(X):
            assert_as_stock(lambda X=each: silhouette_samples(X, labels, metric=metric), 1e-5)


@pytest.mark.parametrize("form", samples.FORMS)
def test_a_sample_is_drawn_as_stock_draws_it(form):
    X, labels = samples.blobs()
    X, names = samples.FORMS[form](X), np.array(["ash", "elm", "oak"])[labels]

    def action():
        random = np.random.RandomState(1)
        return silhouette_score(X, names, sample_size=100, random_state=random), random.random()

    assert_as_stock(action, 1e-6)


def test_correlation_and_other_metrics():
    X, labels = samples.blobs()
    assert_as_stock(lambda: silhouette_samples(X, labels, metric="correlation"))
    with declined("canberra"):
        silhouette_score(X, labels, metric="canberra")


@given(
    kind=st.sampled_from(["dummies", "float32", "counts", "half_stars", "normal", "bool"]),
    metric=st.sampled_from(["euclidean", "manhattan", "sqeuclidean"]),
    k=st.sampled_from([1, 5, 30]),
    is_sparse=st.booleans(),
    seed=seeds,
)
def test_trustworthiness_ranks_ties_as_stock_does(kind, metric, k, is_sparse, seed):
    X = any_rows(kind, 150, seed)
    picture = X @ np.random.default_rng(seed).normal(size=(X.shape[1], 2))
    X = csr_matrix(X) if is_sparse and metric != "sqeuclidean" else X
    assert_as_stock(lambda: trustworthiness(X, picture, n_neighbors=k, metric=metric), 0, "trustworthiness")


@pytest.mark.parametrize("kind", ["resampled", "tenths", "grid", "half_zeros"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_trustworthiness_where_products_round_the_ties(kind, metric):
    X = any_rows(kind, 1200)
    assert_as_stock(lambda: trustworthiness(X, X[:, :2], metric=metric), 1e-3, "trustworthiness")


def test_no_matrix_of_all_pairs_is_made():
    X, labels = samples.blobs(6000)
    with on("native"):
        trustworthiness(X[:99], X[:99, :2]), silhouette_score(X[:99], labels[:99])
        tracemalloc.start()
        trustworthiness(X, X[:, :2]), silhouette_score(X, labels)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 8


@pytest.mark.parametrize(
    "action",
    [
        lambda X, y: silhouette_score(X, 0 * y),
        lambda X, y: silhouette_score(X, y[1:]),
        lambda X, y: silhouette_score(X * np.nan, y),
        lambda X, y: silhouette_score(X, y, nothing=1),
        lambda X, y: silhouette_samples(csr_matrix(X), y, metric="chebyshev"),
        lambda X, y: trustworthiness(X, X[1:]),
        lambda X, y: trustworthiness(X, X, n_neighbors=150),
        lambda X, y: trustworthiness(X * np.nan, X),
        lambda X, y: trustworthiness(X, X * np.nan),
    ],
)
def test_bad_input_gets_stocks_error(action):
    assert not assert_exactly_stock(lambda: action(*samples.blobs()))

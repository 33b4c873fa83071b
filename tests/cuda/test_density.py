"""DBSCAN, HDBSCAN, KernelDensity and silhouettes on the GPU."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn import metrics
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering
from sklearn.neighbors import KernelDensity

from tests.comparison import assert_same, assert_same_model, eagerly, outcome
from tests.cuda.running import KINDS, SCALE, both_dtypes, every_kind, on_gpu, table

ROWS = 330 * SCALE
every_norm = pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])


def _eps(X, metric="euclidean"):
    """It makes about half the rows cores."""
    distances = np.sort(cdist(X[:60], X, metric.replace("manhattan", "cityblock")))
    return float(np.median(distances[:, 4])) * 1.001 or 0.5


def _same_fit(model, X, **options):
    expected = clone(model).fit(X, **options)
    with on_gpu():
        model.fit(X, **options)
    assert_same_model(model, expected, 1e-12)
    return model


@every_kind
@both_dtypes
def test_dbscan(gpu, kind, dtype):
    X = table(kind, ROWS, 18, dtype)[0]
    assert _same_fit(DBSCAN(_eps(X)), X).labels_.max() >= 0


@every_norm
@pytest.mark.parametrize("eps", [1, 2])
def test_dbscan_counts_rows_that_are_just_eps_apart(gpu, metric, eps):
    _same_fit(DBSCAN(eps, metric=metric), table("counts", ROWS, 6, np.float32)[0])


@settings(max_examples=10)
@given(rows=st.integers(1, 200), columns=st.integers(1, 20), least=st.integers(1, 9), weighted=st.booleans())
def test_dbscan_of_any_shape(gpu, rows, columns, least, weighted):
    X = table("blobs", rows, columns, np.float32, seed=rows)[0]
    weights = np.random.default_rng(0).random(rows) * 2 if weighted else None
    _same_fit(DBSCAN(0.6 * columns**0.75, min_samples=least), X, sample_weight=weights)


def test_dbscan_links_a_long_chain_and_takes_frames_and_device_arrays(gpu):
    X = np.random.default_rng(0).permutation(np.arange(ROWS) + np.arange(ROWS) // 100)[:, None] * np.ones(16)
    model = _same_fit(DBSCAN(4.5, min_samples=3), pd.DataFrame(X))
    with on_gpu(target_offload="auto", allow_fallback_to_host=False):
        assert_same(clone(model).fit(gpu.array(X)).labels_, model.labels_)


def test_dbscan_leaves_a_radius_within_rounding_of_a_distance_to_the_host(gpu):
    X, model = table("counts", ROWS, 5)[0], DBSCAN(3**0.5, min_samples=30)
    with on_gpu(backend="native"):
        found = clone(model).fit(X * [1, 1, 1, 3, 3])
    assert_same_model(found, model.fit(X * [1, 1, 1, 3, 3]))


@every_kind
@pytest.mark.parametrize("columns", [3, 24])
def test_hdbscan_builds_stocks_very_tree(gpu, kind, columns):
    _same_fit(HDBSCAN(8, copy=True), table(kind, ROWS, columns, np.float32)[0])


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "manhattan"},
        {"metric": "chebyshev"},
        {"alpha": 1.3},
        {"min_samples": 1},
        {"min_samples": 70},
    ],
    ids=str,
)
def test_hdbscan_options(gpu, options):
    _same_fit(HDBSCAN(copy=True, **options), table("blobs", ROWS, 21)[0])


def test_hdbscan_goes_on_over_several_launches(gpu, monkeypatch):
    monkeypatch.setattr("sklearnex_uxl.backends.cuda.density._PRIM_VALUES_PER_LAUNCH", ROWS * 20 * 37)
    _same_fit(HDBSCAN(copy=True), table("counts", ROWS, 20)[0])


@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine"])
def test_kernel_density(gpu, kernel):
    X = table("blobs", 2 * ROWS + 500, 3)[0]
    weights = np.random.default_rng(0).integers(3, size=len(X))
    model = KernelDensity(kernel=kernel, bandwidth=2.0).fit(X, sample_weight=weights)
    with on_gpu():
        found = model.score_samples(X[:45])
    assert_same(found, model.score_samples(X[:45]), 1e-8)


@every_kind
def test_kernel_density_keeps_the_far_tail(gpu, kind):
    X = table(kind, ROWS, 12)[0]
    queries, model = X[:40] + np.arange(40)[:, None], KernelDensity(bandwidth=0.3).fit(X)
    with on_gpu():
        found = model.score_samples(queries)
    exact = (
        logsumexp(-cdist(queries, X, "sqeuclidean") / 0.18, axis=1)
        - np.log(len(X))
        - 6 * np.log(0.18 * np.pi)
    )
    np.testing.assert_allclose(found, exact, 1e-12, 1e-11)


def test_a_query_beyond_a_compact_kernel_has_no_density(gpu):
    model = KernelDensity(kernel="tophat", metric="manhattan").fit(X := table("counts", ROWS, 3)[0])
    with on_gpu():
        found = model.score_samples(np.vstack([X[:3], X[:3] + 0.5 + 1e3]))
    assert np.isfinite(found[:3]).all() and (found[3:] == -np.inf).all()


@settings(max_examples=15)
@given(
    kind=st.sampled_from(KINDS),
    columns=st.sampled_from([2, 20]),
    classes=st.sampled_from([2, 7, 40]),
    metric=st.sampled_from(["euclidean", "euclidean", "manhattan", "chebyshev"]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_silhouettes(gpu, kind, columns, classes, metric, dtype):
    X, labels = table(kind, ROWS, columns, dtype, classes)
    labels[0] = classes  # a cluster of one
    with on_gpu():
        found = metrics.silhouette_samples(X, labels, metric=metric)
    assert found.dtype == metrics.silhouette_samples(X, labels, metric=metric).dtype
    distances = cdist(X, X, metric.replace("manhattan", "cityblock"))
    exact = metrics.silhouette_samples(distances, labels, metric="precomputed")
    np.testing.assert_allclose(found, exact, 0, 1e-6 if dtype == np.float32 else 1e-10)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("columns", [3, 20])
@pytest.mark.parametrize("model", [DBSCAN(), AgglomerativeClustering(linkage="single")], ids=repr)
def test_a_device_array_that_is_not_finite_is_stocks_error(gpu, model, columns, value):
    X = table("blobs", 200, columns)[0]
    X[77, 1] = value
    expected = outcome(lambda: clone(model).fit(X))[0]
    with eagerly():
        assert expected and outcome(lambda: clone(model).fit(gpu.array(X)))[0] == expected


def test_the_silhouette_of_a_device_array(gpu):
    X, labels = table("blobs", ROWS, 20)
    with on_gpu(target_offload="auto"):
        found = metrics.silhouette_score(gpu.array(X), gpu.array(labels))
    assert found == pytest.approx(metrics.silhouette_score(X, labels), 1e-9)


@pytest.mark.parametrize("kind", ["blobs", "dummies"])
@pytest.mark.parametrize("columns", [4, 24])
def test_single_linkage(gpu, kind, columns):
    _same_fit(
        AgglomerativeClustering(4, linkage="single", compute_distances=True), table(kind, ROWS, columns)[0]
    )

"""The array API kernels on hard data, in small blocks, and with the screening in half precision."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearnex_uxl.devices import discovery, workspace
from tests.comparison import assert_same, assert_same_model, eagerly, on
from tests.devices.places import GPUS, STRICT, every_place
from tests.samples import blobs, targets, weights

quick = settings(max_examples=12)


@contextlib.contextmanager
def offloading(place, room=None, only=None):
    """Run NumPy input through a place's library. PyTorch's CPU stands in for a device with matrix units."""
    from sklearnex_uxl.devices.device import Device

    device = Device.of(place.array([1.0]))
    driver = discovery.open_driver(device.name, device)
    if room:
        driver.free_bytes = lambda: room
    if place.library == "torch":
        driver.has_matrix_units = lambda: True
    # Helper steps would otherwise stay with the host's kernels. Only those settle ties.
    serving = mock.patch("sklearnex_uxl.dispatch.registry.serving", return_value=("array_api", "native"))
    with mock.patch.object(discovery, "open_driver", return_value=driver), serving, on("array_api", only):
        yield driver


rooms = st.sampled_from([None, 400_000])


@every_place
@quick
@given(
    columns=st.integers(1, 40),
    k=st.integers(1, 12),
    dtype=st.sampled_from([np.float32, np.float64]),
    shape=st.sampled_from(["plain", "far", "tiny", "ties", "outlier"]),
    metric=st.sampled_from(["euclidean", "euclidean", "manhattan", "chebyshev", "cosine"]),
    room=rooms,
)
def test_neighbours_are_exact(place, columns, k, dtype, shape, metric, room):
    X = blobs(540, columns + (metric == "cosine"), seed=k)[0]
    X = {"far": X + 1e4, "tiny": X * 1e-5, "ties": X.round() + 0.5}.get(shape, X).astype(dtype)
    X[3] *= 1e6 if shape == "outlier" else 1
    exact = cdist(X[500:].astype(float), X[:500].astype(float), metric.replace("manhattan", "cityblock"))
    model = NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute").fit(X[:500])
    with offloading(place, room):
        distances, indices = model.kneighbors(X[500:])
    close = {"rtol": 1e-6 if distances.dtype == np.float32 else 1e-12, "atol": 1e-15 * (metric == "cosine")}
    if shape == "ties" and distances.dtype == np.float32:
        close["atol"] = 5e-7  # a query with a tie gets stock's own float32 cosines
    np.testing.assert_allclose(distances, np.sort(exact)[:, :k], **close)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, indices, 1), **close)
    if shape == "ties" and metric != "cosine":
        np.testing.assert_array_equal(indices, model.kneighbors(X[500:])[1])


@every_place
@quick
@given(
    columns=st.integers(1, 40),
    clusters=st.integers(1, 12),
    offset=st.sampled_from([0, 1e6]),
    weighted=st.booleans(),
    room=rooms,
)
def test_kmeans_takes_stocks_steps(place, columns, clusters, offset, weighted, room):
    X = blobs(600, columns, spread=1)[0] + offset
    model, sample_weight = (
        KMeans(clusters, random_state=0, max_iter=8),
        weights(600, zeros=True) if weighted else None,
    )
    if room:
        model.set_params(init=np.vstack([X[1:clusters], X[:1] + 500]))
    stock = clone(model).fit(X, sample_weight=sample_weight)
    expected = stock.predict(X)
    with offloading(place, room):
        assert_same_model(model.fit(X, sample_weight=sample_weight), stock, 1e-8)
        assert_same(model.predict(X), expected)


def _cases():
    X, labels = blobs(5000, 5, spread=0.7)
    holes = np.where(X > 3, np.nan, X + 1e6)
    yield LinearRegression(), np.c_[X + 1e4, X[:, 0]], targets(X, 2), "predict"
    yield StandardScaler(), holes, None, "transform"
    yield LogisticRegression(tol=1e-9), X, labels, "predict_proba"
    yield LogisticRegression(solver="newton-cg", tol=1e-9), X, labels > 0, "predict_proba"
    for form in ("full", "tied", "diag", "spherical"):
        yield (
            GaussianMixture(3, covariance_type=form, init_params="random_from_data", random_state=0),
            X,
            None,
            "predict_proba",
        )


@every_place
@pytest.mark.parametrize("room", [None, 300_000])
@pytest.mark.parametrize(
    ("model", "X", "y", "method"), list(_cases()), ids=lambda value: str(value)[:40] * hasattr(value, "fit")
)
def test_fits_in_one_block_and_in_many(place, room, model, X, y, method):
    options = {} if isinstance(model, GaussianMixture) else {"sample_weight": weights(len(X))}
    expected = getattr(clone(model).fit(X, y, **options), method)(X)
    with offloading(place, room):
        assert_same(getattr(clone(model).fit(X, y, **options), method)(X), expected, 1e-6)


@every_place
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_svm_prediction(place, kernel):
    X, labels = blobs(300, classes=4, spread=1)
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X, labels)
    expected = model.decision_function(X)
    with offloading(place, 2_000_000):
        assert_same(model.decision_function(X), expected)


@every_place
@pytest.mark.parametrize("room", [None, 2_000_000])
@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cosine", "correlation", "manhattan", "chebyshev"]
)
def test_pairwise_distances(place, room, metric):
    X = blobs(200)[0]
    calls = [
        lambda: pairwise.pairwise_distances(X, metric=metric),
        lambda: pairwise.pairwise_distances(X[:150], X[150:], metric=metric),
        lambda: pairwise.rbf_kernel(X),
        lambda: pairwise.polynomial_kernel(X, X[:9]),
        lambda: pairwise.pairwise_distances_argmin_min(X[:150], X[150:]),
    ]
    expected = [call() for call in calls]
    with offloading(place, room):
        found = [call() for call in calls]
    assert_same(found, expected)
    np.testing.assert_array_equal(found[0], found[0].T)
    assert not found[0].diagonal().any()


def test_running_out_of_memory_brings_smaller_blocks_and_then_a_reported_fallback():
    X = blobs(4000)[0]
    expected, part = LinearRegression().fit(X, targets(X)), workspace.Workspace.part

    def within(limit):
        def limited(space, X, rows, dtype=None):
            if rows.stop - rows.start > limit:
                raise MemoryError
            return part(space, X, rows, dtype)

        return mock.patch.object(workspace.Workspace, "part", limited)

    with within(1000), offloading(STRICT, 10_000_000):
        assert_same_model(LinearRegression().fit(X, targets(X)), expected)
    with within(0), eagerly("array_api") as report:
        assert_same_model(LinearRegression().fit(X, targets(X)), expected)
    assert "ran out of memory" in report.calls[0].reason


@pytest.mark.skipif(not GPUS, reason="there is no GPU")
@pytest.mark.parametrize("place", GPUS, ids=lambda place: place.library)
@pytest.mark.parametrize("order", "CF")
def test_large_arrays_go_through_the_staging_buffers(place, order):
    X = np.asarray(blobs(200_001, 30)[0], order=order)
    model = StandardScaler().fit(X)
    expected = model.transform(X)
    with offloading(place):
        assert_same(model.transform(X), expected)

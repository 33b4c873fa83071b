"""Ties and long sums fall as in stock. Where stock's rounding spoils an answer, it is exact in any batch."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import KBinsDiscretizer
from threadpoolctl import threadpool_limits

from sklearnex_uxl import accelerated, profile
from tests.comparison import assert_same, both_backends, on
from tests.samples import blobs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TABLES = {
    "ratings": lambda random, rows: random.integers(1, 6, (rows, 3)),
    "dummies": lambda random, rows: np.hstack([np.eye(k)[random.integers(k, size=rows)] for k in (2, 5, 8)]),
    "score": lambda random, rows: (np.arange(rows) % 23)[:, None],
    "grid": lambda random, rows: np.c_[np.arange(rows) % 12, np.arange(rows) // 12 % 12],
    "counts": lambda random, rows: random.poisson(1.5, (rows, 37)),
    "two rows": lambda random, rows: np.eye(2)[random.integers(2, size=rows)],
}
both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def table(kind, rows=1440, dtype=np.float64, seed=0):
    return TABLES[kind](np.random.default_rng(seed), rows).astype(dtype)


@pytest.fixture(autouse=True, scope="module")
def _repeatable_stock():
    """Three or more of stock's threads add up their sums in an order that varies."""
    with threadpool_limits(1):
        yield


def assert_stocks_bits(backend, model, X, sample_weight=None):
    stock = clone(model).fit(X, sample_weight=sample_weight)
    with on(backend):
        ours = clone(model).fit(X, sample_weight=sample_weight)
    np.testing.assert_array_equal(ours.labels_, stock.labels_)
    np.testing.assert_array_equal(ours.cluster_centers_, stock.cluster_centers_)
    assert ours.n_iter_ == stock.n_iter_
    assert ours.inertia_ == pytest.approx(stock.inertia_, rel=1e-3, abs=1e-3)


@given(
    kind=st.sampled_from(list(TABLES)),
    rows=st.sampled_from([144, 256, 700, 1440]),
    dtype=st.sampled_from([np.float32, np.float64]),
    clusters=st.sampled_from([2, 5, 13]),
    init=st.sampled_from(["k-means++", "random", "given"]),
    algorithm=st.sampled_from(["lloyd", "elkan"]),
    max_iter=st.sampled_from([2, 30]),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_tied_data_gives_stocks_model(kind, rows, dtype, clusters, init, algorithm, max_iter, weighted, seed):
    X, random = table(kind, rows, dtype, seed), np.random.default_rng(seed)
    init, runs = (X[random.choice(rows, clusters)], 1) if init == "given" else (init, 2)
    model = KMeans(
        clusters, init=init, n_init=runs, algorithm=algorithm, max_iter=max_iter, random_state=seed
    )
    assert_stocks_bits("native", model, X, random.integers(4, size=rows) if weighted else None)


@both_backends
@both_dtypes
@pytest.mark.parametrize("kind", ["ratings", "dummies", "grid", "two rows"])
@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_each_backend_settles_ties_as_stock(backend, dtype, kind, algorithm):
    model = KMeans(6, n_init=3, algorithm=algorithm, max_iter=20, random_state=0)
    assert_stocks_bits(backend, model, table(kind, dtype=dtype))


@pytest.mark.parametrize("threads", [1, 2])
def test_long_sums_in_float32_are_stocks(threads):
    X = blobs(40_001, 8, spread=1)[0].astype(np.float32)
    with threadpool_limits(threads):
        assert_stocks_bits("native", KMeans(12, max_iter=8, random_state=0), X)


@both_dtypes
def test_a_shift_at_the_tolerance_stops_where_stock_does(dtype):
    X = blobs(2000, spread=1)[0].astype(dtype)
    second, third = (KMeans(5, init=X[:5], max_iter=steps, tol=0).fit(X).cluster_centers_ for steps in (2, 3))
    edge = float(np.square(third - second).sum() / X.var(axis=0).mean())
    for nudge in np.array([-16, -2, 0, 2, 16]) * float(np.finfo(dtype).eps):
        assert_stocks_bits("native", KMeans(5, init=X[:5], tol=edge * (1 + nudge)), X)


@both_backends
@both_dtypes
@pytest.mark.parametrize("order", ["C", "F"])
def test_rows_midway_between_centres_get_stocks_label(backend, dtype, order):
    model = KMeans(9, random_state=0).fit(table("ratings", dtype=dtype))
    pairs = np.random.default_rng(0).integers(9, size=(2, 1100))
    X = np.asarray(model.cluster_centers_[pairs].mean(axis=0), order=order)
    expected = model.predict(X)
    with on(backend):
        assert_same(model.predict(X), expected)


def test_ties_are_stocks_where_blas_would_use_threads():
    random = np.random.default_rng(0)
    model = KMeans(50, max_iter=1, random_state=0).fit(random.normal(size=(200, 100)).astype(np.float32))
    X = model.cluster_centers_[random.integers(50, size=(2, 600))].mean(axis=0)
    with threadpool_limits(2):
        expected = model.predict(X)
        with on("native"):
            assert_same(model.predict(X), expected)


@both_dtypes
@pytest.mark.parametrize("start", ["kmeans", "k-means++"])
def test_a_mixture_starts_as_stocks(dtype, start):
    X = table("ratings", dtype=dtype)
    for seed in range(3):
        model = GaussianMixture(5, init_params=start, reg_covar=0.01, max_iter=3, random_state=seed)
        stock = clone(model).fit(X)
        with on("native"):
            assert_same(clone(model).fit(X).means_, stock.means_, 1e-3)


def test_bins_are_stocks():
    X, model = (np.arange(3000) % 11.0)[:, None], KBinsDiscretizer(5, strategy="kmeans")
    expected = clone(model).fit(X).bin_edges_[0]
    with on("native", only="KMeans"):
        np.testing.assert_array_equal(clone(model).fit(X).bin_edges_[0], expected)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_sentinel_in_float32_gives_the_model_of_float64(init):
    X = np.random.default_rng(0).normal(size=(2000, 8)).astype(np.float32)
    X[::3, 0] = -9999
    model = KMeans(12, init=init, n_init=1, max_iter=5, tol=0, random_state=0)
    stock = clone(model).fit(X.astype(np.float64))
    with on("native"):
        np.testing.assert_array_equal(clone(model).fit(X).labels_, stock.labels_)


def far_from_zero(kind):
    noise = np.random.default_rng(0).normal(size=(600, 2))
    if kind == "sentinel":
        return np.where(np.arange(1200).reshape(600, 2) % 6, noise, -9999).astype(np.float32)
    return noise + 1.7e9 if kind == "timestamps" else (0.05 * noise + [40.7, -74]).astype(np.float32)


def in_batches(model, method, X):
    """With the default settings, as an array, a frame and a list, which a KMeans of float32 refuses."""
    listed = np.asarray if isinstance(model, KMeans) and X.dtype == np.float32 else list
    batches = [X[:1], X[1:8], pd.DataFrame(X[8:20]), listed(X[20:30]), X[30:90], X[90:]]
    with accelerated(), profile() as report:
        found = [getattr(model, method)(batch) for batch in batches]
    assert [call.backend for call in report.calls] == ["native"] * len(batches)
    return found


@pytest.mark.parametrize("kind", ["coordinates", "timestamps", "sentinel"])
def test_a_model_far_from_zero_is_exact_in_any_batch(kind):
    X = far_from_zero(kind)
    model = KMeans(20, init=X[:20], max_iter=2).fit(X)
    exact = cdist(X, model.cluster_centers_)
    np.testing.assert_array_equal(np.concatenate(in_batches(model, "predict", X)), exact.argmin(axis=1))
    assert -sum(in_batches(model, "score", X)) == pytest.approx(np.square(exact.min(axis=1)).sum())
    if kind == "timestamps":  # stock takes the distances of float32 in float64
        np.testing.assert_allclose(np.vstack(in_batches(model, "transform", X)), exact, rtol=1e-9)


@pytest.mark.parametrize("kind", ["coordinates", "timestamps"])
@pytest.mark.parametrize("covariances", ["full", "tied", "diag", "spherical"])
def test_a_mixture_far_from_zero_answers_alike_in_any_batch(kind, covariances):
    X = far_from_zero(kind)
    middle = X[0].astype(np.float64)
    model = GaussianMixture(3, covariance_type=covariances, max_iter=3, random_state=0).fit(X - middle)
    model.means_ = (model.means_ + middle) - middle
    expected = {
        name: getattr(model, name)(X - middle) for name in ("predict", "predict_proba", "score_samples")
    }
    model.means_ += middle
    for name, values in expected.items():
        assert_same(np.concatenate(in_batches(model, name, X)), values, 1e-5)


def test_small_batches_go_to_stock_until_the_centres_move_far_from_zero():
    X = blobs()[0].astype(np.float32)
    models = KMeans(3, random_state=0).fit(X), GaussianMixture(3, random_state=0).fit(X)
    with accelerated(), profile() as report:
        for offset in (0, 5000):
            models[0].cluster_centers_ += offset
            models[1].means_ += offset
            for model in models:
                model.predict(X[:5] + offset)
    assert [call.backend for call in report.calls] == ["sklearn", "sklearn", "native", "native"]

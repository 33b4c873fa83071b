import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.neighbors import KernelDensity

from sklearnex_uxl import accelerated
from tests import samples
from tests.comparison import assert_as_stock, declined, on
from tests.estimators.test_haversine import PLACES, places
from tests.points import any_rows
from tests.tables import assert_exactly_stock, seeds

kernels = st.sampled_from(["gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine"])


def assert_same_density(model, X, tolerance=1e-9):
    """Stock's sums carry the rounding of its first bounds, so an error counts against the highest density."""
    expected = np.exp(model.score_samples(X))
    with on("native"):
        found = np.exp(model.score_samples(X))
    np.testing.assert_allclose(found, expected, tolerance, model.atol + 1e-9 * expected.max())


@settings(max_examples=60)
@given(
    kind=st.sampled_from(["normal", "integers", "grid", "duplicates"]),
    kernel=kernels,
    metric=st.sampled_from(["euclidean", "euclidean", "manhattan", "chebyshev"]),
    algorithm=st.sampled_from(["auto", "ball_tree"]),
    bandwidth=st.sampled_from([0.3, 1, 2.0, "scott"]),
    rows=st.sampled_from([1, 45, 900]),
    seed=seeds,
)
def test_the_density_is_stocks(kind, kernel, metric, algorithm, bandwidth, rows, seed):
    X = any_rows(kind, rows + 20, seed, 1 + seed % 3).astype("fd"[seed % 2])
    weights = samples.weights(rows, seed) if seed % 3 else None
    # In a ball tree, stock's rounded bounds decide the rows at just the bandwidth.
    algorithm = "auto" if kernel == "tophat" and kind in ("integers", "grid") else algorithm
    model = KernelDensity(kernel=kernel, metric=metric, algorithm=algorithm, bandwidth=bandwidth)
    assert_same_density(model.fit(X[:rows], sample_weight=weights), X[-25:])


@given(
    kind=st.sampled_from(list(PLACES)), kernel=kernels, bandwidth=st.sampled_from([0.003, 0.7]), seed=seeds
)
def test_on_the_sphere(kind, kernel, bandwidth, seed):
    X = places(kind, seed, 500)
    assert_same_density(KernelDensity(kernel=kernel, bandwidth=bandwidth, metric="haversine").fit(X), X[:20])


@given(kernel=kernels, atol=st.sampled_from([0, 1e-3]), rtol=st.sampled_from([0, 1e-4, 0.05]), seed=seeds)
def test_tolerances_are_kept(kernel, atol, rtol, seed):
    X = any_rows("normal", 5000, seed, 1)
    exact = np.exp(KernelDensity(kernel=kernel).fit(X).score_samples(X[:20]))
    model = KernelDensity(kernel=kernel, atol=atol, rtol=rtol).fit(X)
    with on("native"):
        np.testing.assert_allclose(np.exp(model.score_samples(X[:20])), exact, rtol / 2 + 1e-9, atol / 2)


def test_far_queries_are_exact_in_a_batch_of_any_size():
    X, weights = any_rows("normal", 700, 0, 2), samples.weights(700, zeros=True)
    far = np.array([[9.0, 0], [300, -200], [0, 0]])
    exact = logsumexp(-cdist(far, X, "sqeuclidean") / 2, axis=1, b=weights / weights.sum() / (2 * np.pi))
    model = KernelDensity().fit(X, sample_weight=weights)
    with accelerated():
        np.testing.assert_allclose([model.score(row[None]) for row in far], exact, 1e-12)
        assert KernelDensity(kernel="linear").fit(X).score_samples(far)[1] == -np.inf


def test_other_metrics_and_bad_input():
    X = any_rows("normal", 50)
    with declined("metric"):
        KernelDensity(metric="canberra").fit(X).score_samples(X)
    for bad in X[:, :2], X * np.nan, X[:0]:
        assert not assert_exactly_stock(lambda bad=bad: KernelDensity().fit(X).score_samples(bad))
    assert not assert_exactly_stock(lambda: KernelDensity().score_samples(X))


def test_tolerances_may_be_numpys():
    X = np.random.default_rng(0).random((200, 2))
    model = KernelDensity(atol=np.float64(1e-9), rtol=np.float32(1e-9)).fit(X)
    assert_as_stock(lambda: model.score_samples(X), 1e-7)

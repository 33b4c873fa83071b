"""OPTICS, MeanShift, MiniBatchKMeans, and HDBSCAN on wide rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.cluster import HDBSCAN, OPTICS, MeanShift, MiniBatchKMeans, estimate_bandwidth
from threadpoolctl import threadpool_limits

from tests import samples
from tests.comparison import assert_as_stock, assert_same
from tests.points import TIED, any_rows
from tests.tables import assert_exactly_stock, seeds

kinds = st.sampled_from([*TIED, "normal", "integers", "duplicates", "uneven"])
dtypes = st.sampled_from([np.float64, np.float32])


@settings(max_examples=40)
@given(
    kind=kinds,
    metric=st.sampled_from(["minkowski", "minkowski", "euclidean", "cosine", "manhattan", "chebyshev"]),
    radius=st.sampled_from([np.inf, np.inf, 2, 0.3, 3**0.5]),
    needed=st.sampled_from([2, 6, 0.1]),
    seed=seeds,
)
def test_optics_has_stocks_order(kind, metric, radius, needed, seed):
    X = any_rows(kind, 70, seed)
    assert_as_stock(lambda: OPTICS(min_samples=needed, max_eps=radius, metric=metric).fit(X), 0, "OPTICS")


@settings(max_examples=30)
@given(kind=kinds, dtype=dtypes, binned=st.booleans(), columns=st.sampled_from([1, 3]), seed=seeds)
def test_mean_shift_has_stocks_peaks(kind, dtype, binned, columns, seed):
    X = np.asfortranarray(any_rows(kind, 48, seed, columns), dtype)
    options = {
        "bandwidth": [2.0, 1.0, 0.3][seed % 3],
        "cluster_all": bool(seed % 2),
        "max_iter": [300, 1][seed % 5 == 0],
    }
    assert_exactly_stock(
        lambda: MeanShift(bin_seeding=binned, **options).fit(X), lambda *both: assert_same(*both, 0)
    )


@pytest.mark.parametrize("columns", [1, 4, 20])
@pytest.mark.parametrize("options", [{}, {"bin_seeding": True, "bandwidth": 9}, {"seeds": "some"}])
def test_mean_shift_is_taken(columns, options):
    X = samples.blobs(80, columns)[0]
    options = {**options, "seeds": np.vstack([X[:9], X[:1] + 99])} if "seeds" in options else options
    assert_as_stock(lambda: MeanShift(**options).fit(X), only="MeanShift")


@given(kind=kinds, quantile=st.sampled_from([0, 0.02, 0.3, 1]), rows=st.sampled_from([None, 50]), seed=seeds)
def test_the_bandwidth_is_stocks(kind, quantile, rows, seed):
    X = any_rows(kind, 600, seed)
    expected = estimate_bandwidth(X, quantile=quantile, n_samples=rows)
    if expected > 1e-6:
        assert_as_stock(lambda: estimate_bandwidth(X, quantile=quantile, n_samples=rows), 1e-6)


@given(
    kind=kinds,
    dtype=dtypes,
    clusters=st.sampled_from([1, 4, 30]),
    is_sparse=st.booleans(),
    init=st.sampled_from(["k-means++", "random"]),
    seed=seeds,
)
def test_minibatches_are_stocks_to_the_last_bit(kind, dtype, clusters, is_sparse, init, seed):
    X, weights = (
        any_rows(kind, 700, seed).astype(dtype),
        samples.weights(700, seed, True) if seed % 2 else None,
    )
    X = csr_matrix(X) if is_sparse else X

    def action():
        random = np.random.RandomState(seed)
        model = MiniBatchKMeans(clusters, init=init, batch_size=300, max_iter=9, random_state=random)
        first = model.fit(X, sample_weight=weights).cluster_centers_.copy()
        assert model.random_state is random
        return (
            first,
            model.inertia_,
            model.n_steps_,
            model if is_sparse else model.partial_fit(X),
            random.random(),
        )

    # The order in which more than two threads add their sums is chance.
    with threadpool_limits(2, "openmp"):
        assert_as_stock(action, 0)


@given(
    kind=kinds,
    columns=st.sampled_from([20, 130]),
    needed=st.sampled_from([1, 4, 12]),
    alpha=st.sampled_from([1.0, 1.3]),
    seed=seeds,
)
def test_hdbscan_on_wide_rows(kind, columns, needed, alpha, seed):
    X = any_rows(kind, 260, seed, columns)
    X = np.hstack([X, X[:, ::-1]]) if X.shape[1] < 20 else X
    assert_as_stock(lambda: HDBSCAN(min_samples=needed, alpha=alpha, copy=True).fit(X), 0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("copies", [0, 40])
def test_hdbscan_on_embeddings_with_the_cosine(dtype, copies):
    X = samples.blobs(500, 200, 6, spread=0.5)[0].astype(dtype)
    X[:copies] = X[100 : 100 + copies]
    model = HDBSCAN(10, metric="cosine", copy=True)
    assert_as_stock(lambda: (model.fit_predict(X), model.probabilities_))


@pytest.mark.parametrize(
    "model",
    [
        OPTICS(min_samples=99),
        OPTICS(algorithm="kd_tree", metric="cosine"),
        MeanShift(bandwidth=1e-9, seeds=[[9] * 5]),
    ],
)
def test_bad_input_gets_stocks_error(model):
    assert not assert_exactly_stock(lambda: model.fit(any_rows("normal", 30)))

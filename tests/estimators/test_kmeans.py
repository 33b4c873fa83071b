import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.cluster import BisectingKMeans, KMeans, MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome
from tests.samples import blobs, weights


def fit_both(backend, X, sample_weight=None, **parameters):
    stock = KMeans(**parameters).fit(X, sample_weight=sample_weight)
    with on(backend):
        return KMeans(**parameters).fit(X, sample_weight=sample_weight), stock


@both_backends
@given(
    rows=st.integers(60, 700),
    columns=st.integers(1, 40),
    clusters=st.integers(1, 7),
    weighted=st.booleans(),
    scale=st.sampled_from([1e-30, 1, 1e30]),
    seed=st.integers(0, 999),
)
def test_the_same_seed_gives_stocks_clustering(backend, rows, columns, clusters, weighted, scale, seed):
    X, sample_weight = scale * blobs(rows, columns, seed=seed)[0], weights(rows, seed) if weighted else None
    assert_same_model(*fit_both(backend, X, sample_weight, n_clusters=clusters, random_state=seed))


@both_backends
@pytest.mark.parametrize(
    "parameters",
    [
        {"n_init": 4},
        {"init": "random"},
        {"init": lambda X, count, random_state: X[random_state.choice(len(X), count, replace=False)]},
        {"algorithm": "elkan"},
        {"max_iter": 2},
        {"tol": 0},
        {"tol": 0.05},
        {"copy_x": False},
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_parameters(backend, parameters):
    assert_same_model(*fit_both(backend, blobs(900, spread=1)[0], n_clusters=6, random_state=1, **parameters))


@both_backends
def test_a_generator_ends_in_stocks_state(backend):
    X, ours, stock = blobs()[0], np.random.RandomState(3), np.random.RandomState(3)
    KMeans(5, n_init=2, random_state=stock).fit(X)
    with on(backend):
        KMeans(5, n_init=2, random_state=ours).fit(X)
    assert ours.uniform() == stock.uniform()


@both_backends
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("max_iter", [1, 300])
def test_given_centres_that_leave_clusters_empty(backend, weighted, max_iter):
    X = blobs()[0]
    centres = np.vstack([X[:2], X[:3] + 1000])
    kept = centres.copy()
    sample_weight = weights(len(X)) if weighted else None
    assert_same_model(*fit_both(backend, X, sample_weight, n_clusters=5, init=centres, max_iter=max_iter))
    np.testing.assert_array_equal(centres, kept)


@both_backends
def test_too_few_distinct_rows_warn_from_scikit_learn(backend):
    X = np.repeat(np.eye(4), 64, axis=0)
    expected = outcome(lambda: KMeans(6, random_state=0).fit(X))
    with on(backend):
        assert outcome(lambda: KMeans(6, random_state=0).fit(X)) == expected
        with pytest.warns(ConvergenceWarning) as caught:
            KMeans(6, random_state=0).fit(X)
    assert caught[0].filename.endswith(os.path.join("sklearn", "base.py"))


@both_backends
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1.7e9)])
def test_far_from_zero(backend, dtype, offset):
    X, truth = blobs(2000, spread=12)
    X = (X + offset).astype(dtype)
    ours, stock = fit_both(backend, X, n_clusters=3, random_state=0)
    assert adjusted_rand_score(ours.labels_, stock.labels_) == adjusted_rand_score(ours.labels_, truth) == 1
    assert ours.inertia_ == pytest.approx(stock.inertia_, rel=1e-4)
    exact = np.linalg.norm(X[:, None].astype(float) - ours.cluster_centers_, axis=2)
    with on(backend):
        np.testing.assert_array_equal(ours.predict(X), exact.argmin(axis=1))
        np.testing.assert_allclose(ours.transform(X), exact, rtol=1e-5)


@both_backends
def test_the_combined_methods_make_one_record_each(backend):
    X, model = blobs()[0], KMeans(4, random_state=0)
    expected = model.fit_transform(X), model.fit_predict(X), model.score(X, sample_weight=weights(len(X)))
    with on(backend) as report:
        found = model.fit_transform(X), model.fit_predict(X), model.score(X, sample_weight=weights(len(X)))
    assert_same(found, expected)
    assert len(report.calls) == 3


@both_backends
def test_edited_centres_take_effect(backend):
    X = blobs()[0]
    model = KMeans(3, random_state=0).fit(X)
    with on(backend):
        before = model.predict(X)
        model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
        np.testing.assert_array_equal(model.predict(X), 2 - before)


def test_what_runs_as_stock():
    X = blobs()[0]
    with declined("Elkan"):
        KMeans(3, algorithm="elkan").fit(csr_array(X))
    with declined("too close together"):
        outcome(lambda: KMeans(3).fit(X * 1e-200))


@pytest.mark.parametrize("relative", [MiniBatchKMeans, BisectingKMeans])
def test_relatives_are_left_alone(relative):
    X = blobs()[0]
    expected = relative(3, random_state=0).fit(X).predict(X)
    with eagerly() as report:
        np.testing.assert_array_equal(relative(3, random_state=0).fit(X).predict(X), expected)
    assert "KMeans" not in {call.estimator for call in report.calls}


def test_a_fit_transform_that_turns_to_stock_fits_once():
    X = blobs()[0] * 1e-150
    expected = KMeans(7, random_state=np.random.RandomState(0)).fit_transform(X)
    with declined("too close together"):
        found = KMeans(7, random_state=np.random.RandomState(0)).fit_transform(X)
    assert_same(found, expected)


@both_backends
@pytest.mark.parametrize("sentinel", [1e17, -1e30, 1e100])
def test_a_row_far_from_every_centre_gets_the_nearest(backend, sentinel):
    X = blobs()[0]
    model = KMeans(5, random_state=0).fit(X)
    X[np.arange(len(X)), np.arange(len(X)) % X.shape[1]] = sentinel
    expected = model.predict(X)
    with on(backend):
        assert_same(model.predict(X), expected)

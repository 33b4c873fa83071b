"""Neighbours, pairwise functions, KMeans and the linear models on sparse input."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import ElasticNet, Lasso, Ridge, RidgeClassifier
from sklearn.metrics import pairwise
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    LocalOutlierFactor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
)

from tests.comparison import assert_same, assert_same_model, declined, eagerly, on, outcome
from tests.sparse import KINDS, STORAGES, kinds, sample, seeds
from tests.trees import classes_of

every_kind, every_storage = (
    pytest.mark.parametrize("kind", KINDS),
    pytest.mark.parametrize("storage", STORAGES),
)
both_metrics = pytest.mark.parametrize("metric", ["minkowski", "cosine"])


def both(action):
    """Ours and stock's."""
    expected = action()
    with on("native"):
        return action(), expected


def weights_for(X):
    return np.resize([0.5, 0, 2.3, 1], X.shape[0])


@both_metrics
@every_kind
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neighbours_are_stocks_ties_included(kind, metric, dtype):
    (X, signal), queries = sample(kind, 400), sample(kind, 140, seed=1)[0].astype(dtype)
    model = KNeighborsClassifier(metric=metric).fit(X.astype(dtype), classes_of(signal, 3))
    searches = model.kneighbors, model.predict, model.predict_proba, model.kneighbors_graph
    assert_same(*both(lambda: [model.kneighbors(), *(search(queries) for search in searches)]), 0)


@every_storage
def test_neighbours_in_any_storage(storage):
    (X, signal), store = sample("signed"), STORAGES[storage]
    model = KNeighborsRegressor(3, weights="distance").fit(store(X), signal)
    assert_same(*both(lambda: model.predict(store(X[:40] * 2))))


@both_metrics
def test_radii_outliers_and_many_neighbours(metric):
    X, signal = sample("mixed")
    model = RadiusNeighborsClassifier(1.2, metric=metric).fit(X, signal > 5)
    many = NearestNeighbors(n_neighbors=100, metric=metric).fit(X)
    assert_same(*both(lambda: [model.radius_neighbors(), model.predict(X), many.kneighbors(X)]), 0)
    assert_same(*both(lambda: LocalOutlierFactor(5, metric=metric).fit(X).negative_outlier_factor_), 0)


def test_other_searches_run_as_stock():
    X = sample("mixed")[0]
    with declined("Euclidean and cosine"):
        NearestNeighbors(p=1).fit(X).kneighbors(X)
    with declined("the other is not"):
        NearestNeighbors(algorithm="brute").fit(X.toarray()).kneighbors(X)
    with declined("sparse result"):
        assert sparse.issparse(pairwise.cosine_similarity(X, dense_output=False))


_FUNCTIONS = ("euclidean_distances", "manhattan_distances", "cosine_distances", "cosine_similarity")
_KERNELS = ("linear_kernel", "polynomial_kernel", "sigmoid_kernel", "rbf_kernel", "laplacian_kernel")


@pytest.mark.parametrize("name", _FUNCTIONS + _KERNELS)
def test_pairwise_functions(name):
    for storage, store in STORAGES.items():
        for kind in "mixed", "tfidf":
            X, function = sample(kind, 50)[0], getattr(pairwise, name)
            if storage == "long_indices" and name in ("manhattan_distances", "laplacian_kernel"):
                expected = outcome(partial(function, store(X)))
                with eagerly():
                    assert outcome(partial(function, store(X))) == expected
                continue
            ours, stock = both(
                lambda X=X, f=function, store=store: [f(store(X)), f(store(X[:7] * 3), store(X))]
            )
            assert_same(ours, stock, 1e-5 if storage == "float32" else 1e-12, storage)


def test_equal_rows_are_at_no_manhattan_distance_beside_a_timestamp():
    X = sparse.hstack([sample("signed")[0], 1.7e9 + np.arange(150.0)[:, None] / 7], format="csr")
    ours, stock = both(lambda: pairwise.manhattan_distances(X, X.copy()))
    np.testing.assert_allclose(ours, stock, rtol=1e-12, atol=0)


@given(
    kinds,
    seeds,
    st.sampled_from([1, 3, 9, 40]),
    st.sampled_from(["csr", "csc", "float32", "duplicates"]),
    st.booleans(),
)
def test_kmeans_takes_stocks_steps(kind, seed, clusters, storage, weighted):
    X, store = sample(kind, 200, seed)[0], STORAGES[storage]
    model, weights = KMeans(clusters, random_state=seed), weights_for(X) if weighted else None

    def action():
        fitted = clone(model).fit(store(X), sample_weight=weights)
        return fitted, fitted.predict(store(X * 2)), fitted.score(store(X))

    assert_same(*both(action), 1e-6 if storage == "float32" else 1e-13)


def test_kmeans_with_an_empty_cluster_restarts_and_distances():
    X = sample("mixed", 600)[0]
    start = np.vstack([X[:3].toarray(), np.full(X.shape[1], 99.0)])
    assert_same(*both(lambda: KMeans(4, init=start).fit(X)), 1e-13)
    assert_same(*both(lambda: KMeans(4, init="random", n_init=3, random_state=0).fit_transform(X)), 1e-13)


@every_kind
@pytest.mark.parametrize("rows", [150, 2_000])
@pytest.mark.parametrize(("fit_intercept", "weighted"), [(True, False), (True, True), (False, False)])
def test_ridge(kind, rows, fit_intercept, weighted):
    X, signal = sample(kind, rows)
    weights, settings = weights_for(X) if weighted else None, {"fit_intercept": fit_intercept, "tol": 1e-11}
    for model, y in (
        (Ridge(**settings), signal),
        (Ridge(np.array([1, 30, 5]), **settings), np.c_[signal, signal**2, np.full(rows, 2.0)]),
        (RidgeClassifier(**settings), classes_of(signal, 10)),
    ):
        assert_same_model(*both(lambda model=model, y=y: clone(model).fit(X, y, weights)), 1e-7)


@pytest.mark.parametrize(("kind", "rows"), [("mixed", 150), ("tfidf", 2_000)])
def test_ridge_stops_where_stock_does(kind, rows):
    X, y = sample(kind, rows)
    assert_same_model(*both(lambda: Ridge(max_iter=3).fit(X, y)), 1e-9)
    # Later steps magnify rounding, so that stock's own answer moves as much when the rows are shuffled.
    ours, stock = both(lambda: Ridge(tol=0.05).fit(X, y).coef_)
    assert np.abs(ours - stock).max() < np.abs(stock - Ridge(tol=1e-12).fit(X, y).coef_).max() / 100


@every_kind
@pytest.mark.parametrize("weighted", [False, True])
def test_the_elastic_net_takes_stocks_sweeps(kind, weighted):
    X, signal = sample(kind, 300)
    for model, y in (
        (Lasso(0.01), signal),
        (Lasso(0.02, selection="random", random_state=0, positive=True), signal),
        (ElasticNet(0.02, fit_intercept=False), np.c_[signal, -signal]),
    ):
        ours, stock = both(
            lambda model=model, y=y: clone(model).fit(X, y, weights_for(X) if weighted else None)
        )
        assert_same_model(ours, stock, 1e-8, but=("dual_gap_",))
        np.testing.assert_allclose(ours.dual_gap_, stock.dual_gap_, atol=1e-9)


@every_storage
@pytest.mark.parametrize("kind", ["mixed", "signed"])
@pytest.mark.parametrize("model", [Ridge(tol=1e-6), ElasticNet(0.02, tol=1e-6)], ids=["ridge", "elastic net"])
def test_linear_models_in_any_storage(model, kind, storage):
    (X, y), store = sample(kind), STORAGES[storage]
    if storage == "long_indices" and not isinstance(model, Ridge):
        expected = outcome(lambda: model.fit(store(X), y))
        with eagerly():
            assert outcome(lambda: model.fit(store(X), y)) == expected
        return
    with on("native"):
        ours = clone(model).fit(store(X), y)
    # Stock may diverge on duplicates, and in float32 on the way to this tolerance.
    stock = clone(model).fit(X if storage in ("duplicates", "float32") else store(X), y)
    if storage == "float32":
        stock.coef_, stock.intercept_ = stock.coef_.astype(np.float32), np.float32(stock.intercept_)
    assert_same_model(ours, stock, 1e-3, but=("n_iter_", "dual_gap_"))


@pytest.mark.parametrize("kind", ["mixed", "tfidf"])
def test_a_year_and_a_constant_lose_no_digits(kind):
    X, y = sample(kind, 300)
    offsets = np.c_[np.arange(300) % 4, np.zeros(300)]
    near, far = (sparse.hstack([X, offsets + shift], format="csr") for shift in ([1, 1], [2e6, 1e7 / 3]))
    for model in Ridge(tol=1e-10), Lasso(0.01, tol=1e-9):
        with on("native"):
            ours = clone(model).fit(far, y + offsets[:, 0])
        assert_same(ours.coef_, model.fit(near, y + offsets[:, 0]).coef_, 1e-5)


def test_a_descent_that_stops_early_warns_and_goes_on_from_there():
    X, y = sample("tfidf")

    def action():
        model = Lasso(1e-4, max_iter=3, warm_start=True, random_state=np.random.RandomState(0))
        warned = outcome(lambda: model.fit(X, y))[1]
        outcome(lambda: model.fit(X, y))
        return (
            model.coef_,
            model.random_state.rand(),
            [(kind, text.partition(". ")[0], file) for kind, text, file in warned],
        )

    assert_same(*both(action))


@pytest.mark.parametrize("kind", ["mixed", "tfidf"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite_get_stocks_error(kind, value):
    X, y = sample(kind)
    neighbours, bad = KNeighborsRegressor().fit(X, y), X.copy()
    bad.data[-1] = value
    fits = (lambda X, model=model: model.fit(X, y) for model in (Ridge(), Lasso(0.1), KMeans(2)))
    for action in *fits, neighbours.predict, pairwise.euclidean_distances, pairwise.cosine_similarity:
        expected = outcome(lambda action=action: action(bad))
        with eagerly():
            assert expected[0] and outcome(lambda action=action: action(bad)) == expected

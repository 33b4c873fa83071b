import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN, HDBSCAN, OPTICS
from sklearn.neighbors import KNeighborsRegressor, LocalOutlierFactor, NearestNeighbors

from tests.comparison import assert_as_stock, assert_same
from tests.tables import assert_exactly_stock, seeds

PLACES = {
    "globe": lambda random, rows: random.uniform((-90, -180), (90, 180), (rows, 2)),
    "city": lambda random, rows: random.normal((40.7, -74), 0.3, (rows, 2)),
    "rounded": lambda random, rows: random.normal((40.7, -74), 0.5, (rows, 2)).round(1),
    "stations": lambda random, rows: random.normal((51, 0), 0.3, (30, 2))[random.integers(0, 30, rows)],
    "date_line": lambda random, rows: random.normal((179, 0), 1, (rows, 2)) % 360 - (90, 180),
    "degrees": lambda random, rows: np.degrees(random.normal((40.7, -74), 0.01, (rows, 2))),
}
kinds, radii = st.sampled_from(list(PLACES)), st.sampled_from([np.radians(0.1), 0.004, 0.3])


def places(kind, seed, rows=300):
    X = np.radians(PLACES[kind](np.random.default_rng(seed), rows))
    return X.astype(np.float32) if seed % 4 == 3 else X


@given(kind=kinds, k=st.sampled_from([1, 6, 40]), radius=radii, seed=seeds)
def test_neighbours_are_stocks_to_the_last_bit(kind, k, radius, seed):
    model = NearestNeighbors(n_neighbors=k, radius=radius, metric="haversine").fit(places(kind, seed))
    for X in None, places(kind, seed + 1, 40):
        assert_as_stock(
            lambda X=X: (
                model.kneighbors(X),
                model.radius_neighbors(X, sort_results=bool(seed % 2)),
                model.radius_neighbors(X, return_distance=False),
            ),
            0,
        )


@given(kind=kinds, seed=seeds)
def test_the_estimators_on_top(kind, seed):
    X = places(kind, seed)
    model = KNeighborsRegressor(metric="haversine", weights="distance").fit(X, X[:, 0])
    assert_as_stock(lambda: (model.predict(X[:50]), LocalOutlierFactor(metric="haversine").fit_predict(X)))


@given(kind=kinds, radius=radii, needed=st.sampled_from([1, 5]), seed=seeds)
def test_dbscan(kind, radius, needed, seed):
    X, weights = places(kind, seed), np.arange(300) % 3 if seed % 2 else None

    def action():
        return DBSCAN(radius, min_samples=needed, metric="haversine").fit(X, sample_weight=weights)

    if kind == "rounded" and radius < 0.002:
        assert_exactly_stock(action, assert_same)
    else:
        assert_as_stock(action)


@given(kind=kinds, needed=st.sampled_from([1, 5]), alpha=st.sampled_from([1.0, 0.8]), seed=seeds)
def test_hdbscan(kind, needed, alpha, seed):
    X = places(kind, seed)
    model = lambda: HDBSCAN(min_samples=needed, alpha=alpha, metric="haversine", copy=True)  # noqa: E731
    assert_as_stock(lambda: model().fit(X), 0, "HDBSCAN")


def test_optics():
    assert_as_stock(lambda: OPTICS(metric="haversine").fit(places("rounded", 0, 80)), 0, "OPTICS")


@pytest.mark.parametrize("model", [DBSCAN(metric="haversine"), HDBSCAN(metric="haversine", copy=True)])
def test_three_columns_get_stocks_error(model):
    assert not assert_exactly_stock(lambda: model.fit(np.ones((30, 3))))

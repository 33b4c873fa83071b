"""Predictions with trees, and searches in a kd-tree, on arrays that live on the GPU."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor, NearestNeighbors

from sklearnex_uxl.backends.cuda import trees
from tests.comparison import assert_same, eagerly, outcome
from tests.cuda.running import KINDS, SCALE, both_dtypes, on_gpu, table

MODELS = [
    ensemble.RandomForestClassifier(7, random_state=0),
    ensemble.ExtraTreesRegressor(7, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=5),
    ensemble.GradientBoostingRegressor(n_estimators=5),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    ensemble.HistGradientBoostingRegressor(max_iter=5),
    tree.DecisionTreeClassifier(),
    tree.DecisionTreeRegressor(),
]


def _in_place():
    return on_gpu(target_offload="auto", allow_fallback_to_host=False)


@both_dtypes
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_trees_predict_where_the_rows_live(gpu, monkeypatch, model, dtype):
    monkeypatch.setattr(trees, "_BATCH_BYTES", 2_000)
    X, y = table("counts" if dtype == np.float32 else "blobs", 600 * SCALE, 5, dtype)
    if not type(model).__name__.startswith("Gradient"):
        X[::7, 1] = np.nan
    model = clone(model).fit(X[::2], y[::2] if is_classifier(model) else X[::2, 0] + y[::2])
    there = gpu.array(np.ascontiguousarray(X.T)).T
    for method in ("predict", "predict_proba", "decision_function", "apply"):
        if hasattr(model, method) and (method != "apply" or "Boost" not in type(model).__name__):
            with _in_place():
                found = getattr(model, method)(there)
            assert_same(gpu.numpy(found), getattr(model, method)(X), 1e-15, method)


def test_categories_are_walked(gpu):
    X, y = table("counts", 600, 4)
    model = ensemble.HistGradientBoostingClassifier(max_iter=5, categorical_features=[1, 2]).fit(
        X[:400], y[:400]
    )
    X[::5, 1], X[::7, 2] = np.nan, 99
    with on_gpu():
        found = model.predict_proba(X)
    assert_same(found, model.predict_proba(X), 0)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_values_that_stock_refuses_are_refused(gpu, value):
    X, y = table("blobs", 300, 4)
    model, X[200, 2] = ensemble.GradientBoostingRegressor(n_estimators=3).fit(X, y), value
    expected = outcome(lambda: model.predict(X))
    with eagerly():
        assert expected[0] and outcome(lambda: model.predict(gpu.array(X)))[0] == expected[0]


@pytest.mark.parametrize("field", ["children_left", "feature"])
def test_a_damaged_tree_is_not_followed_out_of_its_nodes(gpu, field):
    X, y = table("blobs", 300, 4)
    model = ensemble.RandomForestRegressor(2, random_state=0).fit(X, y)
    getattr(model.estimators_[1].tree_, field)[0] = 10**9
    with eagerly(), pytest.raises(ValueError, match="damaged"):
        model.predict(gpu.array(X))


@settings(max_examples=20)
@given(
    kind=st.sampled_from(KINDS),
    columns=st.integers(1, 8),
    k=st.sampled_from([1, 2, 5, 40]),
    p=st.sampled_from([2, 2, 1, np.inf]),
    leaf_size=st.sampled_from([3, 30]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_a_kd_tree_gives_stocks_neighbours_among_ties_too(gpu, kind, columns, k, p, leaf_size, dtype):
    X = table(kind, 400 * SCALE, columns, dtype, seed=k)[0]
    model = NearestNeighbors(n_neighbors=k, p=p, leaf_size=leaf_size, algorithm="kd_tree").fit(X[20:])
    with _in_place():
        found = model.kneighbors(gpu.array(X[:30]))
    assert_same(tuple(map(gpu.numpy, found)), model.kneighbors(X[:30]), 0)


@pytest.mark.parametrize("model", [KNeighborsClassifier(), KNeighborsRegressor(weights="distance")], ids=repr)
def test_predictions_from_neighbours(gpu, model):
    X, y = table("counts", 400 * SCALE, 4)
    with eagerly():
        model = clone(model).fit(gpu.array(X[50:]), gpu.array(y[50:]))
    with _in_place():
        found = model.predict(gpu.array(X[:50]))
    assert_same(gpu.numpy(found), clone(model).fit(X[50:], y[50:]).predict(X[:50]))


def test_host_rows_are_searched_too(gpu):
    X = table("blobs", 200 * SCALE, 3)[0]
    with on_gpu():
        found = LocalOutlierFactor().fit(X).negative_outlier_factor_
    assert_same(found, LocalOutlierFactor().fit(X).negative_outlier_factor_)

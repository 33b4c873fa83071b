"""Predictions of models that stock trained, which must equal stock's to the last bit."""

import copy
import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from tests.comparison import assert_same, declined, eagerly, on, outcome
from tests.trees import classes_of, members, mixed_columns

TARGETS = {
    "values": lambda signal: signal,
    "two values": lambda signal: np.column_stack([signal, signal**2]),
    "two classes": lambda signal: signal > 0,
    "classes": lambda signal: np.array(list("abcde"))[classes_of(signal, 5)],
    "two outputs": lambda signal: np.column_stack([classes_of(signal, 2), classes_of(signal**2, 4) + 7]),
}
SHARES, VALUES = ("predict", "predict_proba", "apply"), ("predict", "apply")
SCORES = ("predict", "predict_proba", "decision_function")
# Trees are walked in place, repacked or swept, by their size and the number of rows.
MODELS = {
    "tree": (DecisionTreeClassifier(), "classes", SHARES),
    "tree of two outputs": (DecisionTreeClassifier(max_depth=4), "two outputs", SHARES),
    "one leaf": (DecisionTreeRegressor(min_samples_split=10**6), "two values", VALUES),
    "forest": (RandomForestClassifier(5), "two classes", SHARES),
    "forest of two outputs": (RandomForestClassifier(3), "two outputs", SHARES),
    "forest of full tiles": (RandomForestRegressor(3, max_leaf_nodes=32), "values", VALUES),
    "forest past a tile": (RandomForestRegressor(3, max_leaf_nodes=33), "two values", VALUES),
    "extra trees": (ExtraTreesRegressor(4), "values", VALUES),
    "boosting": (GradientBoostingRegressor(n_estimators=6, loss="quantile"), "values", ("predict",)),
    "boosting from a model": (
        GradientBoostingRegressor(n_estimators=3, max_depth=7, init=DecisionTreeRegressor(max_depth=2)),
        "values",
        ("predict",),
    ),
    "boosting of classes": (GradientBoostingClassifier(n_estimators=3), "classes", SCORES),
    "histogram": (HistGradientBoostingRegressor(max_iter=4, max_leaf_nodes=64), "values", ("predict",)),
    "deep histogram": (
        HistGradientBoostingClassifier(max_iter=2, max_leaf_nodes=90, min_samples_leaf=2),
        "classes",
        SCORES,
    ),
    "isolation": (IsolationForest(n_estimators=5), "values", ("score_samples", "predict")),
    "isolation of subsets": (IsolationForest(n_estimators=5, max_features=3), "values", ("score_samples",)),
    "isolation of one row": (IsolationForest(n_estimators=2, max_samples=1), "values", ("score_samples",)),
}


def accepts_nan(model):
    return not isinstance(model, GradientBoostingClassifier | GradientBoostingRegressor)


@functools.cache
def _fitted(name):
    model, target, _ = MODELS[name]
    holed = accepts_nan(model) and not isinstance(model, IsolationForest)
    X, signal = mixed_columns(1500, missing=0.05 * holed)
    return copy.deepcopy(model).set_params(random_state=0).fit(X, TARGETS[target](signal))


def fitted(name):
    return copy.deepcopy(_fitted(name))


def assert_predicts_as_stock(model, X, *methods):
    expected = [getattr(model, method)(X) for method in methods]
    with on("native", only=type(model).__name__):
        assert_same([getattr(model, method)(X) for method in methods], expected, 0)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("rows", [1, 23, 130, 3001])
def test_every_model_at_every_size(name, rows):
    model = _fitted(name)
    X, _ = mixed_columns(rows, seed=8, missing=0.1 * accepts_nan(model))
    assert_predicts_as_stock(model, X, *MODELS[name][2])


@given(
    st.sampled_from(sorted(MODELS)),
    st.integers(1, 700),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X, 2, 0)[::-2]]),
)
def test_any_dtype_and_layout(name, rows, dtype, layout):
    X, _ = mixed_columns(rows, seed=8 * rows)
    assert_predicts_as_stock(_fitted(name), layout(X.astype(dtype)), *MODELS[name][2])


@pytest.mark.parametrize("name", ["extra trees", "forest of full tiles"])
def test_values_beside_a_threshold(name):
    model = _fitted(name)
    thresholds = np.concatenate([tree.tree_.threshold[:40] for tree in model])
    near = thresholds[np.isfinite(thresholds)].astype(np.float32)
    values = np.concatenate([near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)])
    assert_predicts_as_stock(model, np.repeat(values[:, None], 8, axis=1), "apply")


def test_many_nodes_and_rows_on_any_number_of_threads():
    X, _ = mixed_columns(40_000)
    model = fitted("extra trees")
    model.estimators_ *= 60
    expected = model.predict(X[:700])
    for threads in (1, 2):
        with threadpool_limits(threads, "openmp"), on("native"):
            assert_same(model.predict(X[:700]), expected, 0)
    assert_predicts_as_stock(_fitted("extra trees"), X, "predict")


@pytest.mark.parametrize("rows", [3, 900])
def test_categories_infinity_and_missing_values_in_histogram_boosting(rows):
    X, signal = mixed_columns(2000, 3, missing=0.05)
    frame = pd.DataFrame(X).add_prefix("c")
    frame["kind"] = pd.Categorical(np.where(X[:, 0] > 1.5, np.nan, classes_of(signal, 90) * 37 % 90))
    model = HistGradientBoostingRegressor(max_iter=5).fit(frame[frame.kind != 4], signal[frame.kind != 4])
    assert model._predictors[0][0].nodes["is_categorical"].any()
    frame.loc[:1, "c0"] = [np.inf, -np.inf]
    assert_predicts_as_stock(model, frame[:rows], "predict")


@pytest.mark.parametrize("rows", [2, 500])
def test_edits_take_effect(rows):
    model, (X, _) = fitted("extra trees"), mixed_columns(rows, seed=8)
    assert_predicts_as_stock(model, X, "predict")
    del model.estimators_[1]
    first, second, third = (tree.tree_ for tree in model)
    first.value[:] *= 2
    first.threshold[:3] = [np.nan, 0.5, -np.inf]
    second.children_left[1] = second.children_right[1] = -1
    third.children_right[-3] = third.children_left.argmin()  # a child that comes before its parent
    assert_predicts_as_stock(model, X, "predict", "apply")


def test_members_of_another_kind_are_left_to_stock():
    class Doubled(DecisionTreeRegressor):
        def predict(self, X, check_input=True):
            return 2 * super().predict(X, check_input)

    model, (X, y) = fitted("extra trees"), mixed_columns(40)
    model.estimators_[2] = Doubled().fit(X, y)
    expected = model.predict(X)
    with declined("estimators_"):
        assert_same(model.predict(X), expected, 0)


@pytest.mark.parametrize("order", ["C", "F"])
def test_wide_rows_that_need_no_inspection_are_read_in_place(order):
    X, y = mixed_columns(700, 40, missing=0.05)
    X = np.asarray(X, order=order)
    assert_predicts_as_stock(HistGradientBoostingRegressor(max_iter=2).fit(X, y), X, "predict")
    tree, X = DecisionTreeRegressor(max_features=2).fit(X, y), X.astype(np.float32)
    expected = tree.predict(X)
    with on("native"):
        assert_same(tree.predict(X, check_input=False), expected, 0)


@pytest.mark.parametrize("name", ["tree", "forest", "boosting", "isolation of subsets", "histogram"])
@pytest.mark.parametrize("rows", [1, 600])
@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("children", 10**6, "a child is out of range"),
        ("children", 0, "a cycle"),
        ("feature", 8, "a feature is out of range"),
        ("feature", -(2**40), "a feature is out of range"),
    ],
)
def test_a_damaged_tree_is_an_error(name, rows, field, value, message):
    model = fitted(name)
    if name == "histogram":
        nodes, children, feature = model._predictors[-1][0].nodes, ("left", "right"), ("feature_idx",)
    else:
        nodes = members(model)[-1].tree_.__getstate__()["nodes"]
        children, feature = ("left_child", "right_child"), ("feature",)
    for each in children if field == "children" else feature:
        nodes[each][0] = value
    with eagerly(), pytest.raises(ValueError, match=rf"tree \d+ is damaged: .*{message}"):
        model.predict(mixed_columns(rows)[0])


@pytest.mark.parametrize("count", [0, 10**7])
def test_a_false_node_count_is_an_error(count):
    model = fitted("forest")
    model[1].tree_.node_count = count
    with eagerly(), pytest.raises(ValueError, match="tree 1 is damaged"):
        model.predict(np.zeros((1, 8)))


@pytest.mark.parametrize("name", ["tree", "forest", "boosting", "isolation"])
@pytest.mark.parametrize("value", [1e300, np.nan])
def test_values_that_float32_cannot_hold_get_stocks_outcome(name, value):
    X, _ = mixed_columns(200)
    X[-1, -1] = value
    expected = outcome(lambda: _fitted(name).predict(X))
    with eagerly():
        assert outcome(lambda: _fitted(name).predict(X)) == expected


@pytest.mark.parametrize("columns", [12, 40, 700])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_tree_on_many_columns_that_lie_by_column(columns, dtype):
    X = np.random.default_rng(columns).normal(size=(9_001, columns)).astype(dtype, "F")
    X[::7, :3] = np.nan
    model = DecisionTreeRegressor(random_state=0, max_features=5).fit(X[:600], X[:600, -1])
    assert_predicts_as_stock(model, X, "predict", "apply")

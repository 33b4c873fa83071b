"""Trees, forests and boosting against stock's, node by node."""

import gc
import pickle
import threading
import weakref
from signal import SIGINT, raise_signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib.parallel import ThreadingBackend, parallel_config
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RandomTreesEmbedding,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text
from threadpoolctl import threadpool_limits

from sklearnex_uxl.backends.native import trees as native
from sklearnex_uxl.estimators.tree import growing
from sklearnex_uxl.stock import trees as stock
from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.comparison import assert_same, declined, eagerly, on, outcome
from tests.trees import (
    MISSING,
    assert_grows_as_stock,
    assert_same_trees,
    classes_of,
    members,
    mixed_columns,
    outputs_of,
    whole_weights,
)

FORESTS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]


@pytest.mark.parametrize("forest", FORESTS)
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"bootstrap": True, "max_samples": 0.4, "oob_score": True},
        {"bootstrap": False, "max_leaf_nodes": 30},
    ],
    ids=str,
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_a_seed_gives_stocks_forest(forest, parameters, weighted):
    X, signal = mixed_columns(1200, missing=MISSING[-1] / 10)
    model = forest(4, random_state=3, **parameters)
    assert_grows_as_stock(model, X, classes_of(signal, 5), sample_weight=whole_weights(len(X), weighted))
    y = classes_of(signal, 5) if hasattr(model, "predict_proba") else signal
    assert_grows_as_stock(model, X, y, sample_weight=samples.weights(len(X)) if weighted else None)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {"a": 2.5}])
@pytest.mark.parametrize("forest", [RandomForestClassifier, ExtraTreesClassifier])
def test_class_weights(forest, class_weight):
    X, signal = mixed_columns(3000)
    model = forest(3, class_weight=class_weight, random_state=0)
    assert_grows_as_stock(model, X, np.where(signal > np.quantile(signal, 0.7), "a", "b"))


@pytest.mark.parametrize("forest", [RandomForestClassifier, ExtraTreesRegressor])
def test_several_outputs(forest):
    X, signal = mixed_columns(500)
    assert_grows_as_stock(forest(3, random_state=0), X, outputs_of(classes_of(signal, 6), 3))


def test_a_warm_start_and_a_shared_generator_draw_as_stock_does():
    X, signal = mixed_columns(400)

    def fit_twice(seed):
        model = RandomForestClassifier(2, random_state=seed).fit(X, signal > 0)
        return model.set_params(n_estimators=5, warm_start=True).fit(X[:300], signal[:300] > 1)

    sources = np.random.RandomState(1), np.random.RandomState(1)
    with on("native"):
        ours = fit_twice(7), fit_twice(sources[0])
    assert_same_trees(ours[0], fit_twice(7))
    assert_same_trees(ours[1], fit_twice(sources[1]))
    assert sources[0].randint(2**30) == sources[1].randint(2**30)


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(),
        GradientBoostingRegressor(loss="huber", subsample=0.6, max_features=3),
        GradientBoostingRegressor(loss="absolute_error", max_depth=None, max_leaf_nodes=5, init="zero"),
        GradientBoostingRegressor(n_iter_no_change=1, tol=0.05, ccp_alpha=0.01),
        GradientBoostingClassifier(max_depth=8),
        GradientBoostingClassifier(max_depth=2, subsample=0.7),
    ],
    ids=str,
)
def test_boosting_grows_stocks_trees(model):
    X, signal = mixed_columns(4500)
    y = classes_of(signal, 2 if model.subsample < 1 else 3) if hasattr(model, "predict_proba") else signal
    model = clone(model).set_params(n_estimators=5, random_state=0)
    assert_grows_as_stock(model, X, y)


def test_a_refit_frees_the_old_trees_before_it_grows_new_ones(monkeypatch):
    X, y = mixed_columns(50)
    model = RandomForestRegressor(1).fit(X, y)
    old, alive, set_tree = weakref.ref(model[0]), [], growing.set_tree
    monkeypatch.setattr(growing, "set_tree", lambda *args: (alive.append(old() is not None), set_tree(*args)))
    gc.collect()
    with on("native"):
        model.fit(X, y)
    assert alive == [False]


def test_boosting_obeys_a_monitor():
    def monitor(stage, model, _):
        model.max_depth += 1
        return stage == 2

    model = GradientBoostingRegressor(max_depth=1, min_samples_leaf=20, random_state=0)
    ours = assert_grows_as_stock(model, *mixed_columns(900), monitor=monitor)
    assert [tree.get_depth() for tree in members(ours)] == [1, 2, 3]


@pytest.mark.parametrize(
    "model",
    [DecisionTreeRegressor(), RandomForestRegressor(3), GradientBoostingRegressor(n_estimators=3)],
    ids=str,
)
def test_the_thread_count_changes_nothing(model):
    X, y = mixed_columns(9000, 12)
    X = np.column_stack([X, -X[:, :2]])
    fits = []
    for threads in (1, 2):
        with threadpool_limits(threads, "openmp"), on("native"):
            fits.append(clone(model).set_params(random_state=0).fit(X, y))
    assert_same_trees(*fits)


@pytest.mark.parametrize(
    "model", [RandomForestRegressor(10**4), GradientBoostingRegressor(n_estimators=10**6)], ids=str
)
def test_ctrl_c_stops_a_fit_and_its_threads(model):
    X, y = mixed_columns(60_000)
    timer, threads = threading.Timer(0.5, raise_signal, [SIGINT]), threading.active_count()
    with eagerly(), pytest.raises(KeyboardInterrupt):
        timer.start()
        model.fit(X, y)
    timer.join()
    assert threading.active_count() == threads


def test_the_trees_serve_scikit_learns_tools_and_shap():
    import shap

    X, signal = mixed_columns(400)
    model = RandomForestRegressor(5, max_depth=6, random_state=0)
    y = np.round(10 * signal)
    ours, stock = assert_grows_as_stock(model, X, y), model.fit(X, y)
    assert export_text(pickle.loads(pickle.dumps(ours))[0]) == export_text(stock[0])
    assert_same(ours.feature_importances_, stock.feature_importances_, 0)
    assert_same(ours.estimators_samples_, stock.estimators_samples_)
    assert_same(ours.decision_path(X), stock.decision_path(X))
    explainer = shap.TreeExplainer(ours)
    parts = explainer.shap_values(X[:50], check_additivity=True)
    assert_same(parts.sum(axis=1) + explainer.expected_value, stock.predict(X[:50]))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (
            AdaBoostClassifier(DecisionTreeClassifier(max_depth=6), n_estimators=8, random_state=0),
            "decision_function",
        ),
        (AdaBoostRegressor(DecisionTreeRegressor(), n_estimators=3, random_state=0), "predict"),
        (BaggingRegressor(n_estimators=3, max_features=0.7, random_state=0), "predict"),
        (RandomTreesEmbedding(3, random_state=0), "transform"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_ensembles_that_are_made_of_trees(model, method):
    X, signal = mixed_columns(600)
    y, new = classes_of(signal, 3) if hasattr(model, "predict_proba") else signal, X[::-1] / 2 + X / 2
    with on("native"):
        ours = getattr(clone(model).fit(X, y), method)(new)
    assert_same(ours, getattr(clone(model).fit(X, y), method)(new), 0)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (RandomForestRegressor(2, criterion="poisson"), "criterion"),
        (DecisionTreeRegressor(criterion="absolute_error"), "criterion"),
        (ExtraTreesRegressor(2, monotonic_cst=[1, 0, 0]), "monotonic_cst"),
    ],
    ids=str,
)
def test_unsupported_parameters_are_declined(model, reason):
    X, signal = mixed_columns(50, 3)
    with declined(reason):
        model.fit(X, np.abs(signal))


def test_a_custom_joblib_backend_still_gets_the_trees():
    class Elsewhere(ThreadingBackend):
        pass

    with parallel_config(Elsewhere()), declined("joblib"):
        RandomForestRegressor(2, n_jobs=2).fit(*mixed_columns(50))


def test_unsupported_data_gets_stocks_tree():
    X, y = mixed_columns(80, 3)
    holed = np.where(X > 1, np.nan, X).astype(np.float32)
    for reason, data, options in [
        ("negative", (X, y), {"sample_weight": np.linspace(-0.1, 2, 80)}),
        ("too large", (X, y * 1e100), {}),
        ("NaN", (holed, y), {"check_input": False}),
    ]:
        model = DecisionTreeRegressor(max_depth=2, random_state=np.random.RandomState(0))
        with declined(reason):
            ours = clone(model).fit(*data, **options)
        assert_same_trees(ours, model.fit(*data, **options))


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (RandomForestClassifier(2), (-1, 1)),
        (RandomForestClassifier(2, oob_score=True), (-1,)),
        (RandomForestClassifier(2, class_weight="balanced", warm_start=True), (-1,)),
        (RandomForestClassifier(2, class_weight={7: 1.0}), (-1,)),
        (ExtraTreesClassifier(2, oob_score=True), (-1,)),
        (RandomForestRegressor(2, max_samples=1000), (-1,)),
        (DecisionTreeClassifier(), (-1, 1, 1)),
        (DecisionTreeClassifier(max_leaf_nodes=2**65), (-1,)),
    ],
    ids=str,
)
def test_warnings_and_errors_are_stocks(model, shape):
    X, signal = mixed_columns(60)
    y = classes_of(signal, 3).reshape(shape)
    expected = outcome(lambda: clone(model).fit(X, y))
    with eagerly():
        assert outcome(lambda: clone(model).fit(X, y)) == expected


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), DecisionTreeClassifier()], ids=str)
@pytest.mark.parametrize("y", [None, np.full(60, np.nan), np.full(60, np.inf), np.ones(0), np.array(1)])
def test_bad_targets_get_stocks_error(model, y):
    X, _ = mixed_columns(60)
    expected = outcome(lambda: clone(model).fit(X, y))
    with eagerly():
        assert outcome(lambda: clone(model).fit(X, y)) == expected


@pytest.mark.skipif(RELEASE < (1, 10), reason="categorical features came in 1.10")
@pytest.mark.parametrize("subject", [DecisionTreeRegressor, RandomForestRegressor, ExtraTreesRegressor])
def test_categorical_features_are_left_to_stock_and_their_absence_is_not(subject):
    X, y = samples.blobs()
    frame = pd.DataFrame(X).rename(columns=str)
    mixed = frame.assign(kind=pd.Categorical(y))
    model = subject(categorical_features="from_dtype", random_state=0)
    expected = clone(model).fit(mixed, y).predict(mixed), clone(model).fit(frame, y).predict(frame)
    with declined("categorical_features"):
        model.fit(mixed, y)
    with declined("categorical features"):
        assert_same(model.predict(mixed), expected[0], 0)
    with on("native"):
        assert_same(model.fit(frame, y).predict(frame), expected[1], 0)


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(ccp_alpha=1e-4),
        DecisionTreeRegressor(max_leaf_nodes=300),
        RandomForestClassifier(5, n_jobs=2),
        GradientBoostingClassifier(n_estimators=1, init="zero", loss="exponential"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_huge_tree_is_written_to_its_model_or_else_copied(monkeypatch, model, in_place):
    assert stock._can_be_filled()
    monkeypatch.setattr(stock, "_can_be_filled", lambda: in_place)
    monkeypatch.setattr(native, "_HUGE_TREE", 0)
    X, signal = mixed_columns(2_500)
    assert_grows_as_stock(clone(model).set_params(random_state=0), X, classes_of(signal, 2))


@given(
    levels=st.sampled_from([2, 9, 256, 900]),
    classes=st.sampled_from([3, 10, 60]),
    limit=st.sampled_from([{}, {"min_samples_leaf": 7}, {"min_weight_fraction_leaf": 0.013}]),
    weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_many_classes_on_columns_of_few_values(levels, classes, limit, weighted, seed):
    """As pixels are: mostly zeros, and wide enough for the next column to be fetched. Cuts often tie."""
    random, rows = np.random.default_rng(seed), 700
    X = random.integers(levels, size=(rows, 70)) * (random.random((rows, 70)) < 0.6)
    y = classes_of(X[:, :3].sum(axis=1) + random.normal(size=rows) * levels / 4, classes)
    model = RandomForestClassifier(2, max_features=0.4, random_state=seed, **limit)
    assert_grows_as_stock(model, X, y, sample_weight=whole_weights(rows, weighted))

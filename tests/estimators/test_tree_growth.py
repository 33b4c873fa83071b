"""Trees, forests and boosting against stock's, node by node."""

import gc
import pickle
import threading
import weakref
from signal import SIGINT, raise_signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib.parallel import ThreadingBackend, parallel_config
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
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

from sklearnex_uxl._backends.native import trees as native
from sklearnex_uxl._estimators.trees import growing
from sklearnex_uxl._stock import trees as stock
from sklearnex_uxl._stock.version import RELEASE
from tests import samples
from tests.comparison import assert_same, declined, eagerly, on, outcome
from tests.trees import assert_grows_as_stock, assert_same_trees, classes_of, members, mixed_columns

MISSING = [0.0, 0.0, 0.02, 0.6] if RELEASE >= (1, 9) else [0.0]
REGRESSION_CRITERIA = ["squared_error"] if RELEASE >= (1, 9) else ["squared_error", "friedman_mse"]
LIMITS = st.fixed_dictionaries(
    {"random_state": st.integers(0, 2**31), "max_features": st.sampled_from([None, "sqrt", "log2", 1, 0.6])},
    optional={
        "max_depth": st.integers(1, 12),
        "min_samples_leaf": st.sampled_from([2, 3, 7, 40, 0.1]),
        "min_samples_split": st.sampled_from([3, 20, 0.05]),
        "min_weight_fraction_leaf": st.sampled_from([0.002, 0.05]),
        "max_leaf_nodes": st.sampled_from([2, 9, 300]),
        "min_impurity_decrease": st.sampled_from([1e-4, 3e-3]),
        "ccp_alpha": st.just(1e-3),
    },
)
DATA = st.builds(
    mixed_columns,
    st.sampled_from([1, 2, 17, 150, 700, 2500, 6000]),
    st.integers(1, 12),
    st.integers(0, 1000),
    st.sampled_from(MISSING),
)
many = settings(max_examples=4 * settings().max_examples)


def whole_weights(rows, weighted):
    return np.random.default_rng(rows).integers(0, 4, rows) + (np.arange(rows) == 0) if weighted else None


def outputs_of(y, outputs):
    return y if outputs == 1 else np.column_stack([y, np.roll(y, 1) // 2, y // 3][:outputs])


@many
@given(
    DATA,
    LIMITS,
    st.sampled_from(["gini", "gini", "entropy", "log_loss"]),
    st.sampled_from(["best", "best", "random"]),
    st.sampled_from([2, 2, 1, 3, 11]),
    st.sampled_from([1, 1, 1, 3]),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_classifier_is_stocks_to_the_last_bit(
    data, limits, criterion, splitter, classes, outputs, weighted
):
    X, signal = data
    model = DecisionTreeClassifier(criterion=criterion, splitter=splitter, **limits)
    y = outputs_of(classes_of(signal, classes), outputs)
    assert_grows_as_stock(model, X, y, sample_weight=whole_weights(len(X), weighted))


@many
@given(
    DATA,
    LIMITS,
    st.sampled_from(REGRESSION_CRITERIA),
    st.sampled_from(["best", "best", "random"]),
    st.sampled_from([(1, 0), (40, 0), (40, 10_000)]),
    st.sampled_from([1, 1, 1, 2]),
    st.booleans(),
)
def test_a_regressor_on_whole_numbers_is_stocks_to_the_last_bit(
    data, limits, criterion, splitter, units, outputs, weighted
):
    X, signal = data
    model = DecisionTreeRegressor(criterion=criterion, splitter=splitter, **limits)
    y = outputs_of(np.round(signal * units[0]) + units[1], outputs)
    assert_grows_as_stock(model, X, y, sample_weight=whole_weights(len(X), weighted))


@given(st.integers(0, 1000), st.sampled_from([1e-4, 1, 1e6]), st.sampled_from([0, 100]), st.booleans())
def test_real_targets_and_weights_give_stocks_partition_of_the_rows(seed, scale, offset, weighted):
    """Columns that make the same split tie, and rounding names one of them."""
    X, signal = mixed_columns(1500, seed=seed)
    y, weights = (signal + offset) * scale, samples.weights(len(X), seed) if weighted else None
    model = DecisionTreeRegressor(max_depth=6, random_state=seed)
    with on("native"):
        ours = clone(model).fit(X, y, sample_weight=weights)
    stock = model.fit(X, y, sample_weight=weights)
    assert_same(ours.predict(X), stock.predict(X), 1e-11)
    assert ours.tree_.node_count == stock.tree_.node_count


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_real_weights_in_a_classifier(classes, criterion):
    X, signal = mixed_columns(3000)
    model = DecisionTreeClassifier(criterion=criterion, max_depth=3, class_weight={0: 0.3}, random_state=0)
    weights = samples.weights(len(X), zeros=True)
    assert_grows_as_stock(model, X, classes_of(signal, classes), 1e-12, sample_weight=weights)


@pytest.mark.parametrize("free_bytes", [-(2**30), 2**19, 2**30], ids=["in place", "some copied", "ranked"])
def test_more_values_than_16_bits_hold_with_any_memory_to_spare(free_bytes, monkeypatch):
    monkeypatch.setattr(growing, "_FREE_BYTES", free_bytes)
    X, signal = mixed_columns(70_000, 3)
    model = RandomForestClassifier(2, max_depth=4, max_features=None, random_state=0)
    assert_grows_as_stock(model, X, signal > 0)


def test_values_at_the_ends_of_float32():
    X, signal = mixed_columns(900, 3, missing=MISSING[-1] / 10)
    X[:, 0] = np.clip(X[:, 0] * 2e38, -np.finfo(np.float32).max, np.finfo(np.float32).max)
    X[:, 1] *= 1e-44
    for splitter in ("best", "random"):
        with np.errstate(all="ignore"):
            assert_grows_as_stock(DecisionTreeClassifier(splitter=splitter, random_state=0), X, signal > 0)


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


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {"a": 2.5}])
def test_class_weights(class_weight):
    X, signal = mixed_columns(3000)
    model = RandomForestClassifier(3, max_depth=3, class_weight=class_weight, random_state=0)
    assert_grows_as_stock(model, X, np.where(signal > np.quantile(signal, 0.7), "a", "b"), 1e-12)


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
        GradientBoostingClassifier(max_depth=2),
        GradientBoostingClassifier(max_depth=2, subsample=0.7),
    ],
    ids=str,
)
def test_boosting_grows_stocks_trees(model):
    X, signal = mixed_columns(4500)
    y = classes_of(signal, 2 if model.subsample < 1 else 3) if hasattr(model, "predict_proba") else signal
    model = clone(model).set_params(n_estimators=5, min_samples_leaf=20, random_state=0)
    assert_grows_as_stock(model, X, y, 1e-10)


def test_a_refit_frees_the_old_trees_before_it_grows_new_ones(monkeypatch):
    X, y = mixed_columns(50)
    model = RandomForestRegressor(1).fit(X, y)
    old, alive, plant = weakref.ref(model[0]), [], growing.plant
    monkeypatch.setattr(growing, "plant", lambda *args: (alive.append(old() is not None), plant(*args)))
    gc.collect()
    with on("native"):
        model.fit(X, y)
    assert alive == [False]


def test_boosting_obeys_a_monitor():
    def monitor(stage, model, _):
        model.max_depth += 1
        return stage == 2

    model = GradientBoostingRegressor(max_depth=1, min_samples_leaf=20, random_state=0)
    ours = assert_grows_as_stock(model, *mixed_columns(900), 1e-10, monitor=monitor)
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
        (AdaBoostClassifier(n_estimators=4, random_state=0), "decision_function"),
        (BaggingRegressor(n_estimators=3, max_features=0.7, random_state=0), "predict"),
        (RandomTreesEmbedding(3, random_state=0), "transform"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_ensembles_that_are_made_of_trees(model, method):
    X, signal = mixed_columns(600)
    y = classes_of(signal, 3)
    with on("native"):
        ours = getattr(clone(model).fit(X, y), method)(X)
    assert_same(ours, getattr(clone(model).fit(X, y), method)(X))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (RandomForestRegressor(2, criterion="poisson"), "criterion"),
        (DecisionTreeRegressor(criterion="absolute_error"), "criterion"),
        (ExtraTreesRegressor(2, monotonic_cst=[1, 0, 0]), "monotonic_cst"),
        (RandomForestRegressor(2, verbose=1), "verbose"),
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
        ("sparse", (sparse.csc_array(X), y), {}),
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
    assert_grows_as_stock(clone(model).set_params(random_state=0), X, classes_of(signal, 2), 1e-12)

"""Single trees against stock's, bit for bit, on many kinds of columns, targets and weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearnex_uxl.estimators.tree import growing
from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.trees import MISSING, assert_grows_as_stock, classes_of, mixed_columns, outputs_of, whole_weights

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


REAL_WEIGHTS = {
    "uniform, with zeros": lambda rows: samples.weights(rows, zeros=True) + (np.arange(rows) == 0),
    "thirds": lambda rows: np.random.default_rng(rows).integers(1, 4, rows) / 3,
    "some lost in the total": lambda rows: np.exp(np.random.default_rng(rows).uniform(-60, 20, rows)),
}


def arranged(X, signal, arrangement):
    if arrangement == "sorted":
        order = X[:, 0].argsort()
        return X[order], signal[order]
    if arrangement == "repeated":
        return np.column_stack([X, X[:, :2], X[:, :2] > 0])[np.arange(len(X)) // 2], signal
    return X, signal


ARRANGEMENTS = st.sampled_from([None, "sorted", "repeated"])


@many
@given(
    DATA,
    ARRANGEMENTS,
    LIMITS,
    st.sampled_from(REGRESSION_CRITERIA),
    st.sampled_from(["best", "best", "random"]),
    st.sampled_from([(17, 1, 0), (17, 1e-4, 0), (17, 1, 1e4), (1, 1, 0), (0, 1e8, 0)]),
    st.sampled_from([1, 1, 1, 3]),
    st.sampled_from([None, None, *REAL_WEIGHTS]),
)
def test_a_regressor_with_rounded_sums_is_stocks_to_the_last_bit(
    data, arrangement, limits, criterion, splitter, units, outputs, weights
):
    (X, signal), (digits, scale, offset) = arranged(*data, arrangement), units
    model = DecisionTreeRegressor(criterion=criterion, splitter=splitter, **limits)
    y = outputs_of(signal.round(digits) * scale + offset, outputs)
    assert_grows_as_stock(model, X, y, sample_weight=weights and REAL_WEIGHTS[weights](len(X)))


@many
@given(
    DATA,
    ARRANGEMENTS,
    LIMITS,
    st.sampled_from(["gini", "entropy"]),
    st.sampled_from(["best", "best", "random"]),
    st.sampled_from([2, 2, 1, 3, 11]),
    st.sampled_from([1, 1, 1, 3]),
    st.sampled_from([None, *REAL_WEIGHTS]),
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_classifier_with_real_weights_is_stocks_to_the_last_bit(
    data, arrangement, limits, criterion, splitter, classes, outputs, weights
):
    X, signal = arranged(*data, arrangement)
    model = DecisionTreeClassifier(criterion=criterion, splitter=splitter, class_weight="balanced", **limits)
    y = outputs_of(classes_of(signal, classes), outputs)
    assert_grows_as_stock(model, X, y, sample_weight=weights and REAL_WEIGHTS[weights](len(X)))


@pytest.mark.parametrize("values", [2, 40, 3000])
def test_sorted_rows_with_ties_follow_stock_into_heapsort(values):
    random = np.random.default_rng(values)
    X = np.sort(random.integers(values, size=(6000, 3)), axis=0)
    assert_grows_as_stock(DecisionTreeRegressor(max_depth=4, random_state=0), X, random.normal(size=len(X)))


@pytest.mark.skipif(RELEASE < (1, 9), reason="earlier releases keep NaN")
@pytest.mark.parametrize("y", [[0, 1, 0, 1], [0.1, 1, 0, 1]], ids=["whole", "real"])
def test_a_threshold_between_negative_zeros_and_nan_keeps_its_sign(y):
    X = np.array([[-0.0], [np.nan], [-0.0], [np.nan]])
    fits = [
        assert_grows_as_stock(DecisionTreeRegressor(splitter="random", random_state=seed), X, y)
        for seed in range(6)
    ]
    assert any(fit.tree_.node_count > 1 for fit in fits)


@pytest.mark.parametrize("free_bytes", [-(2**30), 2**19, 2**30], ids=["in place", "some copied", "ranked"])
def test_more_values_than_16_bits_hold_with_any_memory_to_spare(free_bytes, monkeypatch):
    monkeypatch.setattr(growing, "_FREE_BYTES", free_bytes)
    X, signal = mixed_columns(70_000, 3)
    model = RandomForestClassifier(2, max_depth=4, max_features=None, random_state=0)
    assert_grows_as_stock(model, X, signal > 0)


@pytest.mark.parametrize("free_bytes", [-(2**30), 2**30], ids=["in order, in place", "in any order"])
def test_a_shallow_tree_is_the_same_with_no_memory_to_spare(free_bytes, monkeypatch):
    monkeypatch.setattr(growing, "_FREE_BYTES", free_bytes)
    X, signal = mixed_columns(40_000, 3)
    assert_grows_as_stock(DecisionTreeClassifier(max_depth=3, random_state=0), X, signal > 0)


@pytest.mark.parametrize("value", [0.0, 1.0, 0.3])
def test_a_constant_target_splits_only_where_stocks_rounding_does(value):
    X, _ = mixed_columns(500)
    for model in DecisionTreeRegressor(random_state=0), RandomForestRegressor(2, random_state=0):
        assert_grows_as_stock(model, X, np.full(len(X), value))


def test_values_at_the_ends_of_float32():
    X, signal = mixed_columns(900, 3, missing=MISSING[-1] / 10)
    X[:, 0] = np.clip(X[:, 0] * 2e38, -np.finfo(np.float32).max, np.finfo(np.float32).max)
    X[:, 1] *= 1e-44
    for splitter in ("best", "random"):
        with np.errstate(all="ignore"):
            assert_grows_as_stock(DecisionTreeClassifier(splitter=splitter, random_state=0), X, signal > 0)

"""SimpleImputer and KNNImputer."""

import functools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.impute import KNNImputer, SimpleImputer

from tests.comparison import assert_same, on
from tests.tables import COLUMNS, CONTAINERS, assert_exactly_stock, assert_taken, frame, seeds

STRATEGIES = ("mean", "median", "most_frequent", "constant")


def using(model, X, later):
    return lambda: ((fitted := clone(model)).fit_transform(X), fitted, fitted.transform(later))


def with_gaps(kind, rows=200, seed=0, columns=6):
    random = np.random.default_rng(seed)
    X = {
        "continuous": lambda: random.normal(size=(rows, columns)) * 10.0 ** (np.arange(columns) % 3),
        "ratings": lambda: random.integers(1, 6, (rows, columns)).astype(float),
        "duplicates": lambda: random.normal(size=(20, columns)).round(1)[random.integers(0, 20, rows)],
        "far": lambda: random.normal(size=(rows, columns)) + 1e6,
    }[kind]()
    return np.where(random.random(X.shape) < np.linspace(0, 0.6, columns), np.nan, X)


kinds = st.sampled_from(["continuous", "ratings", "duplicates", "far"])
_FLAGS = {"add_indicator": st.booleans(), "keep_empty_features": st.booleans()}


@settings(max_examples=150)
@given(
    st.builds(
        SimpleImputer,
        strategy=st.sampled_from(STRATEGIES),
        missing_values=st.sampled_from([np.nan, np.nan, None, pd.NA, "JFK", -999]),
        **_FLAGS,
    ),
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3),
    st.sampled_from(list(CONTAINERS)),
    seeds,
)
def test_any_simple_imputer_on_any_table(model, kinds, container, seed):
    tables = frame(kinds, 1 + seed % 300, seed, levels=1 + seed % 9), frame(kinds, 1 + seed % 250, seed + 1)
    assert_exactly_stock(using(model, *map(CONTAINERS[container], tables)))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("form", [np.copy, np.asfortranarray, np.float32, pd.DataFrame])
@pytest.mark.parametrize("kind", ["continuous", "ratings"])
def test_numbers_are_filled_to_the_last_bit(strategy, form, kind):
    X = form(with_gaps(kind, 1_001))
    assert_taken(using(SimpleImputer(strategy=strategy, add_indicator=kind == "ratings"), X, X[:1]))


@pytest.mark.parametrize("strategy", STRATEGIES[2:])
@pytest.mark.parametrize("container", ["pandas", "array", "polars"])
def test_text_is_filled(strategy, container):
    X = CONTAINERS[container](frame(["object, NaN", "category", "object"], 500, 0))
    model = SimpleImputer(strategy=strategy, missing_values=None if container == "polars" else np.nan)
    assert_taken(using(model.set_params(add_indicator=True), X, X[::2]))
    assert_taken(
        using(
            SimpleImputer(strategy=strategy).set_output(transform="pandas"), *[frame(["category"], 9, 0)] * 2
        )
    )


def test_pandas_own_missing_value():
    X = frame(["string, NA", "object, NA"], 20, 0)
    assert_taken(using(SimpleImputer(strategy="constant", missing_values=pd.NA, add_indicator=True), X, X))


def test_a_column_without_values():
    X = with_gaps("ratings")
    X[:, 2] = np.nan
    for keep in False, True:
        for strategy in STRATEGIES:
            assert assert_exactly_stock(
                using(SimpleImputer(strategy=strategy, keep_empty_features=keep), X, X)
            )
        assert_taken(lambda keep=keep: KNNImputer(keep_empty_features=keep).fit_transform(X), assert_same)


@given(
    st.builds(
        KNNImputer,
        n_neighbors=st.sampled_from([1, 5, 150]),
        weights=st.sampled_from(["uniform", "distance"]),
        **_FLAGS,
    ),
    kinds,
    seeds,
    st.sampled_from([np.float64, np.float32]),
)
def test_neighbours_fill_as_stocks_do_ties_included(model, kind, seed, dtype):
    X, later = (with_gaps(kind, rows, seed + rows, 2 + seed % 7).astype(dtype) for rows in (200, 33))
    later[0] = np.nan
    close = functools.partial(assert_same, tolerance=1e-8 if dtype == np.float64 else 1e-4)
    assert_taken(using(model, pd.DataFrame(X).add_prefix("c"), pd.DataFrame(later).add_prefix("c")), close)


def test_a_sentinel_for_the_missing_value():
    X = np.nan_to_num(with_gaps("continuous"), nan=-999)
    assert_taken(using(KNNImputer(missing_values=-999), X, X[:9]), assert_same)
    X[3, 0] = np.nan
    assert not assert_exactly_stock(lambda: KNNImputer(missing_values=-999).fit(X[4:]).transform(X))


@pytest.mark.parametrize("kind", ["continuous", "ratings"])
def test_no_matrix_of_all_pairs_is_held(kind):
    X = with_gaps(kind, 4_000, columns=3)
    tracemalloc.start()
    with on("native"):
        KNNImputer().fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 3

"""Histogram boosting's bins and trees are stock's, in every field of every node."""

import itertools
import pickle
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn._loss.loss import HalfTweedieLoss, HuberLoss
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.ensemble._hist_gradient_boosting.grower import TreeGrower
from threadpoolctl import threadpool_limits

from sklearnex_uxl import config_context
from sklearnex_uxl.stock.version import RELEASE
from tests.comparison import assert_same, assert_same_model, declined, eagerly, on, outcome
from tests.trees import classes_of, mixed_columns

LOSSES = ("two classes", "five classes", "squared_error", "absolute_error", "quantile", "poisson", "gamma")


def problem(loss, signal, **parameters):
    parameters = {"max_iter": 4, "random_state": 0, **parameters}
    if loss in ("two classes", "five classes"):
        return HistGradientBoostingClassifier(**parameters), classes_of(
            signal, 2 if loss == "two classes" else 5
        )
    return HistGradientBoostingRegressor(loss, quantile=0.8, **parameters), np.exp(signal / 3)


def with_categories(rows, columns=6, seed=0, missing=0.0):
    X, signal = mixed_columns(rows, columns, seed, missing)
    levels = (signal * 9 + np.random.default_rng(seed).integers(5, size=rows)).astype(int) % 23
    X[:, 0] = np.where(np.isnan(X[:, 0]), np.nan, levels)
    return X, signal


def assert_same_boosting(ours, stock):
    assert_same_model(ours, stock, 1e-13, but=("_preprocessor", "_loss", "_raw_predict"))
    assert_same(ours._bin_mapper, stock._bin_mapper, 0)
    for mine, theirs in zip(*(itertools.chain(*model._predictors) for model in (ours, stock)), strict=True):
        assert type(mine) is type(theirs) and vars(mine).keys() == vars(theirs).keys()
        for name, expected in vars(theirs).items():
            np.testing.assert_array_equal(getattr(mine, name), expected, strict=True)


def assert_fits_as_stock(model, X, y, **options):
    with on("native", only=type(model).__name__):
        ours = clone(model).fit(X, y, **options)
    assert_same_boosting(ours, clone(model).fit(X, y, **options))
    return ours


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("weighted", [False, True])
def test_stocks_trees_under_every_loss(loss, weighted):
    X, signal = with_categories(700, missing=0.1)
    model, y = problem(loss, signal, categorical_features=[0], early_stopping=True, max_bins=30)
    assert_fits_as_stock(model, X, y, sample_weight=np.resize([0, 0.3, 1, 2.5], 700) if weighted else None)


@settings(max_examples=2 * settings().max_examples)
@given(st.sampled_from(LOSSES), st.integers(0, 2**16), st.data())
def test_any_parameters(loss, seed, data):
    def pick(*values):
        return data.draw(st.sampled_from(values))

    columns, has_categories = pick(3, 9, 70), pick(False, True)
    X, signal = with_categories(pick(60, 700), columns, seed, pick(0, 0.05, 0.6))
    monotonic = [0, *np.resize([1, 0, -1], columns - 1)]
    model, y = problem(
        loss,
        signal,
        max_iter=2,
        random_state=seed,
        categorical_features=[0] if has_categories else None,
        max_bins=pick(255, 24),
        max_leaf_nodes=pick(31, 2, None),
        max_depth=pick(None, 3),
        min_samples_leaf=pick(1, 20),
        l2_regularization=pick(0, 2.5),
        learning_rate=pick(0.1, 1, np.float32(0.3)),
        max_features=pick(1.0, 0.4),
        monotonic_cst=None if loss == "five classes" else pick(None, monotonic),
        interaction_cst=pick(None, "no_interactions", [[2, 0], [1, 2]], "pairwise" if columns < 10 else None),
    )
    assert_fits_as_stock(model, X, y)


@pytest.mark.parametrize("loss", ["two classes", "squared_error"])
def test_long_nodes_on_several_threads(loss):
    X, signal = with_categories(14_000, 12, missing=0.02)
    model, y = problem(loss, signal, categorical_features=[0])
    ours = assert_fits_as_stock(model, X, y)
    if RELEASE >= (1, 7):  # before, stock's own sums hang on the threads
        with threadpool_limits(1), on("native"):
            assert_same(clone(model).fit(X, y).predict(X), ours.predict(X), 0)


def test_equal_gains_and_equal_categories_are_settled_as_in_stock():
    X = np.tile(list(itertools.product(range(2), range(2), range(2), range(8))), (6, 1)).astype(float)
    y = X[:, :3] @ [4, 1, 1] + X[:, 3] % 2
    parameters = {"min_samples_leaf": 1, "categorical_features": [3], "max_iter": 3}
    for leaves in 3, 6, 11:
        model = HistGradientBoostingRegressor(max_leaf_nodes=leaves, random_state=0, **parameters)
        assert_fits_as_stock(model, np.c_[X, X[:, 1]], y)


def test_scores_far_from_zero_get_stocks_gradients():
    X, signal = mixed_columns(500, 4)
    model, y = problem("two classes", signal, learning_rate=30, min_samples_leaf=2, max_iter=6)
    assert abs(assert_fits_as_stock(model, X, y).decision_function(X)).max() > 40


@pytest.mark.parametrize("rows", [1, 2, 255, 256, 510, 511, 1_021])
def test_the_bins_of_awkward_columns(rows):
    random = np.random.default_rng(rows)
    normal, few = random.normal(size=rows), np.arange(rows) < 2
    columns = normal, normal.round(2), np.where(normal > 0, -999, normal), normal * 1e-320, normal * 1e305
    adjacent = 0.3 + np.spacing(0.3) * (np.arange(rows) % 9)
    infinite = np.where(np.arange(rows) == 0, np.inf, normal.round(1))
    X = np.column_stack([*columns, adjacent, infinite, np.where(few, 1, np.nan)])
    model = HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=1, random_state=0)
    assert_fits_as_stock(model, X, normal)
    assert_fits_as_stock(
        model.set_params(max_bins=17), X, normal, sample_weight=random.integers(1, 4, rows) / 10
    )


def test_bins_come_from_stocks_sample_of_many_rows():
    X, signal = mixed_columns(200_500, 1)
    model, y = problem("squared_error", signal, max_iter=1, early_stopping=False)
    assert_fits_as_stock(model, X, y)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_categories_from_a_frame(library):
    X, signal = with_categories(600, 3)
    names = [None if row % 9 == 0 else f"é{level:.0f}" for row, level in enumerate(X[:, 0])]
    columns = {"a": X[:, 1], "town": names, "lone": [name and "one" for name in names], "b": X[:, 2]}
    if library == "pandas":
        frame = pd.DataFrame(columns).astype({"town": "category", "lone": "category"})
    else:
        polars = pytest.importorskip("polars")
        frame = polars.DataFrame(columns).cast({"town": polars.Categorical, "lone": polars.Categorical})
    model, y = problem("two classes", signal + (np.arange(600) % 9 == 0), class_weight="balanced")
    expected = outcome(lambda: clone(model).fit(frame, y))
    if expected[0]:  # old releases cannot read the newest polars
        with eagerly():
            assert outcome(lambda: clone(model).fit(frame, y)) == expected
        return
    ours = assert_fits_as_stock(model, frame, y)
    assert any(tree.nodes["is_categorical"].any() for (tree,) in ours._predictors)


@pytest.mark.parametrize(
    "scoring", ["loss", "accuracy", None, lambda model, X, y: model.predict_proba(X).std()]
)
@pytest.mark.parametrize("fraction", [0.2, None])
def test_early_stopping(scoring, fraction):
    X, signal = mixed_columns(500, 3)
    stopping = {"scoring": scoring, "validation_fraction": fraction, "n_iter_no_change": 2, "tol": 0.01}
    model, y = problem("two classes", signal, early_stopping=True, max_iter=60, learning_rate=0.4, **stopping)
    with eagerly(strict=True) as report:
        ours = clone(model).fit(X, y)
    assert report.calls[-1].backend == "native" and ours.n_iter_ < 60
    assert_same_boosting(ours, model.fit(X, y))


@pytest.mark.skipif(RELEASE < (1, 7), reason="validation sets came in 1.7")
def test_a_validation_set():
    X, signal = with_categories(800, missing=0.1)
    model, y = problem("five classes", signal, early_stopping=True, categorical_features=[0])
    validation = {"X_val": X[600:], "y_val": y[600:], "sample_weight_val": np.arange(200.0)}
    assert_fits_as_stock(model, X[:600], y[:600], **validation)


def test_a_warm_start_goes_on_from_a_model_of_either():
    X, signal = with_categories(600, missing=0.1)
    model, y = problem(
        "five classes",
        signal,
        warm_start=True,
        max_features=0.5,
        categorical_features=[0],
        early_stopping=True,
    )
    stock = clone(model).fit(X, y)
    with on("native"):
        models = clone(model).fit(X, y), pickle.loads(pickle.dumps(stock))
        for each in models:
            each.set_params(max_iter=7).fit(X, y)
    for each in models:
        assert_same_boosting(each, stock.set_params(max_iter=7).fit(X, y))
        assert b"sklearnex" not in pickle.dumps(each)


@pytest.mark.parametrize("loss", [HuberLoss(), HalfTweedieLoss(power=1.5)], ids=["huber", "tweedie"])
def test_a_loss_object(loss):
    X, signal = mixed_columns(400, 4)
    model, y = problem(loss, signal, early_stopping=True)
    assert_fits_as_stock(model, X, y)


def test_verbose_prints_stocks_lines(capsys):
    X, signal = mixed_columns(400, 4)
    model, y = problem("five classes", signal, verbose=2, early_stopping=True)
    assert_fits_as_stock(model, X, y)
    lines = re.sub(r"\d+\.\d{3} ?s", "some time", capsys.readouterr().out).splitlines()
    assert len(lines) > 20 and lines[: len(lines) // 2] == lines[len(lines) // 2 :]


def test_a_replaced_step_of_the_grower_is_obeyed():
    X, signal = mixed_columns(200, 3)
    model, y = problem("squared_error", signal)
    with (
        mock.patch.object(TreeGrower, "split_next", TreeGrower._finalize_splittable_nodes),
        declined("split_next"),
    ):
        model.fit(X, y)
    assert {len(tree.nodes) for (tree,) in model._predictors} == {1}


@pytest.mark.parametrize(
    "parameters",
    [
        {"categorical_features": [0], "monotonic_cst": [1, 0, 0]},
        {"categorical_features": [0], "max_bins": 5},
        {"min_samples_leaf": 2**40},
        {"interaction_cst": [[7]]},
    ],
)
def test_bad_parameters_get_stocks_error(parameters):
    X, signal = with_categories(200, 3)
    model, y = problem("squared_error", signal, **parameters)
    expected = outcome(lambda: clone(model).fit(X, y))
    with eagerly(), config_context(strict=True):
        assert expected[0] and outcome(lambda: clone(model).fit(X, y)) == expected

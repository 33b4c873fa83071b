"""ColumnTransformer's transform of a frame, down to one row."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import preprocessing as p
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sklearnex_uxl import accelerated, config_context
from tests.comparison import declined, eagerly, outcome
from tests.tables import CONTAINERS, assert_exactly_stock, assert_identical, frame, seeds

KINDS = ["int", "float", "float32", "object", "category", "object, NaN", "bool", "nullable"]
X, Y = frame(KINDS, 120, 0, levels=8), np.arange(120) % 2
_ONE_HOT = p.OneHotEncoder(handle_unknown="ignore")
_NUMERIC = (
    p.StandardScaler(),
    p.StandardScaler(with_mean=False),
    p.MinMaxScaler((-1, 2), clip=True),
    p.MaxAbsScaler(),
    p.RobustScaler(),
    make_pipeline(SimpleImputer(strategy="median"), p.StandardScaler()),
    SimpleImputer(add_indicator=True),
    p.FunctionTransformer(np.abs),
    "passthrough",
    "drop",
)
_CATEGORICAL = (
    _ONE_HOT,
    p.OneHotEncoder(
        handle_unknown="infrequent_if_exist", min_frequency=9, sparse_output=False, dtype=np.int8
    ),
    p.OneHotEncoder(handle_unknown="ignore", drop="first"),
    p.OrdinalEncoder(),
    p.TargetEncoder(),
    make_pipeline(SimpleImputer(strategy="most_frequent"), _ONE_HOT),
    make_pipeline(_ONE_HOT, p.MaxAbsScaler()),
)
_NUMBERS = (
    ["c0"],
    ["c1", "c0"],
    ["c2"],
    [2, 0, 1],
    slice(0, 2),
    ["c6", "c7"],
    make_column_selector(dtype_include=np.float64),
    [],
)
_WORDS = (["c3"], ["c5", "c4"], ["c3", "c0"], ["c6"])


def served(model, **options):
    numeric = make_pipeline(SimpleImputer(), p.StandardScaler())
    steps = [("numeric", numeric, ["c0", "c1"]), ("text", _ONE_HOT, ["c3", "c4"])]
    return make_pipeline(ColumnTransformer(steps, **options), model).fit(X, Y)


def records(action):
    with eagerly() as report:
        action()
    return [(call.estimator, call.backend) for call in report.calls]


@settings(max_examples=120)
@given(
    *map(
        st.sampled_from, (_NUMERIC, _NUMBERS, _CATEGORICAL, _WORDS, (0, 0.3, 1), (None, {"a": 2, "b": 0.5}))
    ),
    st.booleans(),
    seeds,
)
def test_any_steps_give_stocks_matrix(
    numeric, numbers, categorical, words, threshold, weights, is_polars, seed
):
    convert = CONTAINERS["polars" if is_polars and not callable(numbers) else "pandas"]
    model = ColumnTransformer(
        [("a", numeric, numbers), ("b", categorical, words)],
        sparse_threshold=threshold,
        transformer_weights=weights,
    )
    if not outcome(lambda: model.fit(convert(X), Y))[0]:
        later = frame(KINDS, (1, 1, 7, 2_500)[seed % 4], seed)
        assert_exactly_stock(lambda: model.transform(convert(later[later.columns[::-1]])))


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), RandomForestClassifier(5), HistGradientBoostingClassifier(max_iter=5)],
    ids=repr,
)
@pytest.mark.parametrize("threshold", [0, 1])
def test_one_row_passes_no_step_a_frame_and_the_pickle_stays_stock(model, threshold):
    pipeline = served(model, sparse_threshold=threshold * (type(model) is not HistGradientBoostingClassifier))
    stored, row = pickle.dumps(pipeline), pd.DataFrame(X[:1].to_dict("records"))
    expected = pipeline.predict_proba(row)
    assert records(lambda: pipeline[0].transform(row)) == [("ColumnTransformer", "native")]
    with accelerated():
        assert_identical(pipeline.predict_proba(row), expected)
    assert pickle.dumps(pipeline) == stored


def test_other_steps_get_their_columns_and_their_own_record():
    steps = [("a", PCA(1), ["c0", "c2"]), ("b", CountVectorizer(), "c3"), ("c", p.OrdinalEncoder(), ["c4"])]
    model = ColumnTransformer(steps, remainder="passthrough").fit(X[["c0", "c1", "c2", "c3", "c4"]])
    assert [name for name, _ in records(lambda: model.transform(X))] == [
        "PCA",
        "CountVectorizer",
        "ColumnTransformer",
    ]
    with (
        accelerated(),
        config_context(strict=True, backend="sklearn"),
        pytest.raises(RuntimeError, match=r"PCA\.transform"),
    ):
        model.transform(X)


_ROWS = np.arange(36.0).reshape(12, 3)
_FRAMES = {
    "narrow numbers": pd.DataFrame(_ROWS).astype({0: np.int8, 1: np.uint16, 2: np.float32}),
    "row-major": pd.DataFrame(_ROWS, copy=False),
    "every other row": pd.DataFrame(_ROWS)[::2],
}


@pytest.mark.parametrize("kind", _FRAMES)
@pytest.mark.parametrize("step", [p.StandardScaler(), SimpleImputer(), "passthrough"], ids=repr)
def test_the_dtype_and_layout_of_a_frame_carry_over(kind, step):
    given = _FRAMES[kind].set_axis(list("abc"), axis=1)
    model = ColumnTransformer([("all", step, list("abc"))]).fit(given)
    assert_exactly_stock(lambda: model.transform(given))


def test_digits_as_text_join_a_sparse_result():
    given = pd.DataFrame({"id": list("abcdefghijkl"), "zip": ["1", "2", np.nan] * 4})
    steps = [("a", _ONE_HOT, ["id"]), ("b", SimpleImputer(strategy="most_frequent"), ["zip"])]
    model = ColumnTransformer(steps).fit(given)
    assert assert_exactly_stock(lambda: model.transform(given)) == {"native"}


_EDITS = {
    "a mean in place": lambda parts: parts["numeric"][1].mean_.fill(3),
    "statistics": lambda parts: setattr(parts["numeric"][0], "statistics_", np.array([7.0, 9.0])),
    "short statistics": lambda parts: setattr(parts["numeric"][0], "statistics_", np.array([7.0])),
    "a category in place": lambda parts: parts["text"].categories_[0].put(0, "new"),
    "a parameter": lambda parts: parts["text"].set_params(handle_unknown="error"),
    "a step": lambda parts: parts["numeric"].steps.pop(),
    "a method": lambda parts: setattr(parts["numeric"][1], "transform", np.negative),
    "the output": lambda parts: parts["numeric"].set_output(transform="pandas"),
    "unfitted": lambda parts: vars(parts["numeric"][1]).pop("scale_"),
}


@pytest.mark.parametrize("edit", _EDITS)
def test_an_edit_to_a_fitted_step_takes_effect(edit):
    model, later = served(LogisticRegression())[0], frame(KINDS, 30, 3)
    with accelerated():
        model.transform(later)
    _EDITS[edit](model.named_transformers_)
    assert_exactly_stock(lambda: model.transform(later))


def test_a_wrapper_on_a_steps_method_is_called():
    model, original, seen = served(LogisticRegression())[0], p.StandardScaler.transform, []

    @functools.wraps(original)
    def wrapper(self, X):
        seen.append(len(X))
        return original(self, X)

    with mock.patch.object(p.StandardScaler, "transform", wrapper), declined("replaced or wrapped"):
        model.transform(X[:1])
    assert seen == [1]


_REQUESTS = {
    "a missing column": lambda row: row.drop(columns="c1"),
    "infinity": lambda row: row.assign(c1=np.inf),
    "None for a number": lambda row: row.assign(c1=None),
    "a word for a number": lambda row: row.assign(c0="many"),
    "a number for a word": lambda row: row.assign(c3=1.5),
    "no rows": lambda row: row[:0],
    "repeated names": lambda row: pd.concat([row, row], axis=1),
    "no names": lambda row: row.set_axis(range(8), axis=1),
    "an array": lambda row: row.to_numpy(),
}


@pytest.mark.parametrize("request_", _REQUESTS)
def test_an_odd_request_gets_stocks_answer_or_error(request_):
    model = served(LogisticRegression())[0]
    assert_exactly_stock(lambda: model.transform(_REQUESTS[request_](X[:1])))


def test_threads_share_a_model():
    pipeline, rows = served(LogisticRegression()), [X[at : at + 1] for at in range(60)]
    expected = [*map(pipeline.predict_proba, rows)]
    with accelerated(), ThreadPoolExecutor(6) as pool:
        assert_identical([*pool.map(pipeline.predict_proba, rows * 4)], expected * 4)

"""The shortcuts past scikit-learn's validators change no result, error or warning."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from sklearnex_uxl import accelerated, profile
from sklearnex_uxl.estimators import validators
from tests.comparison import assert_same, eagerly, outcome

COLUMN_TYPES = ["f8", "f4", "f2", "i8", "i2", "u8", "u1", "?", "O", "Float64", "Int32", "category"]
NAMES = {
    "same": ["a", "b", "c"],
    "reordered": ["b", "a", "c"],
    "repeated": ["a", "a", "c"],
    "numbers": [0, 1, 2],
    "mixed": ["a", 1, "c"],
    "numpy_strings": pd.Index(list(np.array(["a", "b", "c"])), dtype=object),
    "fewer": ["a", "b"],
    "none": None,
}


def named(X, names):
    return X if names is None else pd.DataFrame(X[:, : len(names)], columns=names)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(COLUMN_TYPES[:2] * 3 + COLUMN_TYPES), min_size=1, max_size=3),
    st.sampled_from(["numeric", np.float32, [np.float64, np.float32]]),
    st.sampled_from([None, "C", "F"]),
)
def test_a_frame_becomes_the_array_that_stock_makes(types, dtype, order):
    frame = pd.DataFrame({f"x{i}": pd.Series([0, 1, 1, 0]).astype(kind) for i, kind in enumerate(types)})
    expected = check_array(frame, dtype=dtype, order=order, ensure_all_finite=False)
    found = validators.matrix(frame, dtype, order)
    assert_same(found, expected, 0)
    assert found.flags.c_contiguous == expected.flags.c_contiguous


@pytest.mark.parametrize("asked", NAMES)
@pytest.mark.parametrize("fitted", ["same", "numbers", "none"])
def test_column_names_get_stocks_errors_and_warnings(fitted, asked):
    X = np.random.default_rng(0).normal(size=(30, 3))
    model = LinearRegression().fit(named(X, NAMES[fitted]), X[:, 0])

    def predict_and_fit():
        query = named(X, NAMES[asked])
        return outcome(lambda: model.predict(query)), outcome(lambda: LinearRegression().fit(query, X[:, 0]))

    expected = predict_and_fit()
    with eagerly():
        assert predict_and_fit() == expected


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (LinearRegression(), "predict"),
        (LogisticRegression(), "predict_proba"),
        (KMeans(3, random_state=0), "transform"),
        (PCA(2), "transform"),
        (StandardScaler(), "transform"),
        (GaussianMixture(2, random_state=0), "score_samples"),
    ],
)
def test_one_row_of_a_frame_is_accelerated_by_default(model, method):
    frame = named(np.random.default_rng(0).normal(size=(60, 3)), NAMES["same"])
    call = getattr(model.fit(frame, np.arange(60) % 3), method)
    expected = call(frame[:1])
    with accelerated(), profile() as report:
        assert_same(getattr(model, method)(frame[:1]), expected, 1e-12)
    assert [each.backend for each in report.calls] == ["native"]

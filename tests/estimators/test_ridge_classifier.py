"""RidgeClassifier against stock."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV

from tests import samples
from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on


def assert_fits_as_stock(model, X, y, backend="native", tolerance=1e-9, **parameters):
    stock = clone(model).fit(X, y, **parameters)
    scores = stock.decision_function(X)
    with on(backend):
        ours = clone(model).fit(X, y, **parameters)
        assert_same(ours.decision_function(X), scores, tolerance)
    assert_same_model(ours, stock, tolerance)
    return ours, stock


@settings(max_examples=2 * settings().max_examples)
@given(
    rows=st.integers(60, 400),
    columns=st.integers(1, 20),
    classes=st.sampled_from([2, 3, 9]),
    dtype=st.sampled_from([np.float64, np.float32]),
    class_weight=st.sampled_from([None, "balanced", {0: 4.0}]),
    weighted=st.booleans(),
    intercept=st.booleans(),
    offset=st.sampled_from([0, 3]),
    scale=st.sampled_from([1e-2, 1, 1e3]),
)
def test_any_problem(rows, columns, classes, dtype, class_weight, weighted, intercept, offset, scale):
    X, y = samples.blobs(rows, columns, classes, spread=1.0)
    X, y = ((X + offset) * scale).astype(dtype), np.where(np.arange(rows) < 10, 0, y)
    model = RidgeClassifier(class_weight=class_weight, fit_intercept=intercept)
    weights = samples.weights(rows, zeros=True) if weighted else None
    assert_fits_as_stock(model, X, y, tolerance=1e-9 if dtype == np.float64 else 1e-3, sample_weight=weights)


@both_backends
def test_several_labels_for_a_row_and_a_penalty_for_each(backend):
    X, _ = samples.blobs()
    model, y = RidgeClassifier(alpha=np.array([1.0, 10, 100])), (samples.targets(X, 3) > 3).astype(int)
    ours, stock = assert_fits_as_stock(model, X, y, backend)
    expected = stock.predict(X)
    with on(backend):
        assert_same(ours.predict(X), expected)


@pytest.mark.parametrize(
    ("options", "because"), [({"solver": "lsqr"}, "lsqr"), ({"positive": True}, "positive")]
)
def test_other_solvers_run_as_stock(options, because):
    with declined(because):
        RidgeClassifier(**options).fit(*samples.blobs())


def test_the_search_is_not_intercepted():
    X, y = samples.blobs()
    with eagerly() as report:
        RidgeClassifierCV().fit(X, y).predict(X)
    assert not report.calls

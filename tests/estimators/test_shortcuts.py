"""Each shortcut gives what stock's helper gives, and leaves anything unusual to it."""

import pickle
import warnings
from numbers import Integral
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils import _safe_indexing, check_array, check_random_state, column_or_1d, validation
from sklearn.utils._array_api import get_namespace_and_device
from sklearn.utils._param_validation import Interval, validate_parameter_constraints
from sklearn.utils.multiclass import type_of_target

from sklearnex_uxl import accelerated, patch_sklearn, unpatch_sklearn
from sklearnex_uxl import config_context as our_context
from sklearnex_uxl.patching.first_calls import _FEW_CHECKS
from tests.awkward import CONTAINERS
from tests.estimators.test_metrics import LABELS, ODD_LABELS
from tests.samples import FORMS
from tests.sparse import STORAGES
from tests.tables import assert_exactly_stock, assert_identical, seeds

X = np.arange(48.0).reshape(8, 6) / 7
_INPUTS = {
    **FORMS,
    **{name: form for name, form in CONTAINERS.items() if "sparse" not in name},
    "vector": lambda X: X[:, 0],
    "series": lambda X: pd.Series(X[:, 0]),
    "flags": lambda X: pd.Series(X[:, 0] > 1),
    "two dtypes": lambda X: pd.DataFrame({"a": X[:, 0], "b": np.arange(8, dtype=np.int8)}),
    "whole frame": lambda X: pd.DataFrame(np.arange(X.size).reshape(X.shape)),
    "words": lambda X: X.astype(str),
    "no rows": lambda X: X[:0],
    "three axes": lambda X: X[None],
}
_OPTIONS = {
    "dtype": [
        None,
        "numeric",
        np.float64,
        np.float32,
        [np.float64, np.float32],
        (np.float32,),
        int,
        object,
        "float32",
    ],
    "order": ["C", "F"],
    "copy": [True],
    "force_writeable": [True],
    "ensure_all_finite": [False, "allow-nan", "sometimes"],
    "ensure_2d": [False],
    "ensure_non_negative": [True],
    "ensure_min_samples": [0, 9],
    "ensure_min_features": [7],
}


@pytest.fixture(scope="module", autouse=True)
def _loaded_shortcuts():
    """They wait for enough checks, which the tests before these may not have made."""
    with accelerated():
        for _ in range(_FEW_CHECKS + 1):
            check_array(X)


def ran_stocks(action):
    with mock.patch.object(warnings, "catch_warnings", wraps=warnings.catch_warnings) as spy:
        action()
    return spy.called


@settings(max_examples=300)
@given(
    st.sampled_from(list(_INPUTS)),
    st.sampled_from([0, 0, 0, np.nan, np.inf, 1e300]),
    st.fixed_dictionaries({}, optional={name: st.sampled_from(values) for name, values in _OPTIONS.items()}),
    st.booleans(),
)
def test_validation(form, corner, options, assume_finite):
    def action():
        with np.errstate(all="ignore"):
            given = _INPUTS[form](np.where(X, X, corner))
        with config_context(assume_finite=assume_finite):
            found = np.asarray(result := check_array(given, **options))
        is_shared = form not in ("polars", "arrow") and np.shares_memory(found, given)
        return (
            result,
            result is given,
            is_shared,
            found.flags.writeable or (form == "flags" and not is_shared),
        )

    assert_exactly_stock(action)


@given(
    st.sampled_from(list(LABELS | ODD_LABELS)),
    st.sampled_from([1, 2, 3, 6]),
    st.sampled_from([0, 1, 30]),
    seeds,
)
@settings(max_examples=200)
def test_the_type_of_a_target(form, classes, rows, seed):
    y = (LABELS | ODD_LABELS)[form](np.random.default_rng(seed).integers(0, classes, rows))
    assert_exactly_stock(lambda: type_of_target(y))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("corner", [1, np.nan, np.inf, 1e300, 1e-300])
def test_sparse_validation(storage, corner):
    for name, values in {
        **_OPTIONS,
        "accept_large_sparse": [False],
        "accept_sparse": [False, "csc", ("coo", "csr")],
    }.items():
        for value in values:

            def action(options={"accept_sparse": True, name: value}):  # noqa: B006
                given = STORAGES[storage](csr_array(np.where(X, X, corner)))
                result = check_array(given, **options)
                return result.format, result.dtype, result is given, result.toarray()

            assert_exactly_stock(action)


def test_many_classes_and_taking_rows():
    assert_exactly_stock(lambda: [type_of_target(np.arange(30) // size) for size in (1, 1.2, 2)])
    for rows in np.array([3, -1, 3]), np.array([9]), np.arange(8) > 3, np.array([], int):
        for given_ in X, X[:, 0], pd.DataFrame(X):
            assert_exactly_stock(lambda rows=rows, given_=given_: _safe_indexing(given_, rows))


def test_they_are_on_with_the_auxiliary_names_and_off_for_stock():
    def validate():
        return check_array(pd.DataFrame(X))

    with accelerated():
        assert not ran_stocks(lambda: check_array(X))
        with our_context(backend="sklearn"):
            assert ran_stocks(lambda: check_array(X))
    patch_sklearn("Ridge")
    try:
        assert ran_stocks(validate)
    finally:
        unpatch_sklearn()


def test_a_replaced_step_is_called():
    with accelerated(), mock.patch.object(validation, "_assert_all_finite") as replaced:
        check_array(X)
    assert replaced.called


def test_a_repeated_warning_is_shown_as_often_as_under_stock():
    def shown():
        with warnings.catch_warnings(record=True, action="default") as caught:
            for _ in range(3):
                check_array(X)
                warnings.warn("again", stacklevel=1)
        return len(caught)

    expected = shown()
    with accelerated():
        assert shown() == expected == 3


def test_a_value_that_passed_does_not_vouch_for_an_equal_one_or_a_changed_rule():
    def check(value):
        return lambda: validate_parameter_constraints(constraints, {"k": value}, "caller")

    constraints = {"k": [Interval(Integral, 1, None, closed="left")]}
    for value in 1, 1, 1.0, True, 0, np.int64(1), "1", np.arange(2):
        assert_exactly_stock(check(value))
    constraints["k"][0] = Interval(Integral, 2, None, closed="left")
    assert_exactly_stock(check(1))
    for alpha in 1, -1, np.ones(2), np.nan:
        assert_exactly_stock(lambda alpha=alpha: Ridge(alpha).fit(X, X[:, :2]).n_features_in_)


def test_a_new_constructor_gives_new_parameters():
    class Model(BaseEstimator):
        def __init__(self, b=1, a=2):
            self.a, self.b = a, b

    with accelerated():
        Model._get_param_names().clear()
        assert_identical(clone(Model()).get_params(), {"a": 2, "b": 1})
        Model.__init__ = lambda self, c=3: setattr(self, "c", c)
        assert Model().get_params() == {"c": 3}


@pytest.mark.parametrize(
    "model",
    [GaussianNB(), GaussianNB, Normalizer(), make_pipeline(Normalizer(), GaussianNB()), "model"],
    ids=repr,
)
def test_whether_a_model_is_fitted(model):
    assert_exactly_stock(lambda: validation.check_is_fitted(model))
    assert_exactly_stock(
        lambda: validation.check_is_fitted(clone(model).fit(X, np.arange(8) % 2), "classes_")
    )


@pytest.mark.parametrize("seed", [0, 7, 2**32 - 1, 2**32, -1, True, np.int64(3), "seven"])
def test_a_seeds_generator_has_stocks_state_and_pickle(seed):
    assert_exactly_stock(lambda: pickle.dumps(check_random_state(seed)))


@pytest.mark.parametrize("form", LABELS | ODD_LABELS)
def test_a_column_of_targets(form):
    for y in (own := (LABELS | ODD_LABELS)[form](np.arange(8) % 3)), np.asarray(own)[::2], X[:, :1], X:

        def action(y=y):
            return (column := column_or_1d(y, warn=True)), column is y, np.shares_memory(column, X)

        assert_exactly_stock(action)


@pytest.mark.parametrize("arrays", [(X,), (X, None, X), (None,), (X, csr_array(X)), ([1],), ()])
@pytest.mark.parametrize("options", [{}, {"remove_none": False}])
def test_the_namespace_and_device(arrays, options):
    assert_exactly_stock(lambda: repr(get_namespace_and_device(*arrays, **options)))

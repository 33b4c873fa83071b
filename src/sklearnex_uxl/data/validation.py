"""scikit-learn's validators, for a stand-in. Its form is validated here, and its values where they lie."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.validation import validate_data

from sklearnex_uxl.data.chunks import ChunkedArray, Part, is_chunked
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.stand_in import StandIn
from sklearnex_uxl.stock.validation import check_sample_weight, check_targets

_NO_Y = "no_validation"


def _checked_form(form: Any, dtype: Any, **options: Any) -> Array:
    return check_array(form, dtype=dtype, ensure_min_samples=0, ensure_all_finite=False, **options)


def _chunk_of_x(X: Any, dtype: Any, owner: str) -> Array:
    # What came from another worker may not be aligned.
    return np.require(check_array(X, dtype=dtype, ensure_all_finite=False, estimator=owner), None, ("A", "E"))


def _require_finite(X: Array, allow_nan: bool, owner: str) -> None:
    assert_all_finite(X, allow_nan=allow_nan, estimator_name=owner, input_name="X")


def checked_matrix(X: Any, dtype: Any) -> StandIn:
    """`check_array`. A collection's first pass looks for NaN, since stock cannot be left to find it."""
    form = _checked_form(X.form, dtype)
    if not (is_chunked(X) and isinstance(X.step, Part)):
        return X.astype(form.dtype, copy=False)
    model = X.source.estimator
    if form.dtype.kind in "iub":  # after a join, Dask still says so of columns that have become floats
        form = form.astype(np.float64)
    checked = X.map(_chunk_of_x, form.dtype, type(model).__name__, form=form)
    allow_nan = get_tags(model).input_tags.allow_nan
    X.source.once(checked.apply(_require_finite, allow_nan, type(model).__name__))
    return checked


def _chunk_of_y(y: Any, form: Array, y_numeric: bool, owner: str) -> Array:
    return check_targets(y, True, y_numeric, owner).reshape(-1, *form.shape[1:])


def _checked_targets(y: ChunkedArray, multi_output: bool, y_numeric: bool, owner: str) -> ChunkedArray:
    form = _checked_form(y.form, None, ensure_2d=False) if multi_output else column_or_1d(y.form, warn=True)
    form = form.astype(np.float64) if y_numeric and form.dtype.kind == "O" else form
    return y.map(_chunk_of_y, form, y_numeric, owner, form=form)


def validated(model: Any, X: Any, y: Any = _NO_Y, reset: bool = True, **options: Any) -> Any:
    """`validate_data`, less its look for NaN in X."""
    has_y = y is not None and not (isinstance(y, str) and y == _NO_Y)
    validate_data(model, X.form, None if y is None else _NO_Y, reset=reset, skip_check_array=True)
    if options.get("skip_check_array"):
        return (X, y) if has_y else X
    X = checked_matrix(X, options.get("dtype", "numeric"))
    if not has_y:
        return X
    rules = options.get("multi_output", False), options.get("y_numeric", False), type(model).__name__
    if is_chunked(y):
        return X, _checked_targets(y, *rules)
    check_consistent_length(X, y := check_targets(y, *rules))
    return X, y


def _filled(X: Any, weight: float, dtype: Any) -> Array:
    return np.full(X.shape[0], weight, dtype)


def _chunk_of_weights(weights: Any, dtype: Any) -> Array:
    # A chunk's may all be zero, which `check_sample_weight` would refuse.
    weights = check_array(weights, ensure_2d=False, dtype=dtype, order="C", input_name="sample_weight")
    if weights.min() < 0:
        check_sample_weight(weights, weights, ensure_non_negative=True)
    return np.require(weights, None, ("A", "E"))


def _require_weight(has_weight: int) -> None:
    if not has_weight:
        check_sample_weight(np.zeros(1), np.zeros(1))  # which raises, since 1.9
        raise ValueError("the weights are all zero")


def chunked_weights(sample_weight: Any, X: ChunkedArray, dtype: Any = None) -> ChunkedArray:
    """`check_sample_weight`. None may be negative, and one at least must be positive."""
    form = np.empty(0, dtype or np.float64)
    if sample_weight is None or isinstance(sample_weight, Number):
        sample_weight = X.map(_filled, 1 if sample_weight is None else sample_weight, form.dtype, form=form)
    if sample_weight.ndim != 1:
        check_sample_weight(np.ones((1, *sample_weight.shape[1:])), np.ones(1))  # which raises
    weights = sample_weight.map(_chunk_of_weights, form.dtype, form=form)
    X.source.once(weights.apply(np.count_nonzero), _require_weight)
    return weights

"""The common regression errors, with stock's arithmetic. A value that is not finite shows in the result."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics

from sklearnex_uxl.estimators.metrics import vectors
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite
from sklearnex_uxl.stock import metrics as stock

# Takes the true and the predicted matrix, and the weights. Returns a value for each output.
Errors = Callable[[Array, Array, Array | None], Array]


def _squared(true: Array, predicted: Array, weights: Array | None) -> Array:
    gaps = true - predicted
    return vectors.mean(np.square(gaps, out=gaps), weights)


def _root_squared(true: Array, predicted: Array, weights: Array | None) -> Array:
    return np.sqrt(_squared(true, predicted, weights))


def _absolute(true: Array, predicted: Array, weights: Array | None) -> Array:
    gaps = predicted - true
    return vectors.mean(np.abs(gaps, out=gaps), weights)


def _relative(true: Array, predicted: Array, weights: Array | None) -> Array:
    return vectors.mean(
        np.abs(predicted - true) / np.maximum(np.abs(true), true.dtype.type(np.finfo(float).eps)), weights
    )


def _r2(true: Array, predicted: Array, weights: Array | None) -> Array:
    squares = (np.square(gaps, out=gaps) for gaps in (true - predicted, true - vectors.mean(true, weights)))
    left, total = ((own if weights is None else weights[:, None] * own).sum(axis=0) for own in squares)
    return 1 - left / total + 0 * total  # which is NaN if `total` has overflowed


def _dtype(*given: tuple[Any, Array | None]) -> Any:
    """That of the floats among the predictions, the targets and the weights. A list has none."""
    counted = given[:1] if stock.ERRORS_FOLLOW_PREDICTIONS else given
    sizes = [
        own.itemsize
        for y, own in counted
        if own is not None and own.dtype.kind == "f" and hasattr(y, "dtype")
    ]
    return np.float32 if sizes and max(sizes) == 4 else np.float64


def _error(
    errors: Errors, y_true: Any, y_pred: Any, *, sample_weight: Any, multioutput: Any, **unused: Any
) -> Any:
    if type(multioutput) is not str or multioutput not in ("uniform_average", "raw_values"):
        raise Declined("weights for the outputs are not supported")
    true = vectors.numbers(y_true)
    predicted, weights = vectors.numbers(y_pred, len(true)), vectors.weights(sample_weight, len(true))
    if true.size != predicted.size:
        raise BadInput("the arguments have different numbers of outputs")
    dtype = _dtype((y_pred, predicted), (y_true, true), (sample_weight, weights))
    with np.errstate(all="ignore"):
        true, predicted = (own.astype(dtype, copy=False).reshape(len(own), -1) for own in (true, predicted))
        values = errors(true, predicted, None if weights is None else weights.astype(dtype, copy=False))
        mean = values[0] if len(values) == 1 else values.mean()
    if not abs(mean) < np.inf:
        raise NotFinite
    return values if multioutput == "raw_values" else float(mean)


OVERRIDES = tuple(
    vectors.metric(subject, functools.partial(_error, errors))
    for subject, errors in (
        (metrics.mean_squared_error, _squared),
        (metrics.root_mean_squared_error, _root_squared),
        (metrics.mean_absolute_error, _absolute),
        (metrics.mean_absolute_percentage_error, _relative),
        (metrics.r2_score, _r2),
    )
)

"""StandardScaler, MinMaxScaler and MaxAbsScaler. A fit reads X once, and a transform rounds as stock does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import FLOAT_DTYPES

from sklearnex_uxl.data.chunks import is_chunked
from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs, running, validators
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.moments import column_moments
from sklearnex_uxl.operations.scaling import Extremes, column_extremes, rescale
from sklearnex_uxl.stock import scalers as stock

_UNBOUNDED = (-np.inf, np.inf)
_NO_STEP = "with neither with_mean nor with_std there is nothing to compute"


def _check_standard_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Task:
    if not (model.with_mean or model.with_std):
        inputs.prefer_stock(X, _NO_STEP)
    return task("column_moments", X, weighted=sample_weight is not None)


def _running_moments(
    X: Array, last_mean: Array, last_variance: Array, last_sample_count: Array, sample_weight: Any = None
) -> tuple[Array, Array, Array]:
    if isinstance(sample_weight, np.ndarray) and sample_weight.min() < 0:
        raise Declined("a weight is negative")
    batch = column_moments(inputs.as_floats(X), sample_weight)
    return running.updated(X, last_mean, last_variance, last_sample_count, batch, sample_weight is not None)


def _check_range_fit(model: Any, X: Any, y: Any = None) -> Task:
    if isinstance(model, MinMaxScaler) and not model.feature_range[0] < model.feature_range[1]:
        raise BadInput("feature_range is empty")
    return task("column_extremes", X)


def _extremes(model: Any, X: Any, *kept: str) -> tuple[Array, Array, list[Array]]:
    """Count a batch, and return its extremes and the attributes `kept` from earlier batches, if any."""
    first = not hasattr(model, "n_samples_seen_")
    with inputs.validating():
        matrix = inputs.as_floats(validators.matrix(X, FLOAT_DTYPES))
    earlier = [] if first else [inputs.fitted_array(model, name, matrix.shape[1]) for name in kept]
    found = column_extremes(matrix)
    if not (np.isfinite(found.lowest).all() and np.isfinite(found.highest).all()):
        if not is_chunked(X):  # whose validation has found any infinity
            raise BadInput("a column holds infinity, or nothing but NaN")
        found = Extremes(*np.where(found.lowest <= found.highest, [found.lowest, found.highest], np.nan))
    validators.names(model, X, reset=first)
    model.n_samples_seen_ = len(matrix) + (0 if first else model.n_samples_seen_)
    return found.lowest, found.highest, earlier


def _fit_min_max(model: Any, X: Any, y: Any = None) -> Any:
    lowest, highest, earlier = _extremes(model, X, "data_min_", "data_max_")
    low, high = stock.target_range(model, lowest.dtype)
    if earlier:
        lowest, highest = np.minimum(earlier[0], lowest), np.maximum(earlier[1], highest)
    model.data_min_, model.data_max_, model.data_range_ = lowest, highest, highest - lowest
    model.scale_ = (high - low) / stock.without_zeros(model.data_range_)
    model.min_ = low - lowest * model.scale_
    return model


def _fit_max_abs(model: Any, X: Any, y: Any = None) -> Any:
    lowest, highest, earlier = _extremes(model, X, "max_abs_")
    model.max_abs_ = np.max([np.abs(lowest), np.abs(highest), *earlier], axis=0)
    model.scale_ = stock.without_zeros(model.max_abs_)
    return model


class _Map(NamedTuple):
    """A transform, by the names of its factors. The inverse takes the other steps, and does not clip."""

    shift: str | None
    scale: str | None
    divide: bool
    bounds: tuple[Any, Any] = _UNBOUNDED
    rounded: bool = False  # whether the factors are first rounded to the dtype of X


def _standard_map(model: Any) -> _Map:
    if not (model.with_mean or model.with_std):
        raise Declined(_NO_STEP)
    names = "mean_" if model.with_mean else None, "scale_" if model.with_std else None
    return _Map(*names, divide=True, rounded=stock.ROUNDS_STANDARD_FACTORS)


def _min_max_map(model: Any) -> _Map:
    return _Map("min_", "scale_", False, model.feature_range if model.clip else _UNBOUNDED)


def _max_abs_map(model: Any) -> _Map:
    return _Map(None, "scale_", True, (-1, 1) if getattr(model, "clip", False) else _UNBOUNDED)


def _factors(model: Any, steps: _Map, X: Array, divide: bool) -> Array:
    """The shift and the scale. Where one is missing, what stands in leaves even the sign of zero alone."""
    given = [fitted and inputs.fitted_array(model, fitted, X.shape[1]) for fitted in steps[:2]]
    dtype = X.dtype if steps.rounded else np.result_type(*(part for part in given if part is not None))
    factors = np.empty((2, X.shape[1]), dtype)
    with np.errstate(over="ignore"):
        factors[0] = (0.0 if divide else -0.0) if given[0] is None else given[0]
        factors[1] = 1 if given[1] is None else given[1]
    if not (np.isfinite(factors).all() and factors[1].all()):
        raise Declined("a fitted factor is not finite, or a scale is zero")
    return factors


def _transform_override(subject: type, method: str, map_of: Callable[[Any], _Map]) -> Override:
    forward = method == "transform"

    def check(model: Any, X: Any, copy: Any = None) -> Task:
        _, columns = shape_of(X)
        steps = map_of(model)
        inputs.fitted_array(model, steps.scale or "mean_", columns)
        if copy is not None and subject is not StandardScaler:
            raise BadInput("only StandardScaler takes copy")
        return task("rescale", X)

    def run(model: Any, X: Any, copy: Any = None) -> Array:
        steps, copy = map_of(model), model.copy if copy is None else copy
        divide = steps.divide == forward
        with inputs.validating():
            checked = validators.matrix(X, FLOAT_DTYPES, force_writeable=not copy)
            low, high = (float(checked.dtype.type(end)) for end in (steps.bounds if forward else _UNBOUNDED))
        matrix = inputs.as_floats(checked)
        if not (low <= high and (copy or matrix is checked)):
            raise Declined("feature_range is empty, or X is to be changed in place and is not aligned")
        shift, scale = _factors(model, steps, matrix, divide)
        converted = isinstance(X, np.ndarray) and not np.may_share_memory(X, matrix)
        if forward and not copy:  # a refusal must come before X changes
            inputs.check_columns(model, X)
        result = rescale(matrix, shift, scale, (low, high), divide=divide, in_place=converted or not copy)
        if forward and copy:
            inputs.check_columns(model, X)
        return result

    return Override(subject, method, check, run)


_RUNNING_MOMENTS = (Seam(stock.RUNNING_MOMENTS, _running_moments),)
_MAPS = {StandardScaler: _standard_map, MinMaxScaler: _min_max_map, MaxAbsScaler: _max_abs_map}

# Stock's `fit` forgets the earlier batches and takes the steps of `partial_fit`.
OVERRIDES = (
    Override(StandardScaler, "fit", _check_standard_fit, seams=_RUNNING_MOMENTS),
    Override(StandardScaler, "partial_fit", _check_standard_fit, seams=_RUNNING_MOMENTS),
    Override(MinMaxScaler, "fit", _check_range_fit),
    Override(MinMaxScaler, "partial_fit", _check_range_fit, _fit_min_max),
    Override(MaxAbsScaler, "fit", _check_range_fit),
    Override(MaxAbsScaler, "partial_fit", _check_range_fit, _fit_max_abs),
    *(
        _transform_override(subject, method, map_of)
        for subject, map_of in _MAPS.items()
        for method in ("transform", "inverse_transform")
    ),
)

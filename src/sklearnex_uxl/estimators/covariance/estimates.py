"""EmpiricalCovariance, ShrunkCovariance, LedoitWolf and OAS, from the moments of X."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.covariance import OAS, EmpiricalCovariance, LedoitWolf, ShrunkCovariance, log_likelihood

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, row_access
from sklearnex_uxl.estimators.covariance.fourth_moment import fourth_moment
from sklearnex_uxl.estimators.covariance.precision import finite, precision_root, pseudo_inverse
from sklearnex_uxl.estimators.roots import require_room_for_scatter
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.moments import moments, project
from sklearnex_uxl.stock import covariance as stock


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    if rows < 2:
        raise Declined("there is one row")
    found = task("moments", X, precision=model.store_precision)
    if found.dtype == "float32" or not isinstance(model, ShrunkCovariance | LedoitWolf | OAS):
        require_room_for_scatter(rows // 2, columns)  # and for its eigenvectors, in float64
    return found


def _fit(subject: type, model: Any, X: Any, y: Any = None) -> Any:
    X = inputs.unconverted_matrix(model, X, stock.validated_dtype(model))
    given, X = X.dtype, inputs.as_floats(X)

    with np.errstate(all="ignore"):
        mean, covariance = _ESTIMATES[subject](model, X, given)
        precision = pseudo_inverse(finite(covariance)) if model.store_precision else None
        model.precision_ = (
            None if precision is None else finite(precision.astype(covariance.dtype, copy=False))
        )
    model.location_ = mean if model.assume_centered and not stock.keeps_dtype(model) else mean.astype(X.dtype)
    model.covariance_ = covariance
    return model


def _moments(model: Any, X: Array, dtype: Any, *, fourth: bool = False) -> tuple[Array, Array, float]:
    """The mean and covariance in float64, from products in `dtype`, and if asked for the `fourth` moment."""
    options = {"centre": not model.assume_centered, "in_double": dtype == np.float64}
    found, powers = fourth_moment(X, **options) if fourth else (moments(X, None, None, **options), 0.0)
    return found.mean, found.scatter / len(X), powers / len(X)


def _empirical(model: Any, X: Array, given: Any) -> tuple[Array, Array]:
    """`given` is the dtype of X before it was made floats."""
    if model.assume_centered and given.kind in "iub" and given.itemsize < 8 and not stock.keeps_dtype(model):
        inputs.prefer_stock(X, "stock computes this in the integer type of X")
    dtype = X.dtype if model.assume_centered else np.float64
    mean, covariance, _ = _moments(model, X, dtype)
    return mean, covariance.astype(dtype, copy=False)


def _shrink(covariance: Array, shrinkage: float) -> Array:
    """Move the matrix, in place, towards the multiple of the identity that has the same trace."""
    level = covariance.trace() / len(covariance)
    covariance *= 1 - shrinkage
    covariance.flat[:: len(covariance) + 1] += shrinkage * level
    return covariance


def _shrunk(model: Any, X: Array, given: Any) -> tuple[Array, Array]:
    mean, covariance = _empirical(model, X, given)
    return mean, _shrink(covariance, model.shrinkage)


def _distance_to_sphere(covariance: Array) -> float:
    """The squared Frobenius distance to the multiple of the identity that has the same trace."""
    gap = covariance.copy()
    gap.flat[:: len(gap) + 1] -= covariance.trace() / len(gap)
    return np.square(gap, out=gap).sum()


def _ledoit_wolf(rows: int, fourth: float, covariance: Array, scalar: Any) -> Any:
    """The variance of the sample covariance, over its distance to the target (Ledoit and Wolf, 2004)."""
    noise = finite((fourth - np.square(covariance).sum()) / rows)
    distance = _distance_to_sphere(covariance)
    return scalar(min(noise / distance, 1)) if noise > 0 and distance > 0 else 0


def _oracle(rows: int, fourth: float, covariance: Array, scalar: Any) -> Any:
    """The oracle approximating shrinkage (Chen and others, 2010), in stock's form for many columns."""
    size = finite(np.square(covariance).sum() + covariance.trace() ** 2)
    distance = (rows + 1) * _distance_to_sphere(covariance)
    return scalar(size / distance) if size < distance else 1.0


def _shrunk_by(rule: Callable[[int, float, Array, Any], Any]) -> Callable[..., tuple[Array, Array]]:
    def estimate(model: Any, X: Array, given: Any) -> tuple[Array, Array]:
        dtype = np.dtype(np.float64) if model.assume_centered and not stock.keeps_dtype(model) else X.dtype
        mean, covariance, fourth = _moments(model, X, dtype, fourth=rule is _ledoit_wolf)
        if 0 < covariance.trace() < np.finfo(np.float64).tiny ** 0.45:
            raise Declined("the values are too small for their fourth powers")
        model.shrinkage_ = (
            rule(len(X), fourth, covariance, stock.shrinkage_type(model, dtype))
            if len(covariance) > 1
            else 0.0
        )
        return mean, _shrink(covariance, float(model.shrinkage_)).astype(dtype, copy=False)

    return estimate


def _check_score(model: Any, X_test: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X_test)
    inputs.fitted_array(model, "location_", columns)
    if rows < 2:
        raise Declined("there is one row")
    return task("moments", X_test)


def _score(model: Any, X_test: Any, y: Any = None) -> Any:
    location = model.location_
    X = inputs.query_matrix(X_test, len(location), dtype="numeric", beside=location.dtype)
    dtype = np.result_type(X, location)
    found = moments(X, None, None, centre=True, in_double=dtype == np.float64)
    with np.errstate(all="ignore"):
        apart = found.mean - location
        covariance = finite((found.scatter / len(X) + np.outer(apart, apart)).astype(dtype))
    inputs.check_columns(model, X_test)
    return log_likelihood(covariance, model.get_precision())


def _check_mahalanobis(model: Any, X: Any) -> Task:
    inputs.fitted_array(model, "location_", columns := shape_of(X)[1])
    return task("project", X, outputs=columns)


def _mahalanobis(model: Any, X: Any) -> Array:
    matrix = inputs.query_matrix(X, len(model.location_), dtype="numeric")
    root = np.ascontiguousarray(precision_root(model.get_precision(), matrix.shape[1]))
    out = np.empty(len(matrix))
    for rows in row_blocks(*matrix.shape):
        whitened = project(matrix[rows], model.location_, root, None)
        out[rows] = row_access.squared_lengths(whitened)
    finite(out)
    inputs.check_columns(model, X)
    return out


_ESTIMATES = {
    EmpiricalCovariance: _empirical,
    ShrunkCovariance: _shrunk,
    LedoitWolf: _shrunk_by(_ledoit_wolf),
    OAS: _shrunk_by(_oracle),
}

OVERRIDES = tuple(
    override
    for subject in _ESTIMATES
    for override in (
        Override(subject, "fit", _check_fit, functools.partial(_fit, subject)),
        Override(subject, "score", _check_score, _score),
        Override(subject, "mahalanobis", _check_mahalanobis, _mahalanobis),
    )
)

"""EmpiricalCovariance, ShrunkCovariance, LedoitWolf and OAS, from the moments of X."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.covariance import OAS, EmpiricalCovariance, LedoitWolf, ShrunkCovariance, log_likelihood

from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, declining_below
from sklearnex_uxl._estimators import inputs, queries, residents
from sklearnex_uxl._estimators.covariance.precision import finite, precision_root, pseudo_inverse
from sklearnex_uxl._estimators.roots import require_room_for_scatter
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Declined, Task
from sklearnex_uxl._operations.kmeans import own_squares
from sklearnex_uxl._operations.moments import Moments, moments, project
from sklearnex_uxl._stock import covariance as stock

# Set by `python -m benchmarks.sweep -k Covariance -k LedoitWolf -k OAS`. The first two count values of X.
SMALLEST_FIT = 100_000
SMALLEST_SCORE = 1_000_000
SMALLEST_DISTANCES = 20_000  # rows * columns * columns
NARROWEST_PRECISION = 50  # from this many columns, the precision alone gains
ROWS_PER_COLUMN = 5

_FEW_ROWS = "with so few rows, the pass over X is little of the work"


class Sums(NamedTuple):
    """What the estimates need to know of X. They read none of its values themselves."""

    X: Array
    given: Any  # its dtype before validation made it floats
    moments: Callable[[Any], Moments]  # from products in at least this dtype
    fourth: Callable[[Array], float]  # the mean fourth power of the rows' distances from this mean


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    if not (model.store_precision and columns >= NARROWEST_PRECISION):
        worth(rows * columns >= SMALLEST_FIT)
        worth(rows >= ROWS_PER_COLUMN * columns, _FEW_ROWS)
    if rows < 2:
        raise Declined("there is one row")
    found = task("moments", X, plain=False)
    if found.dtype == "float32" or not isinstance(model, ShrunkCovariance | LedoitWolf | OAS):
        require_room_for_scatter(rows // 2, columns)  # and for its eigenvectors, in float64
    return found


def _fit(subject: type, model: Any, X: Any, y: Any = None) -> Any:
    X = inputs.unconverted_matrix(model, X, stock.validated_dtype(model))
    given, X = X.dtype, inputs.as_floats(X)

    def second(dtype: Any) -> Moments:
        return moments(X, None, None, centre=not model.assume_centered, in_double=dtype == np.float64)

    def fourth(mean: Array) -> float:
        origin = mean.astype(X.dtype)
        squares = own_squares(X, origin, (mean - origin)[None], np.zeros(len(X), np.int32))
        return np.square(squares, out=squares).mean()

    return learn(subject, model, Sums(X, given, second, fourth))


def learn(subject: type, model: Any, sums: Sums) -> Any:
    with np.errstate(all="ignore"):
        mean, covariance = _ESTIMATES[subject](model, sums)
        precision = pseudo_inverse(finite(covariance)) if model.store_precision else None
        model.precision_ = (
            None if precision is None else finite(precision.astype(covariance.dtype, copy=False))
        )
    model.location_ = (
        mean if model.assume_centered and not stock.keeps_dtype(model) else mean.astype(sums.X.dtype)
    )
    model.covariance_ = covariance
    return model


def _moments(sums: Sums, dtype: Any) -> tuple[Array, Array]:
    """The mean and covariance in float64, from products in `dtype`."""
    found = sums.moments(dtype)
    return found.mean, found.scatter / len(sums.X)


def _empirical(model: Any, sums: Sums) -> tuple[Array, Array]:
    if (
        model.assume_centered
        and sums.given.kind in "iub"
        and sums.given.itemsize < 8
        and not stock.keeps_dtype(model)
    ):
        raise Declined("stock computes this in the integer type of X")
    dtype = sums.X.dtype if model.assume_centered else np.float64
    mean, covariance = _moments(sums, dtype)
    return mean, covariance.astype(dtype, copy=False)


def _shrink(covariance: Array, shrinkage: float) -> Array:
    """Move the matrix, in place, towards the multiple of the identity that has the same trace."""
    level = covariance.trace() / len(covariance)
    covariance *= 1 - shrinkage
    covariance.flat[:: len(covariance) + 1] += shrinkage * level
    return covariance


def _shrunk(model: Any, sums: Sums) -> tuple[Array, Array]:
    mean, covariance = _empirical(model, sums)
    return mean, _shrink(covariance, model.shrinkage)


def _distance_to_sphere(covariance: Array) -> float:
    """The squared Frobenius distance to the multiple of the identity that has the same trace."""
    gap = covariance.copy()
    gap.flat[:: len(gap) + 1] -= covariance.trace() / len(gap)
    return np.square(gap, out=gap).sum()


def _ledoit_wolf(sums: Sums, mean: Array, covariance: Array, scalar: Any) -> Any:
    """The variance of the sample covariance, over its distance to the target (Ledoit and Wolf, 2004)."""
    noise = finite((sums.fourth(mean) - np.square(covariance).sum()) / len(sums.X))
    distance = _distance_to_sphere(covariance)
    return scalar(min(noise / distance, 1)) if noise > 0 and distance > 0 else 0


def _oracle(sums: Sums, mean: Array, covariance: Array, scalar: Any) -> Any:
    """The oracle approximating shrinkage (Chen and others, 2010), in stock's form for many columns."""
    size = finite(np.square(covariance).sum() + covariance.trace() ** 2)
    distance = (len(sums.X) + 1) * _distance_to_sphere(covariance)
    return scalar(size / distance) if size < distance else 1.0


def _shrunk_by(rule: Callable[[Sums, Array, Array, Any], Any]) -> Callable[..., tuple[Array, Array]]:
    def estimate(model: Any, sums: Sums) -> tuple[Array, Array]:
        dtype = (
            np.dtype(np.float64) if model.assume_centered and not stock.keeps_dtype(model) else sums.X.dtype
        )
        mean, covariance = _moments(sums, dtype)
        if 0 < covariance.trace() < np.finfo(np.float64).tiny ** 0.45:
            raise Declined("the values are too small for their fourth powers")
        model.shrinkage_ = (
            rule(sums, mean, covariance, stock.shrinkage_type(model, dtype)) if len(covariance) > 1 else 0.0
        )
        return mean, _shrink(covariance, float(model.shrinkage_)).astype(dtype, copy=False)

    return estimate


@declining_below(values=SMALLEST_SCORE)
def _check_score(model: Any, X_test: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X_test)
    worth(rows * columns >= SMALLEST_SCORE)
    worth(rows >= ROWS_PER_COLUMN * columns, _FEW_ROWS)
    inputs.fitted_array(model, "location_", columns)
    if rows < 2:
        raise Declined("there is one row")
    return task("moments", X_test, plain=False)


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
    rows, columns = shape_of(X)
    worth(rows * columns * columns >= SMALLEST_DISTANCES or rows >= queries.FEWEST_ROWS)
    worth(2 * rows >= columns, _FEW_ROWS)
    inputs.fitted_array(model, "location_", columns)
    return task("project", X, outputs=columns)


def _mahalanobis(model: Any, X: Any) -> Array:
    matrix = inputs.query_matrix(X, len(model.location_), dtype="numeric")
    root = np.ascontiguousarray(precision_root(model.get_precision(), matrix.shape[1]))
    out = np.empty(len(matrix))
    for rows in row_blocks(*matrix.shape):
        whitened = project(matrix[rows], model.location_, root, None)
        out[rows] = residents.squared_lengths(whitened)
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
        Override(subject, "fit", _check_fit, functools.partial(_fit, subject), skips=stock.FIT_SKIPS),
        Override(subject, "score", _check_score, _score),
        Override(subject, "mahalanobis", _check_mahalanobis, _mahalanobis),
    )
)

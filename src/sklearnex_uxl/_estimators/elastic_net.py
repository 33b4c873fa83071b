"""Lasso and ElasticNet: stock's own coordinate descent, on the moments of X and y instead of the rows."""

from __future__ import annotations

import math
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso

from sklearnex_uxl._backends.native.library import has_widest_vectors
from sklearnex_uxl._dispatch import settings, threads
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, declining_below
from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._estimators.least_squares import check_linear_map, linear_map, set_solution, target_matrix
from sklearnex_uxl._estimators.roots import require_room_for_scatter
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.moments import Moments, moments
from sklearnex_uxl._stock import elastic_net as stock
from sklearnex_uxl._stock.least_squares import PREDICT_SKIPS

# Set by `python -m benchmarks.sweep -k Lasso.fit`, with each --order and --dtype.
# Our products are float64 whatever X is, and stock's copy is cheapest where X lies by column.
SMALLEST_FIT = {"float64": 100_000, "float32": 300_000}  # values of X
ROWS_PER_COLUMN = {"float64": 10, "float32": 30}
WIDEST = {"float64": 800, "float32": 400}  # with two threads and AVX-512

# The dual gap is a difference of sums as large as y'y, of which `tol` is a share.
_FINEST_TOLERANCE = 1e-13


class Path(NamedTuple):
    coefficients: Array  # a column for each penalty
    gaps: Array
    steps: list[int]


def check_descent(model: Any, has_l1: bool) -> None:
    """Decline the parameters with which descent on the moments would not do as stock does."""
    if not isinstance(model.precompute, bool | str):
        raise Declined("a precomputed Gram matrix is not supported")
    if model.tol < _FINEST_TOLERANCE:
        raise Declined("tol is finer than the rounding of a covariance matrix")
    if not (has_l1 or stock.SOLVES_WITHOUT_L1):
        raise Declined("an L1 penalty of zero is not supported with this scikit-learn")


def descend(
    model: Any,
    found: Moments,
    shape: tuple[int, int],
    target: int = 0,
    dtype: Any = np.float64,
    **options: Any,
) -> Path:
    """One target's path. As in stock, the weights are scaled to add up to the number of rows."""
    rows, columns = shape
    scale, own = rows / found.weight, columns + target
    gram, products = found.scatter[:columns, :columns] * scale, found.scatter[own, :columns] * scale
    for name in ("tol", "max_iter", "positive", "selection", "random_state"):
        options[name] = getattr(model, name)
    with inputs.validating():
        return Path(
            *stock.descend(
                gram.astype(dtype, copy=False), products, found.scatter[own, own] * scale, rows, **options
            )
        )


def weights_of(sample_weight: Any, X: Array) -> Array | None:
    return None if isinstance(sample_weight, Number) else inputs.row_weights(sample_weight, X)


def set_fit(model: Any, paths: list[Path], found: Moments, dtype: Any, y: Array) -> None:
    """Set the attributes from a path of one penalty for each target."""
    coefficients = np.hstack([path.coefficients for path in paths]).T
    gaps, steps = np.array([path.gaps[0] for path in paths], dtype), [path.steps[0] for path in paths]
    single = len(paths) == 1
    with np.errstate(over="ignore", invalid="ignore"):
        set_solution(model, coefficients[0] if single else coefficients, found, dtype, y)
    if not (np.isfinite(model.coef_).all() and np.isfinite(model.intercept_).all()):
        raise BadInput("the solution is not finite")
    model.dual_gap_, model.n_iter_ = (gaps[0], steps[0]) if single else (gaps, steps)


def check_parameters(model: Any) -> None:
    if model.alpha == 0:
        raise Declined("alpha=0 is not supported")
    check_descent(model, model.l1_ratio > 0)


def _pace(found: Task) -> float:
    """How our products fare beside stock's descent, which gains little from threads or wide vectors."""
    if found.layout == "resident" or settings.current().target_offload != "auto":
        return 1.0
    by_vectors = 1.0 if has_widest_vectors() else 0.6
    return by_vectors * min(threads.budget(), 2) / 2 * (0.75 if found.layout == "F" else 1.0)


@declining_below(values=SMALLEST_FIT["float64"])
def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Task:
    rows, columns = shape_of(X)
    worth(rows * columns >= SMALLEST_FIT["float64"])
    found, width = task("moments", X, plain=False), columns + math.prod(getattr(y, "shape", ())[1:])
    worth(rows * columns >= SMALLEST_FIT[found.dtype])
    worth(
        rows >= ROWS_PER_COLUMN[found.dtype] * width, "with so few rows, the covariance matrix saves no work"
    )
    worth(
        width <= WIDEST[found.dtype] * _pace(found),
        "with so many columns, the covariance matrix may cost more than the descent",
    )
    require_room_for_scatter(rows, width)
    check_parameters(model)
    if not check_input:
        raise Declined("check_input=False is not supported")
    return found


def starting_point(model: Any, X: Array, targets: int) -> Array:
    if not (model.warm_start and hasattr(model, "coef_")):
        return np.zeros((targets, X.shape[1]))
    shape = (X.shape[1],) if targets == 1 else (targets, X.shape[1])
    previous = inputs.fitted_array(model, "coef_", *shape)
    if previous.dtype != X.dtype and not model.fit_intercept:
        raise Declined("the warm start has another dtype than X")
    return np.array(previous, np.float64, order="C", ndmin=2)


def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    X, y = inputs.training_pair(model, X, y, dtype=inputs.FLOATS, y_numeric=True, multi_output=True)
    Y = target_matrix(y, X)
    starts = starting_point(model, X, Y.shape[1])
    found = moments(X, Y, weights_of(sample_weight, X), centre=bool(model.fit_intercept), in_double=True)
    return solve(model, X, y, found, starts)


def solve(model: Any, X: Array, y: Array, found: Moments, starts: Array) -> Any:
    """The fit from the moments. It reads no values of X or y."""
    inputs.random_source(model.random_state)
    paths = [
        descend(model, found, X.shape, target, alphas=[model.alpha], l1_ratio=model.l1_ratio, coef_init=start)
        for target, start in enumerate(starts)
    ]
    set_fit(model, paths, found, X.dtype, y)
    return model


def prediction(subject: type) -> Override:
    return Override(subject, "predict", check_linear_map, linear_map, skips=PREDICT_SKIPS, serves=("score",))


OVERRIDES = (
    *(Override(subject, "fit", _check_fit, _fit, skips=stock.FIT_SKIPS) for subject in (ElasticNet, Lasso)),
    *map(prediction, (ElasticNet, Lasso)),
)

"""Lasso and ElasticNet: stock's own coordinate descent, on the moments of X and y instead of the rows."""

from __future__ import annotations

from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import ElasticNet, Lasso

from sklearnex_uxl.data.spec import MATRICES, shape_of, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.linear_model import sparse_solvers, wide_descent
from sklearnex_uxl.estimators.linear_model.least_squares import (
    count_targets,
    linear_map,
    linear_query,
    set_solution,
    target_matrix,
)
from sklearnex_uxl.estimators.roots import require_room_for_scatter
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.moments import Moments, moments
from sklearnex_uxl.operations.sparse_linear import sparse_moments
from sklearnex_uxl.stock import elastic_net as stock
from sklearnex_uxl.stock.frames import uncounted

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


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Task:
    (rows, columns), targets = shape_of(X), count_targets(y)
    wide = wide_descent.task_if_wide(model, X)
    if not (wide or issparse(X)):
        require_room_for_scatter(rows, columns + targets)
    if model.alpha == 0:
        raise Declined("alpha=0 is not supported")
    check_descent(model, model.l1_ratio > 0)
    if not check_input:
        inputs.prefer_stock(X, "check_input=False is not supported")
    if not issparse(X):
        return wide or task("moments", X, targets=targets)
    if model.alpha * model.l1_ratio * rows < np.finfo(float).eps:
        raise Declined("an L1 penalty of zero is not supported on sparse input")
    return sparse_solvers.sparse_task(X, targets, "sparse_descent", centres=model.fit_intercept)


def _starting_point(model: Any, X: Array, targets: int) -> Array:
    if not (model.warm_start and hasattr(model, "coef_")):
        return np.zeros((targets, X.shape[1]))
    shape = (X.shape[1],) if targets == 1 else (targets, X.shape[1])
    previous = inputs.fitted_array(model, "coef_", *shape)
    if previous.dtype != X.dtype and not model.fit_intercept:
        raise Declined("the warm start has another dtype than X")
    return np.array(previous, np.float64, order="C", ndmin=2)


@uncounted
def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    if wide_descent.is_chosen():
        return current_call().as_stock()
    # Stock converts sparse X to CSC, which narrows a matrix's indices, and then refuses 64-bit ones.
    is_short = issparse(X) and X.format == "csr" and X.indices.dtype == X.indptr.dtype == np.int32
    formats = {"accept_sparse": "csr" if is_short else "csc", "accept_large_sparse": False}
    X, y = inputs.training_pair(
        model, X, y, dtype=inputs.FLOATS, y_numeric=True, multi_output=True, **formats
    )
    Y = target_matrix(y, X)
    starts, weights = _starting_point(model, X, Y.shape[1]), weights_of(sample_weight, X)
    source, centre = inputs.random_source(model.random_state), bool(model.fit_intercept)
    if not issparse(X):
        found = moments(X, Y, weights, centre=centre, in_double=True)
    elif current_call().main_operation == "sparse_moments":
        found = sparse_moments(X.tocsr(), Y, weights, centre=centre)
    else:
        gaps, sweeps, found = sparse_solvers.elastic_net(model, X, Y, weights, starts, source)
        ends = zip(starts, gaps, sweeps, strict=True)
        set_fit(model, [Path(own[:, None], [gap], [count]) for own, gap, count in ends], found, X.dtype, y)
        return model
    paths = [
        descend(model, found, X.shape, target, alphas=[model.alpha], l1_ratio=model.l1_ratio, coef_init=start)
        for target, start in enumerate(starts)
    ]
    set_fit(model, paths, found, X.dtype, y)
    return model


OVERRIDES = (
    *(
        Override(subject, "fit", _check_fit, _fit, (wide_descent.SEAM,), accepts=MATRICES)
        for subject in (ElasticNet, Lasso)
    ),
    *(linear_query(subject, "predict", linear_map, "score") for subject in (ElasticNet, Lasso)),
)

"""LinearRegression and Ridge, solved from the moments of X and y."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.linear_model import LinearRegression, Ridge

from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, declining, declining_below
from sklearnex_uxl._estimators import inputs, queries
from sklearnex_uxl._estimators.roots import (
    Root,
    cholesky,
    clear_singular_values,
    require_room_for_scatter,
    square_root,
)
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.moments import Moments, moments, project
from sklearnex_uxl._stock import least_squares as stock

# Set by `python -m benchmarks.sweep -k LinearRegression -k Ridge`.
SMALLEST_FIT = 20_000  # values of X
ROWS_PER_COLUMN = 3


@declining_below(values=SMALLEST_FIT)
def check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    rows, columns = shape_of(X)
    worth(rows * columns >= SMALLEST_FIT)
    if model.positive:
        raise Declined("positive=True is not supported")
    if (solver := getattr(model, "solver", "auto")) not in ("auto", "cholesky"):
        raise Declined(f"the {solver} solver is not supported")
    width = columns + math.prod(getattr(y, "shape", ())[1:])
    worth(rows >= ROWS_PER_COLUMN * width, "with so few rows, the covariance matrix saves no work")
    worth(width <= 2 * columns + 16, "with so many targets, their covariance would be most of the work")
    require_room_for_scatter(rows, width)
    return task(
        "moments", X, plain=False, stock="factors" if isinstance(model, LinearRegression) else "copies"
    )


def target_matrix(y: Any, X: Array) -> Array:
    """y as a matrix, rounded to the dtype of X as stock rounds it."""
    if not isinstance(y, np.ndarray) or y.dtype.kind not in "fiub":
        raise Declined("y is not a dense array of numbers")
    with np.errstate(over="ignore"):
        return y.astype(X.dtype, copy=False).reshape(len(y), -1)


def set_solution(model: Any, coefficients: Array, found: Moments, dtype: Any, y: Array) -> None:
    """Set ``coef_``, and ``intercept_`` from the means of X and y in `found`."""
    columns = coefficients.shape[-1]
    model.coef_, model.intercept_ = coefficients.astype(dtype), 0.0
    if model.fit_intercept:
        # From the rounded coefficients, which are the ones that predictions use.
        intercepts = (found.mean[columns:] - found.mean[:columns] @ model.coef_.T).astype(dtype)
        model.intercept_ = intercepts[0] if y.ndim == 1 else intercepts


def _fit_plain(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    given = X
    X, y = inputs.training_pair(model, X, y, y_numeric=True, multi_output=True)
    data = X, target_matrix(y, X), inputs.row_weights(sample_weight, X)
    found = moments(*data, centre=bool(model.fit_intercept), in_double=True)
    solve_plain(model, X, y, found, square_root(*data, found, bool(model.fit_intercept)))
    stock.overwrite_input(model, given, X, found.mean, data[2])
    return model


@functools.cache
def _rank_type() -> type:
    """Stock's ``rank_`` is SciPy's, whose type changed in 1.18."""
    return type(linalg.lstsq(np.eye(2), np.ones(2))[2])


def solve_plain(model: Any, X: Array, y: Array, found: Moments, root: Root) -> Any:
    """LinearRegression's fit. It reads no values of X or y."""
    cutoff = stock.singular_cutoff(model, X)
    singular = clear_singular_values(root.matrix, X.dtype)
    if singular is not None and singular[-1] > 2 * cutoff * singular[0]:
        solution, rank = linalg.solve_triangular(*root, check_finite=False), _rank_type()(len(singular))
    else:
        solution, _, rank, singular = linalg.lstsq(*root, cond=cutoff, check_finite=False)
    model.rank_, model.singular_ = min(rank, len(X)), singular[: len(X)].astype(X.dtype)
    set_solution(model, solution[:, 0] if y.ndim == 1 else solution.T, found, X.dtype, y)
    return model


def _solve_penalised(scatter: Array, products: Array, alpha: float, X: Array) -> Array:
    matrix, eps = scatter.copy(), np.finfo(X.dtype).eps
    matrix.flat[:: len(matrix) + 1] += alpha
    factor, condition = cholesky(matrix)
    # On wide data stock solves the dual problem, which may be sound when this one is not.
    if not condition > (0 if X.shape[0] >= X.shape[1] else eps**0.5):
        raise Declined("the penalised covariance matrix is singular")
    if condition < 10 * eps:
        if not (factor.diagonal() ** 2 / matrix.diagonal()).min() > 100 * eps:
            raise Declined("the penalised covariance matrix is close to singular")
        # Only the columns' scales differ, which does no harm. SciPy warns stock of it all the same.
        with inputs.validating():
            linalg.solve(matrix.astype(X.dtype), products.astype(X.dtype), assume_a="pos")
    return linalg.cho_solve((factor, False), products, check_finite=False).T


def _fit_ridge(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X, y = inputs.training_pair(model, X, y, dtype=inputs.FLOATS, y_numeric=True, multi_output=True)
    return solve_ridge(model, X, y, sample_weight)


def solve_ridge(model: Any, X: Array, y: Array, sample_weight: Any) -> Any:
    """Ridge's fit, on validated X and y. The model is unchanged if this declines."""
    Y, columns = target_matrix(y, X), X.shape[1]
    with inputs.validating():
        alphas = np.broadcast_to(np.asarray(model.alpha, X.dtype).ravel(), Y.shape[1])
    if not np.isfinite(alphas).all():
        raise BadInput("alpha is not finite")
    found = moments(
        X, Y, inputs.row_weights(sample_weight, X), centre=bool(model.fit_intercept), in_double=False
    )
    scatter, products = found.scatter[:columns, :columns], found.scatter[:columns, columns:]
    coefficients = np.empty((len(alphas), columns))
    for alpha in np.unique(alphas):
        coefficients[alphas == alpha] = _solve_penalised(
            scatter, products[:, alphas == alpha], float(alpha), X
        )
    set_solution(model, coefficients[0] if len(alphas) == 1 else coefficients, found, X.dtype, y)
    model.n_iter_, model.solver_ = None, "cholesky"
    return model


def count_outputs(model: Any, columns: int) -> int:
    """The outputs of `linear_map`, given that the fitted attributes suit X's `columns`."""
    several = np.ndim(getattr(model, "coef_", 0)) == 2
    coefficients = inputs.fitted_array(model, "coef_", *((None, columns) if several else (columns,)))
    outputs = len(coefficients) if several else 1
    intercept = model.intercept_
    plain = type(intercept) in (np.ndarray, np.memmap) and intercept.dtype in inputs.FLOATS
    if not (plain or isinstance(intercept, float | np.float32)) or np.shape(intercept) not in (
        (),
        (outputs,),
    ):
        raise Declined("intercept_ has an unexpected type or shape")
    return outputs


@declining(queries.is_small_or_sparse)
def check_linear_map(model: Any, X: Any) -> Task:
    """The check for any method that is little more than `linear_map`."""
    _, columns = queries.shape_worth_a_query(X)
    return queries.projection_task(X, count_outputs(model, columns))


def linear_map(model: Any, X: Any) -> Array:
    """``X @ coef_.T + intercept_``, with stock's validation."""
    coefficients, intercept = model.coef_, model.intercept_
    matrix = inputs.query_matrix(X, coefficients.shape[-1], dtype="numeric", beside=coefficients.dtype)
    directions = np.atleast_2d(coefficients).astype(
        np.result_type(matrix, coefficients, intercept), copy=False
    )
    values = project(matrix, None, directions, np.broadcast_to(intercept, len(directions)))
    inputs.check_columns(model, X)
    return values if coefficients.ndim == 2 else values[:, 0]


@declining(queries.is_small_or_sparse)
def check_class_scores(model: Any, X: Any) -> Task:
    return check_linear_map(model, X)


def class_scores(model: Any, X: Any) -> Array:
    """A linear classifier's ``decision_function``."""
    scores = linear_map(model, X)
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


OVERRIDES = (
    Override(LinearRegression, "fit", check_fit, _fit_plain, skips=stock.FIT_SKIPS),
    Override(Ridge, "fit", check_fit, _fit_ridge, skips=stock.FIT_SKIPS),
    *(
        Override(
            subject, "predict", check_linear_map, linear_map, skips=stock.PREDICT_SKIPS, serves=("score",)
        )
        for subject in (LinearRegression, Ridge)
    ),
)

"""LinearRegression and Ridge, solved from the moments of X and y."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from scipy import linalg, optimize
from scipy.sparse import issparse
from sklearn.linear_model import LinearRegression, Ridge

from sklearnex_uxl.data.chunks import map_rows
from sklearnex_uxl.data.spec import MATRICES, shape_of, task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.cancellation import may_spoil_predictions, needs_double
from sklearnex_uxl.estimators.factors import factor
from sklearnex_uxl.estimators.linear_model import sparse_solvers
from sklearnex_uxl.estimators.linear_model.ridge_solvers import by_svd, solve_penalised
from sklearnex_uxl.estimators.roots import Root, clear_singular_values, require_room_for_scatter, row_space
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl.operations.logistic import best_classes
from sklearnex_uxl.operations.moments import Moments, project
from sklearnex_uxl.stock import least_squares as stock


def count_targets(y: Any) -> int:
    return math.prod(getattr(y, "shape", ())[1:])


def check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    is_plain, solver = isinstance(model, LinearRegression), getattr(model, "solver", "auto")
    if model.positive and not is_plain:
        raise Declined("positive=True is not supported")
    if model.positive:
        inputs.prefer_stock(X, "positive=True is not supported")
    if issparse(X):
        if solver not in ("auto", "sparse_cg"):
            raise Declined(f"the {solver} solver is not supported on sparse input")
        return sparse_solvers.sparse_task(X, count_targets(y), "sparse_product")
    if solver == "svd":
        inputs.prefer_stock(X, "the svd solver is not supported")
    elif solver not in ("auto", "cholesky"):
        raise Declined(f"the {solver} solver is not supported")
    (rows, columns), targets = shape_of(X), count_targets(y)
    require_room_for_scatter(rows, columns + targets)
    return task("moments", X, targets=targets, stock="factors" if is_plain else "copies")


def _as_columns(y: Array, dtype: Any) -> Array:
    with np.errstate(over="ignore"):
        return y.astype(dtype, copy=False).reshape(len(y), -1)


def target_matrix(y: Any, X: Array) -> Array:
    """y as a matrix, rounded to the dtype of X as stock rounds it."""
    if issparse(y) or y.dtype.kind not in "fiub":
        raise Declined("y is not a dense array of numbers")
    return map_rows(_as_columns, y, X.dtype)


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
    found, root = factor(*data, centre=bool(model.fit_intercept), in_double=True)
    solution = _positive_solution(root()) if model.positive else _shortest_solution(model, X, root())
    set_solution(model, solution[:, 0] if y.ndim == 1 else solution.T, found, X.dtype, y)
    stock.overwrite_input(model, given, X, found.mean, data[2])
    return model


@functools.cache
def _rank_type() -> type:
    """Stock's ``rank_`` is SciPy's, whose type changed in 1.18."""
    return type(linalg.lstsq(np.eye(2), np.ones(2))[2])


def _positive_solution(root: Root) -> Array:
    return np.column_stack([optimize.nnls(root.matrix, target)[0] for target in root.targets.T])


def _shortest_solution(model: Any, X: Array, root: Root) -> Array:
    """It also sets the rank and the singular values."""
    cutoff = stock.singular_cutoff(model, X)
    space = row_space(root.matrix, X.dtype)
    singular = clear_singular_values(space, X.dtype) if space else None
    if space and singular is not None and singular[-1] > 2 * cutoff * singular[0]:
        solution, rank = space.shortest_solution(root.targets), _rank_type()(len(singular))
        singular = np.concatenate([singular, np.zeros(len(root.matrix) - len(singular))])
    else:
        solution, _, rank, singular = linalg.lstsq(*root, cond=cutoff, check_finite=False)
    model.rank_, model.singular_ = min(rank, len(X)), singular[: len(X)].astype(X.dtype)
    return solution


def _fit_ridge(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X, y = inputs.training_pair(
        model,
        X,
        y,
        dtype=inputs.FLOATS,
        y_numeric=True,
        multi_output=True,
        accept_sparse=["csr", "csc", "coo"],
    )
    return solve_ridge(model, X, y, sample_weight)


def solve_ridge(model: Any, X: Array, y: Array, sample_weight: Any) -> Any:
    """Ridge's fit, on validated X and y. The model is unchanged if this declines."""
    Y, columns = target_matrix(y, X), X.shape[1]
    with inputs.validating():
        alphas = np.broadcast_to(np.asarray(model.alpha, X.dtype).ravel(), Y.shape[1])
    if not np.isfinite(alphas).all():
        raise BadInput("alpha is not finite")
    weights = inputs.row_weights(sample_weight, X)
    if issparse(X):
        coefficients, found = sparse_solvers.ridge(model, X, Y, weights, alphas)
        set_solution(model, coefficients[0] if len(alphas) == 1 else coefficients, found, X.dtype, y)
        model.n_iter_, model.solver_ = None, "sparse_cg"
        return model
    found, root = factor(X, Y, weights, centre=bool(model.fit_intercept), in_double=False)
    scatter, products = found.scatter[:columns, :columns], found.scatter[:columns, columns:]

    def root_for(targets: Array) -> Root:
        return Root(root().matrix, root().targets[:, targets])

    coefficients, solvers = np.empty((len(alphas), columns)), set()
    for alpha in np.unique(alphas):
        own = alphas == alpha
        if model.solver == "svd":
            solution, solver = by_svd(root_for(own), float(alpha)), "svd"
        else:
            own_root = functools.partial(root_for, own)
            solution, solver = solve_penalised(scatter, products[:, own], float(alpha), X, own_root)
        coefficients[own] = solution.T
        solvers.add(solver)
    set_solution(model, coefficients[0] if len(alphas) == 1 else coefficients, found, X.dtype, y)
    model.n_iter_, model.solver_ = None, "svd" if "svd" in solvers else "cholesky"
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


def check_linear_map(model: Any, X: Any) -> Task:
    """The check for any method that is little more than `linear_map`."""
    return task("project", X, outputs=count_outputs(model, shape_of(X)[1]))


def linear_query(
    subject: type, method: str, run: Any, *entry_methods: str, check: Any = check_linear_map
) -> Override:
    return Override(subject, method, check, run, entry_methods=entry_methods, required=may_spoil_predictions)


def _project_in_double(X: Array, directions: Array, bias: Array) -> Array:
    values, directions = np.empty((len(X), len(directions)), X.dtype), directions.astype(np.float64)
    try:
        with np.errstate(over="raise"):
            for rows in row_blocks(*values.shape):
                values[rows] = project(X[rows], None, directions, bias)
    except FloatingPointError as error:
        raise NotFinite from error
    return values


def linear_map(model: Any, X: Any) -> Array:
    """``X @ coef_.T + intercept_``, with stock's validation."""
    coefficients, intercept = model.coef_, model.intercept_
    matrix = inputs.query_matrix(X, coefficients.shape[-1], dtype="numeric", beside=coefficients.dtype)
    directions = np.atleast_2d(coefficients).astype(
        np.result_type(matrix, coefficients, intercept), copy=False
    )
    bias = np.full(len(directions), intercept)
    if needs_double(matrix, directions, bias):
        values = _project_in_double(matrix, directions, bias)
    else:
        values = project(matrix, None, directions, bias)
    inputs.check_columns(model, X)
    return values if coefficients.ndim == 2 else values[:, 0]


def class_scores(model: Any, X: Any) -> Array:
    """A linear classifier's ``decision_function``."""
    scores = linear_map(model, X)
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


def class_labels(model: Any, X: Any) -> Array:
    scores = class_scores(model, X)
    return np.take(
        model.classes_, (scores > 0).astype(np.intp) if scores.ndim == 1 else best_classes(scores), axis=0
    )


OVERRIDES = (
    Override(LinearRegression, "fit", check_fit, _fit_plain),
    Override(Ridge, "fit", check_fit, _fit_ridge, accepts=MATRICES),
    *(linear_query(subject, "predict", linear_map, "score") for subject in (LinearRegression, Ridge)),
)

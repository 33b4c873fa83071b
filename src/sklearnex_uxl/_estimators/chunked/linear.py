"""LinearRegression and Ridge from the merged QR factor, and Lasso and ElasticNet from the moments."""

from __future__ import annotations

import functools
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from scipy import linalg, optimize
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.utils import check_array

from sklearnex_uxl._estimators import elastic_net, least_squares
from sklearnex_uxl._estimators.chunked.data import Chunk, Data
from sklearnex_uxl._estimators.chunked.factors import Factor, triangle
from sklearnex_uxl._estimators.roots import Root
from sklearnex_uxl._operations.contract import Array, BadInput, Declined
from sklearnex_uxl._operations.moments import Moments, moments

# A column of which less than this share is new counts as a combination of the others.
_LEAST_SHARE = 1e-13


def _targets(chunk: Chunk) -> Array:
    y = check_array(chunk.y, ensure_2d=False, input_name="y", estimator=chunk.owner)
    return least_squares.target_matrix(y, chunk.X)


def _factor(centre: bool, chunk: Chunk) -> Factor:
    return Factor.of(chunk.X, _targets(chunk), chunk.weights, centre)


def _moments(centre: bool, chunk: Chunk) -> Moments:
    return moments(chunk.X, _targets(chunk), chunk.weights, centre=centre, in_double=True)


def _summed(step: Callable[..., Any], model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Data, Any]:
    data = Data.for_fit(model, X, y, sample_weight, multi_output=True)
    return data, data.reduce(functools.partial(step, bool(model.fit_intercept)))


def _fit_plain(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    data, found = _summed(_factor, model, X, y, sample_weight)
    if not model.positive:
        return least_squares.solve_plain(model, data.outline(), data.sample_y, found.moments, found.root)
    matrix, targets = found.root
    solution = np.array([optimize.nnls(matrix, target)[0] for target in targets.T])
    solution = solution[0] if data.sample_y.ndim == 1 else solution
    least_squares.set_solution(model, solution, found.moments, data.dtype, data.sample_y)
    return model


def _by_qr(root: Root, alpha: float) -> Array | None:
    """Least squares with a row of penalty for each column, or ``None`` if that is singular."""
    columns = len(root.matrix)
    stack = np.block([[*root], [alpha**0.5 * np.eye(columns), np.zeros_like(root.targets)]])
    norms, rows = np.linalg.norm(stack[:, :columns], axis=0), triangle(stack, columns)
    if not (np.abs(rows.diagonal()) > _LEAST_SHARE * norms).all():
        return None
    return linalg.solve_triangular(rows[:, :columns], rows[:, columns:], check_finite=False)


def _by_svd(root: Root, alpha: float) -> Array:
    left, values, right = linalg.svd(root.matrix, check_finite=False)
    kept = values > _LEAST_SHARE * values[0]
    gains = values[kept] / (values[kept] ** 2 + alpha)
    return right[kept].T * gains @ (left[:, kept].T @ root.targets)


def _fit_ridge(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    data, found = _summed(_factor, model, X, y, sample_weight)
    matrix, targets = found.root
    alphas = np.asarray(model.alpha, data.dtype).ravel()
    if len(alphas) not in (1, targets.shape[1]) or not (np.isfinite(alphas) & (alphas >= 0)).all():
        raise BadInput("alpha is not a finite penalty for all targets, or for each")
    alphas = np.broadcast_to(alphas, targets.shape[1])
    coefficients, solver = np.empty(targets.shape), "svd" if model.solver == "svd" else "cholesky"
    for alpha in np.unique(alphas):
        root = Root(matrix, targets[:, alphas == alpha])
        if solver == "svd" or (solution := _by_qr(root, float(alpha))) is None:
            solution, solver = _by_svd(root, float(alpha)), "svd"
        coefficients[:, alphas == alpha] = solution
    coefficients = coefficients[:, 0] if len(alphas) == 1 else coefficients.T
    least_squares.set_solution(model, coefficients, found.moments, data.dtype, data.sample_y)
    model.n_iter_, model.solver_ = None, solver
    return model


def _fit_sparse(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    data, found = _summed(_moments, model, X, y, None if isinstance(sample_weight, Number) else sample_weight)
    starts = elastic_net.starting_point(model, data.outline(), len(found.mean) - data.columns)
    return elastic_net.solve(model, data.outline(), data.sample_y, found, starts)


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    if subject is LinearRegression:
        return _fit_plain
    if subject is not Ridge:
        elastic_net.check_parameters(model)
        return _fit_sparse
    if model.positive or model.solver not in ("auto", "cholesky", "svd"):
        raise Declined("only the solvers 'auto', 'cholesky' and 'svd' are supported, without positive=True")
    return _fit_ridge

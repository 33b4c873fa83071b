"""Ridge's coefficients, a column for each target: from the scatter, or if that is singular from its root."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.roots import Root, cholesky, row_space, triangle
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.stock.frames import from_stock

# A column of which less than this share is new counts as a combination of the others.
_LEAST_SHARE = 1e-13
# Down to this share of a column's square, the root's own normal equations keep six digits or more.
_LEAST_PIVOT = 1e-10


def by_qr(root: Root, alpha: float) -> Array | None:
    """Least squares with a row of penalty for each column, or ``None`` if that is singular."""
    columns = len(root.matrix)
    stack = np.block([[*root], [alpha**0.5 * np.eye(columns), np.zeros_like(root.targets)]])
    norms, rows = np.linalg.norm(stack[:, :columns], axis=0), triangle(stack, columns)
    if not (np.abs(rows.diagonal()) > _LEAST_SHARE * norms).all():
        return None
    return linalg.solve_triangular(rows[:, :columns], rows[:, columns:], check_finite=False)


def by_svd(root: Root, alpha: float) -> Array:
    left, values, right = linalg.svd(root.matrix, check_finite=False)
    kept = values > _LEAST_SHARE * values[0]
    gains = values[kept] / (values[kept] ** 2 + alpha)
    return right[kept].T * gains @ (left[:, kept].T @ root.targets)


def _factorised(scatter: Array, alpha: float) -> tuple[Array, Array, float, float]:
    """The penalised matrix, its factor, its reciprocal condition number, and its least relative pivot."""
    matrix = scatter.copy()
    matrix.flat[:: len(matrix) + 1] += alpha
    factor, condition = cholesky(matrix)
    return matrix, factor, condition, (factor.diagonal() ** 2 / matrix.diagonal()).min() if condition else 0.0


def _solver_in(dtype: Any, matrix: Array, products: Array) -> str:
    """The solver that stock ends with on an ill-conditioned matrix, of which SciPy warns as it does stock."""
    with inputs.validating():
        try:
            from_stock(linalg.solve, matrix.astype(dtype), products[:, :1].astype(dtype), assume_a="pos")
        except linalg.LinAlgError:
            return "svd"
    return "cholesky"


def _from_root(root: Root, alpha: float, dtype: Any) -> tuple[Array, str]:
    # Where rounding swallows the penalty, it is chance whether stock's Cholesky factor exists.
    eps, squares = np.finfo(dtype).eps, np.einsum("ij,ij->j", root.matrix, root.matrix)
    is_lost = alpha * len(squares) <= eps * squares.min(where=squares > 0, initial=np.inf)
    if is_lost and (space := row_space(root.matrix, np.float64)) and not space.kept.all():
        if alpha:
            space = space._replace(factor=lapack.dpotrf(space.products + alpha * np.eye(len(space.rows)))[0])
        return space.shortest_solution(root.targets), "svd"
    upper = blas.dsyrk(1.0, root.matrix.T)
    matrix, factor, _, pivot = _factorised(upper + np.triu(upper, 1).T, alpha)
    products = blas.dgemm(1.0, root.matrix.T, root.targets)
    if pivot > _LEAST_PIVOT:
        solution = linalg.cho_solve((factor, False), products, check_finite=False)
    elif (solution := by_qr(root, alpha)) is None:
        solution = by_svd(root, alpha)
    return solution, _solver_in(dtype, matrix, products) if pivot > eps else "svd"


def solve_penalised(
    scatter: Array, products: Array, alpha: float, X: Array, root: Callable[[], Root]
) -> tuple[Array, str]:
    """The coefficients, and stock's name for the solver. It reads no values of X."""
    eps, is_wide = np.finfo(X.dtype).eps, X.shape[0] < X.shape[1]
    matrix, factor, condition, pivot = _factorised(scatter, alpha)
    # On wide data stock solves the dual problem, which may be sound when this one is not.
    if is_wide and not condition > eps**0.5:
        raise Declined("the penalised covariance matrix is singular")
    if not (condition >= 10 * eps or pivot > 100 * eps):
        return _from_root(root(), alpha, X.dtype)
    # Otherwise at most the columns' scales differ, which does no harm.
    solver = "cholesky" if condition >= 10 * eps else _solver_in(X.dtype, matrix, products)
    return linalg.cho_solve((factor, False), products, check_finite=False), solver

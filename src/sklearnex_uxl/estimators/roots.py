"""A small matrix with the singular values and right singular vectors of the centred, weighted data.

The scatter squares the data's condition number. Where that would cost digits, a second pass looks at the
columns that depend on the others. Failing that, it takes the scatter again along its own eigenvectors, in
which the columns are close to orthogonal.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from sklearnex_uxl.estimators.dependent_columns import ONE_PASS_CONDITION, pivoted_root
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.moments import Moments, moments, project

_WIDEST_SMALL_SCATTER = 1024
# Above this reciprocal condition number, the scatter's eigenvalues have the digits that an SVD would give.
EIGENVALUE_CONDITION = {"float32": 1e-10, "float64": 1e-4}
_NARROWEST_FOR_EIGENVALUES = 32  # below this, the test costs more than the SVD


class Root(NamedTuple):
    """For some Q with orthonormal columns, X is ``Q @ matrix`` and `targets` is ``Q.T @ Y``."""

    matrix: Array  # square, with a row of zeros for each column that adds nothing to the others
    targets: Array


def require_room_for_scatter(rows: int, columns: int) -> None:
    if columns > max(rows, _WIDEST_SMALL_SCATTER):
        raise Declined("X is so wide that its covariance matrix would be larger than X")


def cholesky(matrix: Array) -> tuple[Array, float]:
    """A symmetric matrix's upper factor, and its reciprocal condition number, or zero if it has none."""
    factor, failed = lapack.dpotrf(matrix.T)
    return factor, 0.0 if failed else lapack.dpocon(factor, np.abs(matrix).sum(axis=0).max())[0]


def triangle(stack: Array, rows: int) -> Array:
    """The first rows of R, where `stack` is QR."""
    return linalg.qr(stack, mode="raw", overwrite_a=True, check_finite=False)[1][:rows]


class RowSpace(NamedTuple):
    """A root's rows other than zeros, and their products with each other."""

    kept: Array  # a mask
    rows: Array
    products: Array  # the upper triangle
    factor: Array | None  # the Cholesky factor of that, unless the rows are triangular themselves

    def shortest_solution(self, targets: Array) -> Array:
        """The minimum-norm solution of ``root @ solution = targets``."""
        if self.factor is None:
            return linalg.solve_triangular(self.rows, targets, check_finite=False)
        multipliers = linalg.cho_solve((self.factor, False), targets[self.kept], check_finite=False)
        return blas.dgemm(1.0, self.rows.T, multipliers)


def row_space(root: Array, dtype: Any) -> RowSpace | None:
    """``None`` where an SVD would be as quick, or the pivots already show that the precision needs one."""
    if np.count_nonzero(kept := root.any(axis=1)) < _NARROWEST_FOR_EIGENVALUES:
        return None

    def are_even(pivots: Array) -> bool:
        return bool(pivots.min() > EIGENVALUE_CONDITION[np.dtype(dtype).name] ** 0.5 * pivots.max())

    is_triangular = kept.all() and not np.tril(root, -1).any()
    if is_triangular and not are_even(np.abs(root.diagonal())):
        return None
    rows = root if is_triangular else root[kept]
    products = blas.dsyrk(1.0, rows.T, trans=True)
    if not np.isfinite(products.diagonal()).all():
        return None
    if is_triangular:
        return RowSpace(kept, rows, products, None)
    factor, failed = lapack.dpotrf(products)
    return RowSpace(kept, rows, products, factor) if not failed and are_even(factor.diagonal()) else None


def clear_singular_values(space: RowSpace, dtype: Any) -> Array | None:
    """Those other than zero, without an SVD, or ``None`` unless they are well conditioned."""
    squares = linalg.eigvalsh(space.products, lower=False, driver="ev", check_finite=False)[::-1]
    return np.sqrt(squares) if squares[-1] > EIGENVALUE_CONDITION[np.dtype(dtype).name] * squares[0] else None


def leading_root(scatter: Array, count: int) -> tuple[Array, Array] | None:
    """A root from one pass, or ``None`` if that costs its `count` largest singular values digits.

    The second array lists the columns in which the root's first rows are upper triangular.
    """
    smallest = np.finfo(float).eps * scatter.diagonal().max()
    factor, order, rank, _ = lapack.dpstrf(scatter.T, tol=smallest)
    if (
        rank < count
        or not factor[count - 1, count - 1] ** 2 > ONE_PASS_CONDITION["float64"] * scatter.trace()
    ):
        return None
    matrix = np.zeros_like(scatter)
    matrix[:rank, order - 1] = np.triu(factor[:rank])
    return matrix, order[:rank] - 1


def _correlations(scatter: Array, columns: int) -> tuple[Array, Array, Array, Array]:
    """The columns that vary, their norms, and, at unit norm, their products with each other and with Y."""
    varying = np.flatnonzero(scatter.diagonal()[:columns] > 0)
    norms = np.sqrt(scatter.diagonal()[varying])
    scaled = scatter[varying] / norms[:, None]
    square = scaled[:, :columns] if len(varying) == columns else scaled[:, varying]
    return varying, norms, square / norms, scaled[:, columns:]


def square_root(
    X: Array,
    Y: Array | None,
    weights: Array | None,
    first: Moments,
    centre: bool,
    precision: Any = np.float64,
) -> Root:
    """The root of X, given the `first` moments of X and Y, whose products had this `precision`."""
    columns = X.shape[1]
    root = Root(np.zeros((columns, columns)), np.zeros((columns, len(first.mean) - columns)))
    varying, norms, correlations, with_targets = scaled = _correlations(first.scatter, columns)
    if not (count := len(varying)):
        return root
    factor, condition = cholesky(correlations)
    if condition > ONE_PASS_CONDITION[np.dtype(precision).name]:
        root.matrix[:count, slice(None) if count == columns else varying] = factor * norms
        if Y is not None:
            root.targets[:count] = linalg.solve_triangular(
                factor, with_targets, trans="T", check_finite=False
            )
        return root
    # The thin pass multiplies by the transpose of X, which the stand-in for a device's array lacks.
    if isinstance(X, np.ndarray) and (
        parts := pivoted_root((X, Y, weights), first, centre, scaled, precision)
    ):
        return Root(*parts)
    if precision != np.float64:
        return square_root(X, Y, weights, moments(X, Y, weights, centre=centre, in_double=True), centre)

    axes = linalg.eigh(correlations, driver="evd", check_finite=False)[1]
    directions = np.zeros((count, columns))
    directions[:, varying] = axes.T / norms

    def along_axes(rows: slice) -> Moments:
        turned = project(X[rows], first.mean[:columns], directions, None)
        rest = (None if part is None else part[rows] for part in (Y, weights))
        return moments(turned, *rest, centre=centre, in_double=True)

    second = functools.reduce(Moments.merge, map(along_axes, row_blocks(len(X), count // 4)))
    used, lengths, correlations, with_targets = _correlations(second.scatter, count)
    values, vectors = linalg.eigh(correlations, driver="evd", check_finite=False)
    kept = values > count * np.finfo(float).eps * values[-1]
    sizes, vectors = np.sqrt(values[kept])[:, None], vectors[:, kept].T
    root.matrix[: len(sizes), varying] = (sizes * vectors * lengths) @ axes.T[used] * norms
    root.targets[: len(sizes)] = vectors @ with_targets / sizes
    return root

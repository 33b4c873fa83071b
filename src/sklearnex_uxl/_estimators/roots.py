"""A small matrix with the singular values and right singular vectors of the centred, weighted data.

The scatter squares the data's condition number. Where that would cost digits, a second pass takes
the scatter again along its own eigenvectors, in which the columns are close to orthogonal.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.moments import Moments, moments, project

# One pass keeps about ten digits down to this reciprocal condition number of the correlations.
_ONE_PASS_CONDITION = 1e-6
_WIDEST_SMALL_SCATTER = 1024
# Above this reciprocal condition number, the scatter's eigenvalues have the digits that an SVD would give.
EIGENVALUE_CONDITION = {"float32": 1e-8, "float64": 1e-4}
_NARROWEST_FOR_EIGENVALUES = 32  # below this, the test costs more than the SVD


class Root(NamedTuple):
    """For some Q with orthonormal columns, X is ``Q @ matrix`` and `targets` is ``Q.T @ Y``."""

    matrix: Array  # square
    targets: Array


def require_room_for_scatter(rows: int, columns: int) -> None:
    if columns > max(rows, _WIDEST_SMALL_SCATTER):
        raise Declined("X is so wide that its covariance matrix would be larger than X")


def cholesky(matrix: Array) -> tuple[Array, float]:
    """A symmetric matrix's upper factor, and its reciprocal condition number, or zero if it has none."""
    factor, failed = lapack.dpotrf(matrix.T)
    return factor, 0.0 if failed else lapack.dpocon(factor, np.abs(matrix).sum(axis=0).max())[0]


def clear_singular_values(root: Array, dtype: Any) -> Array | None:
    """Those of a triangular root, without an SVD, or ``None`` unless it is well conditioned."""
    least, diagonal = EIGENVALUE_CONDITION[np.dtype(dtype).name], np.abs(root.diagonal())
    if len(root) < _NARROWEST_FOR_EIGENVALUES or not diagonal.min() > least**0.5 * diagonal.max():
        return None
    if np.tril(root, -1).any():
        return None
    scaled = root / diagonal.max()
    squares = linalg.eigvalsh(blas.dsyrk(1.0, scaled.T), lower=False, driver="ev", check_finite=False)[::-1]
    return np.sqrt(squares) * diagonal.max() if squares[-1] > least * squares[0] else None


def leading_root(scatter: Array, count: int) -> tuple[Array, Array] | None:
    """A root from one pass, or ``None`` if that costs its `count` largest singular values digits.

    The second array lists the columns in which the root's first rows are upper triangular.
    """
    smallest = np.finfo(float).eps * scatter.diagonal().max()
    factor, order, rank, _ = lapack.dpstrf(scatter.T, tol=smallest)
    if rank < count or not factor[count - 1, count - 1] ** 2 > _ONE_PASS_CONDITION * scatter.trace():
        return None
    matrix = np.zeros_like(scatter)
    matrix[:rank, order - 1] = np.triu(factor[:rank])
    return matrix, order[:rank] - 1


def _correlations(scatter: Array, columns: int) -> tuple[Array, Array, Array, Array]:
    """The columns that vary, their norms, and, at unit norm, their products with each other and with Y."""
    varying = np.flatnonzero(scatter.diagonal()[:columns] > 0)
    norms = np.sqrt(scatter.diagonal()[varying])
    scaled = scatter[varying] / norms[:, None]
    return varying, norms, scaled[:, varying] / norms, scaled[:, columns:]


def square_root(X: Array, Y: Array | None, weights: Array | None, first: Moments, centre: bool) -> Root:
    """The root of X, given the `first` moments of X and Y, taken in double precision."""
    columns = X.shape[1]
    root = Root(np.zeros((columns, columns)), np.zeros((columns, len(first.mean) - columns)))
    varying, norms, correlations, with_targets = _correlations(first.scatter, columns)
    if not (count := len(varying)):
        return root
    factor, condition = cholesky(correlations)
    if condition > _ONE_PASS_CONDITION:
        root.matrix[:count, varying] = factor * norms
        if Y is not None:
            root.targets[:count] = linalg.solve_triangular(
                factor, with_targets, trans="T", check_finite=False
            )
        return root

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

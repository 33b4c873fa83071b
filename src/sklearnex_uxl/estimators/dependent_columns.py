"""The root of data in which some columns are combinations of the others, or nearly, as dummies always are.

A pivoted Cholesky factor picks columns that one pass resolves. A thin second pass measures what is left of
each other column once those are taken out, which is nothing where the combination is exact.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.moments import Moments, project

# By the precision of the first pass. A column of which a smaller share is new goes to the second.
_LEAST_PIVOT = {"float32": 1e-3, "float64": 1e-5}
# One pass in float64 keeps about ten digits down to this reciprocal condition number of the correlations.
ONE_PASS_CONDITION = {"float32": 1e-5, "float64": 1e-6}
# A residual is the first pass's rounding if the chosen columns explain all but this share of it.
_ROUNDING_SHARE = 1e-2


def _residual_products(
    X: Array, Y: Array | None, weights: Array | None, mean: Array, combinations: Array
) -> tuple[Array, Array, Array, Array]:
    """For the residuals E of the centred X: X'E, E'E, Y'E and the sums of E, all weighted."""
    columns, count = X.shape[1], len(combinations)
    with_X, others = np.zeros((columns, count)), np.zeros((count + len(mean) - columns + 1, count))
    for rows in row_blocks(*X.shape):
        residuals = project(X[rows], mean[:columns], combinations, None)
        weighted = np.ascontiguousarray(residuals.T if weights is None else residuals.T * weights[rows])
        targets = [] if Y is None else [Y[rows] - mean[columns:]]
        with_X += project(X[rows].T, None, weighted, None)
        others[:-1] += project(np.hstack([residuals, *targets]).T, None, weighted, None)
        others[-1] += weighted.sum(axis=1)
    return with_X - np.outer(mean[:columns], others[-1]), others[:count], others[count:-1], others[-1]


def pivoted_root(
    data: tuple[Array, Array | None, Array | None],
    first: Moments,
    centre: bool,
    correlations: tuple[Array, Array, Array, Array],
    precision: Any,
) -> tuple[Array, Array] | None:
    """A `Root`'s two parts, or ``None`` if the chosen columns, or the residuals, are ill conditioned.

    `data` is X, Y and the weights. Their `first` moments had products of this `precision`.
    """
    varying, norms, matrix, with_targets = correlations
    name, columns = np.dtype(precision).name, data[0].shape[1]
    factor, order, rank, _ = lapack.dpstrf(matrix.T, tol=_LEAST_PIVOT[name])
    head, tail = np.tril(factor[:rank, :rank].T).T, factor[:rank, rank:]
    if (
        rank == len(matrix)
        or lapack.dpocon(head, np.abs(matrix).sum(axis=0).max())[0] < ONE_PASS_CONDITION[name]
    ):
        return None
    chosen, rest = order[:rank] - 1, order[rank:] - 1

    def solved(triangle: Array, right: Array, trans: str = "T") -> Array:
        return (
            linalg.solve_triangular(triangle, right, trans=trans, check_finite=False) if right.size else right
        )

    shares, combinations = solved(head, tail, "N"), np.zeros((len(rest), columns))
    combinations[:, varying[chosen]] = -shares.T / norms[chosen]
    combinations[np.arange(len(rest)), varying[rest]] = 1 / norms[rest]
    with_X, squares, with_Y, sums = _residual_products(*data, first.mean, combinations)
    explained = solved(head, with_X[varying[chosen]] / norms[chosen, None])
    left = squares - explained.T @ explained - centre * np.outer(sums, sums / first.weight)
    rounding = (64 + 4 * columns) * np.finfo(float).eps ** 2 * (1 + np.square(shares).sum(axis=0))
    real = np.flatnonzero(left.diagonal() > _ROUNDING_SHARE * squares.diagonal() + rounding)

    root, targets = np.zeros((columns, columns)), np.zeros((columns, with_targets.shape[1]))
    root.T[varying[chosen], :rank] = head.T * norms[chosen, None]
    root[:rank, varying[rest]] = (tail + explained) * norms[rest]
    targets[:rank] = solved(head, with_targets[chosen])
    if len(real):
        lengths, below = np.sqrt(left.diagonal()[real]), slice(rank, rank + len(real))
        scaled = left[np.ix_(real, real)] / lengths / lengths[:, None]
        corner, failed = lapack.dpotrf(scaled)
        if failed or lapack.dpocon(corner, np.abs(scaled).sum(axis=0).max())[0] < ONE_PASS_CONDITION[name]:
            return None
        root[below, varying[rest[real]]] = corner * lengths * norms[rest[real]]
        targets[below] = solved(corner * lengths, (with_Y.T - explained.T @ targets[:rank])[real])
    return root, targets

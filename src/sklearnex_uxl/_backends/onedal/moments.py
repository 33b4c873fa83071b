"""Moments and projections, on the data itself where it lies near zero, and else on shifted blocks."""

from __future__ import annotations

import functools

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl._backends import shifting
from sklearnex_uxl._backends.onedal.calling import because, call, finite, offsets
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Declined, Kernel
from sklearnex_uxl._operations.moments import ColumnMoments, Moments


def _moments_in_place(X: Array, centre: bool) -> Moments | None:
    """The moments with no copy, or ``None`` if X lies too far from zero for that to be accurate."""
    sample = shifting.sample_rows(X).astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if centre and shifting.lost_digits(np.square(sample).mean(axis=0), sample.var(axis=0)):
            return None
        means, matrix = call(dal.covariance, X, assume_centered=not centre)
        shifting.check_products(matrix, (means != 0) | sample.any(axis=0), X.dtype)
        mean = means.astype(np.float64)
        if shifting.lost_digits(matrix.diagonal() + mean**2, matrix.diagonal()):
            return None
        return Moments(len(X), mean, finite(np.multiply(matrix, len(X), dtype=np.float64)))


def moments(X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool) -> Moments:
    dtype = np.dtype(np.float64) if in_double else X.dtype
    if Y is None and weights is None and dtype == X.dtype and (found := _moments_in_place(X, centre)):
        return found
    targets, columns = np.empty((len(X), 0)) if Y is None else Y, X.shape[1]

    @np.errstate(over="ignore", invalid="ignore")
    def cross_products(shift: Array) -> Array:
        total = np.zeros((len(shift) + 1, len(shift) + 1))
        for rows in row_blocks(len(X), len(total)):
            block = np.empty((rows.stop - rows.start, len(total)), dtype)
            np.subtract(X[rows], shift[:columns].astype(dtype), out=block[:, :columns])
            block[:, columns:-1], block[:, -1] = targets[rows] - shift[columns:], 1
            if weights is not None:
                block *= np.sqrt(weights[rows])[:, None]
            total += np.multiply(
                call(dal.covariance, block, assume_centered=True).matrix, len(block), dtype=float
            )
        return total

    return shifting.shifted_moments(cross_products, X, targets, weights, centre, dtype)


def column_moments(X: Array, weights: Array | None) -> ColumnMoments:
    if weights is not None:
        raise Declined("oneDAL's column statistics give weights another meaning")
    shift, none = shifting.middle(shifting.sample_rows(X)), np.zeros(X.shape[1])

    def of_block(block: Array) -> ColumnMoments:
        if np.isnan(block).any():
            raise Declined("oneDAL's column statistics do not skip NaN")
        found = call(dal.column_statistics, offsets(block, shift, np.float64))
        extremes = block.min(axis=0).astype(np.float64), block.max(axis=0).astype(np.float64)
        return ColumnMoments(none + len(block), none, found.means + shift, finite(found.scatter), *extremes)

    return functools.reduce(ColumnMoments.merge, (of_block(X[rows]) for rows in row_blocks(*X.shape)))


def project(X: Array, origin: Array | None, directions: Array, bias: Array | None) -> Array:
    dtype = np.result_type(X, directions)
    bias = np.zeros(len(directions)) if bias is None else bias
    # A matrix product may skip a column whose factors are all zero, and with it that column's NaN.
    if origin is None and dtype == X.dtype and X.flags.forc and directions.any(axis=0).all():
        return finite(call(dal.linear_predict, X, directions, bias))
    out = np.empty((len(X), len(directions)), dtype)
    for rows in row_blocks(*X.shape):
        block = offsets(X[rows], 0 if origin is None else origin, dtype)
        out[rows] = finite(call(dal.linear_predict, block, directions, bias))
    return out


# Set by `python -m benchmarks.sweep`.
_ONE_READ = because("the native kernel shifts, checks and sums the data in one read, which is faster")

KERNELS = {
    "moments": Kernel(moments, should_run=_ONE_READ),
    "column_moments": Kernel(
        column_moments,
        lambda task: "weights are not supported" if task.traits.get("weighted") else None,
        _ONE_READ,
    ),
    "project": Kernel(project, should_run=_ONE_READ),
}

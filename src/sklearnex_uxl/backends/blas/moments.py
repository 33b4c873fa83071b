"""Moments and projections, from shifted copies of blocks that stay in the cache."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.blas import blocks
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.moments import ColumnMoments, Moments

# Fewer rows than this do not repay adding up a wide block's products.
_FEWEST_PRODUCT_ROWS = 2048


@blocks.quietly
def moments(X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool) -> Moments:
    targets, columns = np.empty((len(X), 0)) if Y is None else Y, X.shape[1]
    dtype = np.dtype(np.float64) if in_double else X.dtype

    def cross_products(shift: Array) -> Array:
        total, origin = np.zeros((len(shift) + 1, len(shift) + 1)), shift[:columns, None].astype(dtype)
        for rows in blocks.spans(len(X), len(total), _FEWEST_PRODUCT_ROWS):
            Z = blocks.room(len(total), X[rows], dtype)
            np.subtract(X[rows].T, origin, out=Z[:columns])
            Z[columns:-1], Z[-1] = targets[rows].T - shift[columns:, None], 1
            if weights is not None:
                Z *= np.sqrt(weights[rows], dtype=np.float64).astype(dtype, copy=False)
            total += Z @ Z.T
        return total

    return shifting.shifted_moments(cross_products, X, targets, weights, centre, dtype)


@blocks.quietly
def column_moments(X: Array, weights: Array | None) -> ColumnMoments:
    def column_sums(shift: Array) -> Array:
        sums = np.zeros((6, X.shape[1]))
        weight, missing, first, second, lowest, highest = sums
        lowest[:], highest[:] = np.inf, -np.inf
        for rows in blocks.spans(len(X), X.shape[1], fewest=32):
            block = blocks.room(X.shape[1], X[rows])
            block[...] = X[rows].T
            factors = np.ones(block.shape[1]) if weights is None else weights[rows].astype(np.float64)
            low = block.min(axis=1)
            if has_holes := np.isnan(low).any():
                low = np.fmin.reduce(block, axis=1)
            np.fmin(lowest, low, out=lowest)
            np.fmax(highest, np.fmax.reduce(block, axis=1) if has_holes else block.max(axis=1), out=highest)
            block -= shift[:, None]
            if has_holes:
                holes = np.isnan(block)
                block[holes] = 0
                missing += holes.sum(axis=1)
            weight += ~holes @ factors if has_holes else factors.sum()
            first += block @ factors
            second += np.square(block, out=block) @ factors
        # A product may skip a row that has no weight, and with it that row's infinity.
        first[(lowest == -np.inf) | (highest == np.inf)] = np.nan
        return sums

    return shifting.shifted_column_moments(column_sums, X, weights)


@blocks.quietly
def project(X: Array, origin: Array | None, directions: Array, bias: Array | None) -> Array:
    dtype = np.result_type(X, directions)
    out, factors = np.empty((len(X), len(directions)), dtype), directions.astype(dtype, copy=False).T
    # A product may skip a column whose factors are all zero, and with it that column's NaN.
    has_unused_column = not directions.any(axis=0).all()
    in_place = origin is None and X.dtype == dtype and X.flags.forc
    origin = np.zeros(X.shape[1], dtype) if origin is None else origin
    for rows in blocks.spans(len(X), len(directions) if in_place else sum(directions.shape), fewest=1024):
        block = X[rows] if in_place else blocks.offsets(X[rows], origin, dtype).T
        values = np.matmul(blocks.finite(block) if has_unused_column else block, factors, out=out[rows])
        if bias is not None:
            values += bias
        blocks.finite(values)
    return out


KERNELS = {"moments": Kernel(moments), "column_moments": Kernel(column_moments), "project": Kernel(project)}

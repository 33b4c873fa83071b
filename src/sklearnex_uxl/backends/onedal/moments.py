"""Moments and projections, on the data itself where it lies near zero, and else on shifted blocks."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.onedal.calling import call, finite, is_near_zero, offsets
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Declined, Kernel
from sklearnex_uxl.operations.moments import ColumnMoments, Moments


def _sums_about_zero(X: Array, Y: Array | None, centre: bool, dtype: Any) -> tuple[Array, Array]:
    """The mean of the columns of X and Y, or zeros, and their scatter about it, from one pass over X."""
    if Y is None and dtype == X.dtype:
        means, matrix = call(dal.covariance, X, assume_centered=not centre)
        return means.astype(np.float64), np.multiply(matrix, len(X), dtype=np.float64)
    targets = np.zeros((len(X), 1)) if Y is None else Y.astype(np.float64, copy=False)
    shift = shifting.middle(shifting.sample_rows(targets)) * centre
    targets = targets - shift
    gram, products = call(dal.normal_equations, X, targets)
    own = np.einsum("ij,ik->jk", targets, targets) if len(shift) < 4 else targets.T @ targets
    scatter = np.block([[gram[:-1, :-1], products[:, :-1].T], [products[:, :-1], own]])
    mean = np.concatenate([gram[-1, :-1], targets.sum(axis=0)]) * centre / len(X)
    scatter -= len(X) * mean[:, None] * mean
    if shifting.lost_digits(own.diagonal(), scatter.diagonal()[X.shape[1] :]):
        scatter[:] = np.nan
    mean[X.shape[1] :] += shift
    return (mean[:-1], scatter[:-1, :-1]) if Y is None else (mean, scatter)


@np.errstate(over="ignore", invalid="ignore")
def _moments_in_place(X: Array, Y: Array | None, centre: bool, dtype: Any) -> Moments | None:
    """The moments with no copy of X, or ``None`` if it lies too far from zero for that to be accurate."""
    sample, columns = shifting.sample_rows(X).astype(np.float64), X.shape[1]
    # A small sample's variance is often far under the column's, so it gets more leeway than the result.
    if centre and shifting.lost_digits(np.square(sample).mean(axis=0) / 16, sample.var(axis=0)):
        return None
    mean, scatter = _sums_about_zero(X, Y, centre, dtype)
    if not np.isfinite(scatter).all():
        return None
    varies = np.concatenate([(mean[:columns] != 0) | sample.any(axis=0), scatter.diagonal()[columns:] > 0])
    squares = scatter.diagonal()[:columns]
    if shifting.lost_digits(squares + len(X) * mean[:columns] ** 2, squares):
        return None
    shifting.check_products(scatter, varies, dtype)
    return Moments(len(X), mean, scatter)


def moments(X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool) -> Moments:
    dtype = np.dtype(np.float64) if in_double else X.dtype
    if weights is None and (found := _moments_in_place(X, Y, centre, dtype)):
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

    if X.dtype == np.float64 and is_near_zero(X, shift):
        mean, scatter, *extremes = call(dal.column_statistics, X)
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isfinite(scatter).all() and not shifting.lost_digits(scatter + len(X) * mean**2, scatter):
                return ColumnMoments(none + len(X), none, mean, scatter, *extremes)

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
    if origin is not None and is_near_zero(X, origin):
        bias, origin = bias - directions @ origin.astype(np.float64), None
    # A matrix product may skip a column whose factors are all zero, and with it that column's NaN.
    if origin is None and dtype == X.dtype and X.flags.forc and directions.any(axis=0).all():
        return finite(call(dal.linear_predict, X, directions, bias))
    out = np.empty((len(X), len(directions)), dtype)
    for rows in row_blocks(*X.shape):
        block = offsets(X[rows], 0 if origin is None else origin, dtype)
        out[rows] = finite(call(dal.linear_predict, block, directions, bias))
    return out


KERNELS = {
    "moments": Kernel(moments),
    "column_moments": Kernel(
        column_moments, lambda task: "weights are not supported" if task.traits.get("weighted") else None
    ),
    "project": Kernel(project),
}

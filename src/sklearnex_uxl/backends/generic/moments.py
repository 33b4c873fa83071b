"""Moments and projections. Sums are taken in float64, about a point inside the data."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.devices.workspace import Products, Workspace, on_device, plain_products
from sklearnex_uxl.operations.contract import Array, Kernel, current_router
from sklearnex_uxl.operations.moments import ColumnMoments, Moments


@on_device
def moments(
    space: Workspace, X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool
) -> Moments:
    space.require_double()
    xp, columns = space.xp, X.shape[1]
    targets = np.empty((len(X), 0)) if Y is None else Y

    def cross_products(shift: Array) -> Array:
        total, there = np.zeros((len(shift) + 1, len(shift) + 1)), space.doubles(shift)
        for rows in space.blocks(len(X), 24 * len(total)):
            block = space.part(X, rows, xp.float64) - there[:columns]
            rest = xp.ones_like(block[:, :1])
            if Y is not None:
                rest = xp.concat([space.part(Y, rows, xp.float64) - there[columns:], rest], axis=1)
            if weights is not None:
                roots = xp.sqrt(space.part(weights, rows, xp.float64))[:, None]
                block, rest = block * roots, rest * roots
            total[:columns, :columns] += space.get(space.over_rows(block, block))
            total[:columns, columns:] += space.get(space.over_rows(block, rest))
            total[columns:, columns:] += space.get(space.over_rows(rest, rest))
        return np.triu(total) + np.triu(total, 1).T

    return shifting.shifted_moments(cross_products, X, targets, weights, centre, np.float64)


def extremes(space: Workspace, block: Array) -> tuple[Array, Array]:
    """Each column's least and greatest value other than NaN."""
    xp, low, high = space.xp, block, block
    if xp.any(holes := xp.isnan(block)):
        low, high = (xp.where(holes, space.driver.put(end, block.dtype), block) for end in (np.inf, -np.inf))
    return space.down_columns(xp.min, low), space.down_columns(xp.max, high)


@on_device
def column_moments(space: Workspace, X: Array, weights: Array | None) -> ColumnMoments:
    xp = space.xp
    if current_router().main_operation != "lloyd":  # which takes only an origin and a tolerance from them
        space.require_double()

    def column_sums(shift: Array) -> Array:
        sums, there = np.zeros((6, X.shape[1])), space.doubles(shift)
        sums[4], sums[5] = np.inf, -np.inf
        for rows in space.blocks(len(X), 40 * X.shape[1]):
            block = space.part(X, rows)
            offsets, holes = xp.astype(block, space.wide, copy=False) - there, xp.isnan(block)
            ones = xp.ones_like(offsets[:, :1])
            factors = ones if weights is None else space.part(weights, rows, space.wide)[:, None]
            if xp.any(holes):
                offsets = xp.where(holes, space.doubles(0), offsets)
                sums[0] += space.get(space.over_rows(factors, xp.astype(~holes, space.wide)))[0]
                sums[1] += space.get(space.over_rows(ones, xp.astype(holes, space.wide)))[0]
            else:
                sums[0] += float(xp.sum(factors))
            sums[2] += space.get(space.over_rows(factors, offsets))[0]
            sums[3] += space.get(space.over_rows(factors, offsets * offsets))[0]
            lowest, highest = extremes(space, block)
            sums[4], sums[5] = np.minimum(sums[4], lowest), np.maximum(sums[5], highest)
        return sums

    return shifting.shifted_column_moments(column_sums, X, weights)


@on_device
def project(
    space: Workspace,
    X: Array,
    origin: Array | None,
    directions: Array,
    bias: Array | None,
    products: Products = plain_products,
) -> Array:
    dtype = np.result_type(X.dtype, directions.dtype)
    working = space.exact(dtype)
    origin, directions, bias = (
        None if each is None else space.driver.put(each, working) for each in (origin, directions, bias)
    )

    def projected(rows: slice) -> Array:
        # A product may skip a column whose factors are all zero, and with it that column's NaN.
        block = space.finite(space.part(X, rows, working))
        values = products(block if origin is None else block - origin, directions)
        values = values if bias is None else values + bias
        return space.finite(space.xp.astype(values, space.device.dtype(dtype), copy=False))

    return space.gather(X, map(projected, space.blocks(len(X), 24 * sum(directions.shape))), dtype)


KERNELS = {"moments": Kernel(moments), "column_moments": Kernel(column_moments), "project": Kernel(project)}

"""Moments from oneDAL's covariance of shifted blocks, and projections from its linear kernel."""

from __future__ import annotations

import functools

import numpy as np

from onedal_bindings import _sycl as dal
from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.generic.moments import project
from sklearnex_uxl.backends.onedal.calling import call
from sklearnex_uxl.backends.onedal.sycl.calling import products, summing_blocks
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.moments import Moments


@on_device
def moments(
    space: Workspace, X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool
) -> Moments:
    xp, columns, dtype = space.xp, X.shape[1], np.dtype(np.float64) if in_double else X.dtype
    working, targets = space.exact(dtype), np.empty((len(X), 0)) if Y is None else Y

    def cross_products(shift: Array) -> Array:
        total, origin = np.zeros((len(shift) + 1, len(shift) + 1)), space.driver.put(shift[:columns], working)
        for rows in summing_blocks(space, len(X), 32 * len(total), working):
            parts = [space.part(X, rows, working) - origin]
            if Y is not None:
                parts.append(space.driver.put(Y[rows] - shift[columns:], working))
            block = xp.concat([*parts, xp.ones_like(parts[0][:, :1])], axis=1)
            if weights is not None:
                block *= xp.sqrt(space.part(weights, rows, working))[:, None]
            total += np.multiply(call(dal.covariance, block), block.shape[0], dtype=np.float64)
        return total

    return shifting.shifted_moments(cross_products, X, targets, weights, centre, dtype)


KERNELS = {"moments": Kernel(moments), "project": Kernel(functools.partial(project, products=products))}

"""A scaler's map of each column."""

from __future__ import annotations

import functools
import math

from sklearnex_uxl.backends.generic.moments import extremes
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite
from sklearnex_uxl.operations.scaling import Extremes


@on_device
def rescale(
    space: Workspace,
    X: Array,
    shift: Array,
    scale: Array,
    bounds: tuple[float, float],
    *,
    divide: bool,
    in_place: bool,
) -> Array:
    xp, dtype = space.xp, space.device.dtype(X.dtype)
    shift, scale = space.driver.put(shift), space.driver.put(scale)

    def mapped(rows: slice) -> Array:
        block = space.part(X, rows)
        values = xp.astype(block - shift if divide else block * scale, dtype, copy=False)
        values = xp.astype(values / scale if divide else values + shift, dtype, copy=False)
        if xp.any(xp.isinf(values)):
            raise NotFinite
        return values if bounds == (-math.inf, math.inf) else xp.clip(values, *bounds)

    result = space.gather(X, map(mapped, space.blocks(len(X), 32 * X.shape[1])), X.dtype)
    if not in_place or isinstance(X, DeviceArray):
        return result
    X[...] = result
    return X


@on_device
def column_extremes(space: Workspace, X: Array) -> Extremes:
    def of_block(rows: slice) -> Extremes:
        return Extremes(*extremes(space, space.part(X, rows)))

    return functools.reduce(Extremes.merge, map(of_block, space.blocks(len(X), 24 * X.shape[1])))


KERNELS = {"column_extremes": Kernel(column_extremes), "rescale": Kernel(rescale)}

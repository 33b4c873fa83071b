"""Rows laid out for the kernels that meet all pairs of them, and the norms that those kernels have."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from sklearnex_uxl.backends.cuda.launching import GPU, WARP
from sklearnex_uxl.operations.contract import Array, Declined, Task

_NORMS = {2.0: "kSquares", 1.0: "kManhattan", math.inf: "kChebyshev"}
_OTHER_ORDER = "Minkowski distances have kernels only for p of 1, 2 and infinity"


def norm_of(p: float, *, fused: bool = False) -> str:
    """Its name in norm.cuh."""
    if p not in _NORMS:
        raise Declined(_OTHER_ORDER)
    return "kFusedSquares" if fused and p == 2 else _NORMS[p]


def has_norm(task: Task) -> str | None:
    """A `can_run`."""
    if task.traits.get("search") == "sphere":
        return "there is no kernel for the haversine distance"
    metric = task.traits.get("metric")
    return _OTHER_ORDER if metric is not None and metric.p not in _NORMS else None


class Panels(NamedTuple):
    """``Panels`` of panels.cuh."""

    values: Array
    rows: int
    columns: int

    @property
    def panels(self) -> int:
        return math.ceil(self.rows / WARP)

    @property
    def work(self) -> int:
        """The operations in which a panel meets all these rows."""
        return WARP * self.rows * (3 * self.columns + 20)


def padded(values: Array, filler: float) -> Array:
    """A value for each row, up to the end of the last panel."""
    return np.concatenate([values, np.full(-len(values) % WARP, filler, values.dtype)])


def packed(
    gpu: GPU,
    X: Array,
    chosen: Array | None = None,
    *,
    dtype: Any = np.float64,
    origin: Array | None = None,
    norms: Array | None = None,
) -> Panels:
    """The `chosen` rows of X less `origin`. Their squared lengths are written to `norms`, on the device."""
    rows, columns = len(X if chosen is None else chosen), X.shape[1]
    slots = math.ceil(rows / WARP) * WARP
    gpu.space.require_room(slots * columns * np.dtype(dtype).itemsize, "a copy of X")
    values = gpu.empty(slots * columns, dtype)
    pack = gpu.function("panels.pack", REAL="float" if dtype == np.float32 else "double")
    chosen, origin = gpu.put(chosen, np.int64), gpu.put(origin, np.float64)
    gpu.for_each(pack, slots, gpu.matrix(X), chosen, rows, origin, values, norms)
    return Panels(values, rows, columns)

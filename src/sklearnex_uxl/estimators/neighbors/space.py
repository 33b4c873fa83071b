"""What the neighbour searches and the density clusterers share: the metric, the data's form, the threads."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.neighbours import Metric, require_finite
from sklearnex_uxl.stock import neighbours as stock


def metric_of(name: Any, p: Any, parameters: Any) -> Metric:
    if isinstance(name, str) and name == "cosine" and not parameters:
        return Metric(2.0, cosine=True)
    if (order := stock.minkowski_order(name, p, parameters)) is None:
        raise Declined("the metric is neither cosine nor an unweighted Minkowski distance of order 1 or more")
    return Metric(order)


def as_points(X: Array) -> Array:
    """A validated dense array in C order, as float32 if that loses nothing, and otherwise as float64."""
    if X.dtype.kind not in "fiub" or X.dtype.itemsize > 8:
        raise Declined(f"data of type {X.dtype} is not supported")
    dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    return (
        X.astype(dtype, copy=False) if isinstance(X, DeviceArray) else np.require(X, dtype, ("C", "A", "E"))
    )


def finite_points(X: Array) -> Array:
    require_finite(points := as_points(X))
    return points


def brute_radius(radius: float, p: float, X: Array, queries: Array) -> float:
    """The radius as stock's brute force applies it to these arrays."""
    if X.dtype == np.float32 and stock.uses_reductions(X, queries, "minkowski"):
        return stock.single_precision_radius(radius, p)
    return radius


def ignore_n_jobs() -> None:
    """Stock's brute force takes every thread whatever `n_jobs` says, so ours must too."""
    current_call().n_jobs = None

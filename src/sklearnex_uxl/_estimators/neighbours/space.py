"""What the neighbour searches and the density clusterers share: the metric, the data's form, the threads."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.neighbours import Metric
from sklearnex_uxl._stock import neighbours as stock
from sklearnex_uxl._stock.threads import thread_limit


def metric_of(name: Any, p: Any, parameters: Any) -> Metric:
    if isinstance(name, str) and name == "cosine" and not parameters:
        return Metric(2.0, cosine=True)
    if (order := stock.minkowski_order(name, p, parameters)) is None:
        raise Declined("the metric is neither cosine nor an unweighted Minkowski distance of order 1 or more")
    return Metric(order)


def is_vectorised(metric: Metric) -> bool:
    """Whether kernels avoid calling ``pow`` for each value, which leaves them no faster than stock."""
    return metric.p == np.inf or (metric.p <= 16 and metric.p.is_integer())


def as_points(X: Array) -> Array:
    """A validated dense array in C order, as float32 if that loses nothing, and otherwise as float64."""
    if X.dtype.kind not in "fiub" or X.dtype.itemsize > 8:
        raise Declined(f"data of type {X.dtype} is not supported")
    return np.require(X, np.float32 if np.can_cast(X.dtype, np.float32) else np.float64, ("C", "A", "E"))


def brute_radius(radius: float, p: float, X: Array, queries: Array) -> float:
    """The radius as stock's brute force applies it to these arrays."""
    if X.dtype == np.float32 and stock.uses_reductions(X, queries, "minkowski"):
        return stock.single_precision_radius(radius, p)
    return radius


def ignore_n_jobs() -> None:
    """Stock's brute force takes every thread whatever `n_jobs` says, so ours must too."""
    current_call().threads = thread_limit()

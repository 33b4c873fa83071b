"""What the neighbour searches and the density clusterers share: the metric, the data's form, the threads."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._dispatch.outline import worth
from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.neighbours import Metric
from sklearnex_uxl._operations.resident import Resident
from sklearnex_uxl._stock import neighbours as stock

# Set by `python -m benchmarks.sweep -k neighbors`.
SMALLEST_BRUTE_SEARCH = 1_000_000  # queries * rows * (columns + _PAIR_COST)
_PAIR_COST = 20
# Measuring a neighbour exactly costs as much as screening saves on this many rows, beyond the columns that
# stock's own heap pays for.
ROWS_PER_NEIGHBOUR = 14
_FREE_COLUMNS = 150


def metric_of(name: Any, p: Any, parameters: Any) -> Metric:
    if isinstance(name, str) and name == "cosine" and not parameters:
        return Metric(2.0, cosine=True)
    if (order := stock.minkowski_order(name, p, parameters)) is None:
        raise Declined("the metric is neither cosine nor an unweighted Minkowski distance of order 1 or more")
    return Metric(order)


def is_vectorised(metric: Metric) -> bool:
    """Whether kernels avoid calling ``pow`` for each value, which leaves them no faster than stock."""
    return metric.p == np.inf or (metric.p <= 16 and metric.p.is_integer())


def are_few_neighbours(k: Any, rows: int, columns: int) -> bool:
    """Whether screening by a product saves more than measuring the neighbours costs."""
    if not isinstance(k, Integral):
        return True
    return int(k) * (columns - _FREE_COLUMNS) * ROWS_PER_NEIGHBOUR <= rows * columns


def require_brute_gain(
    queries: int, rows: int, columns: int, k: Any, metric: Metric, *, at_any_size: bool = False
) -> None:
    worth(at_any_size or queries * rows * (columns + _PAIR_COST) >= SMALLEST_BRUTE_SEARCH)
    worth(is_vectorised(metric), "stock is as fast for this p")
    worth(
        metric.p != 2 or are_few_neighbours(k, rows, columns),
        "with so many neighbours, measuring them exactly would be most of the work",
    )


def as_points(X: Array) -> Array:
    """A validated dense array in C order, as float32 if that loses nothing, and otherwise as float64."""
    if X.dtype.kind not in "fiub" or X.dtype.itemsize > 8:
        raise Declined(f"data of type {X.dtype} is not supported")
    dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    return X.astype(dtype, copy=False) if isinstance(X, Resident) else np.require(X, dtype, ("C", "A", "E"))


def brute_radius(radius: float, p: float, X: Array, queries: Array) -> float:
    """The radius as stock's brute force applies it to these arrays."""
    if X.dtype == np.float32 and stock.uses_reductions(X, queries, "minkowski"):
        return stock.single_precision_radius(radius, p)
    return radius


def ignore_n_jobs() -> None:
    """Stock's brute force takes every thread whatever `n_jobs` says, so ours must too."""
    current_call().n_jobs = None

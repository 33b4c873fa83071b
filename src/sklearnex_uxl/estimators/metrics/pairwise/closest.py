"""Each row's closest. Stock's own function answers for the rows where its rounding picks the winner."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.metrics import pairwise

from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.estimators import row_access
from sklearnex_uxl.estimators.metrics.pairwise.request import Request, validated
from sklearnex_uxl.estimators.neighbors import rounding
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.neighbours import Metric
from sklearnex_uxl.operations.pairwise import Measure, closest_rows

# Set by `python -m benchmarks sweep -k argmin`.
FEWEST_PROBED = 512  # rows
_PROBES = 32
_METRICS = {"manhattan": Metric(1.0), "chebyshev": Metric(math.inf), "cosine": Metric(2.0, cosine=True)}


def _nearly_tie(measure: Measure, dtype: Any, least: Array, second: Array) -> Array:
    eps = np.finfo(dtype).eps
    margin = 8 * eps if measure.base == "cosine" else max(4 * eps, rounding.HARMLESS[np.float64]) * least
    return second - least <= margin


def _rounding_may_decide(X: Array, Y: Array, measure: Measure) -> bool:
    metric, precision = _METRICS.get(measure.base, Metric(2.0)), X.dtype.type
    rows = rounding.sample(Y)
    if metric.p != 2 and precision == np.float64:
        return False
    if rounding.are_exact(metric, precision, rows, rounding.sample(X)):
        return False
    return metric.p != 2 or not rounding.lie_far_from_zero(
        metric, precision if metric.cosine else np.float64, rows
    )


def _as_stock(request: Request, X: Array, Y: Array, chosen: Array) -> tuple[Array, Array]:
    """Equal rows are asked once. Stock's method depends on the order in memory, and on whether X is Y."""
    queries, places, others = row_access.host_copy(X), chosen, row_access.host_copy(Y)
    if Y is X and request.measure.base == "cosine":
        others = queries
    else:
        firsts, places = rounding.distinct(queries[chosen])
        by_row = isinstance(X, DeviceArray) or X.flags.c_contiguous
        queries = np.asarray(queries[chosen[firsts]], order="C" if by_row else "F")
    indices, values = pairwise.pairwise_distances_argmin_min(queries, others, **request.keywords)
    return indices[places], values[places]


def closest(request: Request) -> tuple[Array, Array]:
    measure, (X, Y) = request.measure, validated(request)
    if len(X) >= FEWEST_PROBED and not isinstance(X, DeviceArray) and not isinstance(Y, DeviceArray):
        _, *probed = closest_rows(X[rounding.spread_rows(len(X), _PROBES)], Y, measure)
        mostly_tie = _nearly_tie(measure, X.dtype, *probed).mean() > 0.4
        if mostly_tie and _rounding_may_decide(X, Y, measure) and rounding.lie_on_grid(rounding.sample(Y)):
            return _as_stock(request, X, Y, np.arange(len(X)))
    indices, least, second = closest_rows(X, Y, measure)
    doubtful = _nearly_tie(measure, X.dtype, least, second)
    if doubtful.any() and _rounding_may_decide(X, Y, measure):
        if not rounding.lie_on_grid(rounding.sample(Y)):
            doubtful &= least < second  # the rest are duplicates, and stock too takes the first
        if len(rows := np.flatnonzero(doubtful)):
            indices[rows] = _as_stock(request, X, Y, rows)[0]
    return indices, least

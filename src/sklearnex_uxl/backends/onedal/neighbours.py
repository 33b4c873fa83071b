"""Nearest rows: oneDAL proposes some spare candidates from centred data, and they are measured exactly."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

import onedal_bindings as dal
from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.onedal.calling import call, finite, is_near_zero, offsets
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl.operations.neighbours import Metric, Nearest

# oneDAL cannot be interrupted, so a call holds about this many products.
_PRODUCTS_PER_CALL = 2**36
_VALUES_PER_CALL = 2**21
_CACHED_VALUES = 2**16
SPARE = 7
OTHER_METRIC = "only Euclidean and cosine distances are supported"


def _batches(chosen: Array, X: Array, values_each: int) -> list[Array]:
    rows, step = (
        np.flatnonzero(chosen),
        max(1, min(_PRODUCTS_PER_CALL // X.size, _VALUES_PER_CALL // values_each)),
    )
    return [rows[first : first + step] for first in range(0, len(rows), step)]


def _squares(X: Array, queries: Array, candidates: Array) -> Array:
    squares = np.empty(candidates.shape)
    step = max(1, _CACHED_VALUES // (candidates.shape[1] * X.shape[1]))
    for first in range(0, len(queries), step):
        rows = slice(first, first + step)
        gaps = np.subtract(X[candidates[rows]], queries[rows, None], dtype=np.float64)
        squares[rows] = np.einsum("ijk,ijk->ij", gaps, gaps)
    return squares


def lowest_square(estimates: Array, norms: Array, columns: int, dtype: Any) -> Array:
    """The least true squared distance of a row that oneDAL puts at these distances, or further.

    `norms` are the centred queries' squared norms, and oneDAL computed in `dtype`.
    Its error is under ``rate * (a + b)`` for the squared norms a and b, and a row at squared distance s
    from the query has b <= 2 (a + s).
    """
    limits, terms = np.finfo(dtype), columns + 32
    rate = 2 * terms * float(limits.eps)
    return (np.square(estimates, dtype=np.float64) - 3 * rate * norms - 4 * terms * float(limits.tiny)) / (
        1 + 2 * rate
    )


def euclidean_only(task: Task) -> str | None:
    return None if task.traits.get("metric", Metric(2)).p == 2 else OTHER_METRIC


def require_listable(k: int, metric: Metric) -> None:
    if metric.p != 2:
        raise Declined(OTHER_METRIC)
    if k + SPARE > dal.MOST_NEIGHBOURS:
        raise Declined("oneDAL cannot list so many neighbours")


def nearest_rows(X: Array, queries: Array, k: int, metric: Metric) -> Nearest:
    require_listable(k, metric)
    if metric.cosine:
        X, queries = cosine.unit_rows(X, queries)
    dtype = np.dtype(np.float64) if dal.may_use_bfloat16() else np.result_type(X, queries)
    origin = shifting.middle(shifting.sample_rows(X)).astype(dtype)
    if X.dtype == dtype and is_near_zero(X, origin, as_a_whole=True):
        centred, origin = X, np.zeros_like(origin)
    else:
        centred = offsets(X, origin, dtype)
    squares, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)

    def keep_best(rows: Array, candidates: Array, exact: Array) -> None:
        best = np.arange(len(rows))[:, None], np.lexsort((candidates, finite(exact)))[:, :k]
        squares[rows], indices[rows] = exact[best], candidates[best]

    proven = np.zeros(len(queries), bool)
    for wanted in sorted({min(count, len(X)) for count in (k + SPARE, dal.MOST_NEIGHBOURS)}):
        for rows in _batches(~proven, X, max(wanted, X.shape[1])):
            block = offsets(queries[rows], origin, dtype)
            estimates, candidates = call(dal.nearest_neighbours, centred, block, wanted)
            keep_best(rows, candidates, _squares(X, queries[rows], candidates))
            norms = np.square(block, dtype=np.float64).sum(axis=1)
            proven[rows] = squares[rows, -1] < lowest_square(estimates.max(axis=1), norms, X.shape[1], dtype)
    # What is left has more rows within rounding of its k-th than oneDAL can list.
    for rows in _batches(~proven, X, len(X)):
        exact = cdist(queries[rows], X, "sqeuclidean")
        keep_best(rows, np.broadcast_to(np.arange(len(X)), exact.shape), exact)
    distances = np.sqrt(squares)
    return Nearest(cosine.cosine_distances(distances) if metric.cosine else distances, indices)


KERNELS = {"nearest_rows": Kernel(nearest_rows, euclidean_only)}

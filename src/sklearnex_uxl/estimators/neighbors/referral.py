"""Hands queries to stock's own routines, a block for each thread, and mends what their rounding spoils."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from sklearn.preprocessing import normalize

from sklearnex_uxl.estimators.neighbors import rounding
from sklearnex_uxl.estimators.neighbors.index import Index
from sklearnex_uxl.estimators.parallel import in_threads
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, thread_budget
from sklearnex_uxl.stock import searches

R = TypeVar("R")

_CACHED_VALUES = 2**18
# BLAS rounds the last few rows of a product in its own way. Every width of its tiles divides this.
_SLAB_STEP = 768
# Each block of queries prepares the rows afresh, which this many queries for each column repay.
_QUERIES_PER_COLUMN = 8
_PRODUCT_QUERIES = 192  # enough for BLAS to reach its speed
_TREE_QUERIES = 256
# A distance that stock may have rounded by more than this many units in its last place is measured.
_MOST_ULPS = 256


def in_tree(work: Callable[[Array], R], queries: Array) -> list[R]:
    return in_threads(lambda block: work(queries[block]), len(queries), _TREE_QUERIES)


def _distance_rows(index: Index, queries: Array) -> Array:
    """Stock copies the rows that it is given, so it gets them a slab at a time."""
    X, metric = index.data, (index.metric_name, index.metric_options)
    step = _SLAB_STEP * (1 + _CACHED_VALUES // (_SLAB_STEP * X.shape[1]))
    if len(X) < 2 * step:
        return searches.distance_rows(X, queries, *metric)
    out = np.empty((len(queries), len(X)), index.distance_dtype(queries))
    for first in range(0, len(X), step):
        out[:, first : first + step] = searches.distance_rows(X[first : first + step], queries, *metric)
    return out


def _with_norms(X: Array, scale: float, place: int) -> Array:
    """Scaled rows, then their squared lengths in the column `place` and ones in the other of two."""
    out = np.ones((len(X), X.shape[1] + 2))
    rows = out[:, :-2]
    rows[:] = X
    out[:, place] = np.einsum("ij,ij->i", rows, rows)
    if scale != 1:
        rows *= scale
    return out


def _prepared_rows(index: Index, queries: Array, exact: bool) -> Callable[[slice], Array] | None:
    """Stock's distances from a block of the queries, where the rows can be made ready once for all blocks."""
    dtype = index.distance_dtype(queries)
    if exact and index.metric_name == searches.PRODUCT_METRIC and dtype == np.float64:
        left, right = _with_norms(queries, -2, -1), _with_norms(index.data, 1, -2)
        return lambda block: left[block] @ right.T
    if not index.metric.cosine or len(queries) <= queries.shape[1]:
        return None
    left, right = (normalize(X.astype(dtype), copy=False) for X in (queries, index.data))

    def cosine_rows(block: slice) -> Array:
        out = left[block] @ right.T
        return np.subtract(1, out, out=out).clip(0, 2, out=out)

    return cosine_rows


def by_distance_rows(
    reduce: Callable[[Array], R], index: Index, queries: Array, own: Array | None, *, exact: bool = False
) -> list[R]:
    """Reduce blocks of stock's distances to every row. `own` names each query's row that is set to zero.

    With `exact`, no sum is rounded, so any way to take it gives stock's.
    """
    (rows, columns), threads = index.data.shape, thread_budget()
    prepared = _prepared_rows(index, queries, exact)
    fewest = min(columns, _PRODUCT_QUERIES) if prepared else _QUERIES_PER_COLUMN * columns
    step = max(1, min(max(_CACHED_VALUES // rows, fewest), searches.queries_per_chunk(rows) // threads))
    if len(queries) > columns:
        step = -(-len(queries) // (threads * -(-len(queries) // (threads * step))))

    def work(block: slice) -> R:
        distances = prepared(block) if prepared else _distance_rows(index, queries[block])
        if own is not None:
            distances[np.arange(len(distances)), own[block]] = 0
        return reduce(distances)

    return in_threads(work, len(queries), step)


def compared(index: Index, distances: Array) -> Array:
    """Distances in the form that stock's products give them."""
    return distances if index.metric.cosine else np.square(distances, dtype=np.float64)


def product_errors(index: Index, queries: Array) -> Array:
    lengths = np.einsum("ij,ij->i", queries, queries, dtype=np.float64, casting="unsafe")
    return rounding.product_error(index.metric, index.precision(queries), lengths)


def mended(index: Index, queries: Array, owners: Array, rows: Array, distances: Array) -> Array:
    """Stock's `distances` from ``queries[owners]`` to `rows`, measured anew where a product lost digits.

    The rest keep their last bits, which settle a vote that is weighted by distance.
    """
    tolerance = _MOST_ULPS * np.finfo(index.precision(queries)).eps
    out: Any = distances.astype(np.float64)
    poor = np.flatnonzero(product_errors(index, queries)[owners] > tolerance * compared(index, out))
    for block in row_blocks(len(poor), 4 * queries.shape[1]):
        ends = [index.data[rows[poor[block]]], queries[owners[poor[block]]]]
        if index.metric.cosine:
            ends = cosine.unit_rows(*(end.astype(np.result_type(end, np.float32)) for end in ends))
        gaps = np.subtract(*ends, dtype=np.float64)
        squares = np.einsum("ij,ij->i", gaps, gaps)
        out[poor[block]] = squares / 2 if index.metric.cosine else np.sqrt(squares)
    return out

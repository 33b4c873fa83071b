"""Exact neighbour searches. oneDAL has no radius search, and its kd-tree misses neighbours."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.backends.native.pairwise import pair_matrix
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations.contract import CURRENT_CALL, Array, Declined, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.neighbours import ListSort, Metric, Nearest, Neighbourhoods, Tree
from sklearnex_uxl.operations.pairwise import Measure

# With fewer queries than this for each thread, the threads share out the rows instead.
_FEW_QUERIES = 64
_VALUES_PER_PART = 50_000
_MOST_TREE_COLUMNS, _LEAF_ROWS = 10, 40
_UNCENTRED_QUERIES = 4  # for so few, the kernel reads the rows as they are


def points(X: Array) -> Array:
    return packed(X, X.dtype)


def origin(X: Array, *, is_cosine: bool = False) -> Array:
    rows = shifting.sample_rows(X)
    if not is_cosine:
        return packed(shifting.middle(rows))
    # The kernels give rows of unit length two more columns.
    return np.append(shifting.middle(cosine.unit_rows(rows)[0])[: X.shape[1]], np.zeros(2))


def _origin_for(X: Array, queries: Array, metric: Metric) -> Array:
    if len(queries) > _UNCENTRED_QUERIES:
        return origin(X, is_cosine=metric.cosine)
    return np.zeros(X.shape[1] + 2 * metric.cosine)


def unit_frame(X: Array) -> tuple[Array, float]:
    """A point among the rows, and the power of two that brings their offsets from it within one."""
    middle = origin(X)
    reach = float(np.maximum(X.max(axis=0) - middle, middle - X.min(axis=0)).max())
    if reach and not 1e-100 < reach < 1e100:
        raise Declined("the values are too large or too small to square")
    return middle, 2.0 ** -math.frexp(reach)[1]


def tree_arrays(X: Array, tree: Tree) -> tuple[Array, ...]:
    radii = () if tree.radii is None else (packed(tree.radii),)
    return packed(X), packed(tree.order, np.int64), packed(tree.bounds), *radii


def roots(reduced: Array, p: float) -> Array:
    """Turn sums of powers into distances, in place."""
    if p == 2:
        return np.sqrt(reduced, out=reduced)
    return reduced if p in (1, np.inf) else np.float_power(reduced, 1 / p, out=reduced)


def _checked(found: Nearest) -> Nearest:
    if not found.distances[:, -1].max() < np.inf:
        raise NotFinite
    return found


def require_finite(X: Array) -> None:
    if not kernels().all_finite(points(X).reshape(-1), thread_budget()):
        raise NotFinite


def nearest_rows(X: Array, queries: Array, k: int, metric: Metric) -> Nearest:
    threads, parts = thread_budget(), 1
    if len(queries) < _FEW_QUERIES * threads:
        parts = max(1, min(threads, X.size // _VALUES_PER_PART, len(X) // (8 * k)))
    distances, indices = np.empty((parts, len(queries), k)), np.empty((parts, len(queries), k), np.int64)
    space = points(X), points(queries), _origin_for(X, queries, metric), *metric
    try:
        kernels().brute_nearest(*space, distances, indices, threads)
    except OverflowError:
        raise NotFinite from None
    if parts == 1:
        distances, indices = distances[0], indices[0]
    else:
        distances, indices = np.hstack(list(distances)), np.hstack(list(indices))
        best = np.arange(len(queries))[:, None], np.argsort(distances, kind="stable")[:, :k]
        distances, indices = distances[best], indices[best]
    return _checked(Nearest(cosine.cosine_distances(distances) if metric.cosine else distances, indices))


def nearest_by_heaps(
    X: Array, queries: Array, k: int, p: float, starts: Array, sort: ListSort, *, any_order: bool
) -> Nearest:
    reduced, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    space = points(X), points(queries), _origin_for(X, queries, Metric(p)), p
    kernels().brute_heaps(*space, packed(starts, np.int64), any_order, reduced, indices, thread_budget())
    sort(reduced, indices)
    return _checked(Nearest(roots(reduced, p), indices))


def squared_distances(X: Array, queries: Array) -> Array:
    dtype = np.result_type(X, queries)
    return pair_matrix(packed(queries, dtype), packed(X, dtype), Measure("squares"), np.float64)


def rows_within(
    X: Array, queries: Array | None, radius: float, metric: Metric, *, distances: bool, by_distance: bool
) -> list[Neighbourhoods]:
    X, others = points(X), queries is None
    space = X, X if others else points(queries), origin(X, is_cosine=metric.cosine), *metric
    try:
        pieces = kernels().brute_within(*space, radius, others, distances, by_distance, thread_budget())
    except OverflowError:
        raise NotFinite from None
    return [Neighbourhoods(*piece) for piece in pieces]


def _kd_tree(X: Array, levels: int, threads: int, *partition: Any) -> Tree:
    tree = Tree(np.empty(len(X), np.int64), np.empty((2, 2**levels - 1, X.shape[1])))
    kernels().kd_tree(X, tree.order, tree.bounds, threads, *partition)
    return tree


@functools.cache
def _orders_as_ours(partition: Any) -> bool:
    """It does if it was compiled with our C++ library. Each library orders a node's rows in its own way."""
    X = np.sin(np.arange(2_000.0) ** 2).reshape(-1, 2)
    return np.array_equal(_kd_tree(X, 9, 1).order, _kd_tree(X, 9, 1, partition).order)


def build_tree(X: Array, levels: int) -> Tree:
    """The order of a leaf's rows settles ties, so it is stock's. Our own selection is faster."""
    require_finite(X)
    partition = getattr(CURRENT_CALL.get(), "node_partition", None)
    borrowed = () if partition is None or _orders_as_ours(partition) else (partition,)
    return _kd_tree(packed(X), levels, thread_budget(), *borrowed)


def unsorted_in_tree(X: Array, tree: Tree, queries: Array, k: int, p: float) -> tuple[Nearest, Array]:
    """Sums of powers in place of the distances, and a mark on the lists that ties have left unsorted."""
    found = Nearest(np.empty((len(queries), k)), np.empty((len(queries), k), np.int64))
    search = kernels().tree_nearest if tree.radii is None else kernels().ball_nearest
    tied = np.empty(len(queries), bool)
    search(*tree_arrays(X, tree), p, packed(queries), *found, tied, thread_budget())
    return found, tied


def nearest_in_tree(X: Array, tree: Tree, queries: Array, k: int, p: float, sort: ListSort) -> Nearest:
    (reduced, indices), tied = unsorted_in_tree(X, tree, queries, k, p)
    if len(rows := np.flatnonzero(tied)) == len(tied):
        sort(reduced, indices)
    elif len(rows):
        sort(*(lists := (reduced[rows], indices[rows])))
        reduced[rows], indices[rows] = lists
    return _checked(Nearest(roots(reduced, p), indices))


def nearest_others(X: Array, k: int) -> Nearest:
    """Each float64 row's k nearest, itself included, with the furthest last. Among equals any may win."""
    if X.shape[1] > _MOST_TREE_COLUMNS:
        return nearest_rows(X, X, k, Metric(2.0))
    tree = build_tree(X, max(1, (len(X) // _LEAF_ROWS).bit_length()))
    reduced, indices = unsorted_in_tree(X, tree, X, k, 2.0)[0]
    order = np.argsort(reduced, kind="stable")
    return Nearest(np.sqrt(np.take_along_axis(reduced, order, 1)), np.take_along_axis(indices, order, 1))


def within_in_tree(
    X: Array,
    tree: Tree,
    queries: Array | None,
    radius: float,
    p: float,
    *,
    distances: bool,
    by_distance: bool,
) -> list[Neighbourhoods]:
    others = queries is None
    queries = packed(X if others else queries)
    search = kernels().tree_within if tree.radii is None else kernels().ball_within
    pieces = search(
        *tree_arrays(X, tree), p, queries, radius, others, distances, by_distance, thread_budget()
    )
    return [Neighbourhoods(*piece) for piece in pieces]


def listed_arcs(X: Array, queries: Array, starts: Array, rows: Array, *, reduced: bool) -> Array:
    out, lists = np.empty(len(rows)), (packed(starts, np.int64), packed(rows, np.int64))
    kernels().listed_arcs(packed(X), packed(queries), *lists, reduced, out, thread_budget())
    return out


KERNELS = {
    "listed_arcs": Kernel(listed_arcs),
    "require_finite": Kernel(require_finite),
    "nearest_rows": Kernel(nearest_rows),
    "nearest_by_heaps": Kernel(nearest_by_heaps),
    "squared_distances": Kernel(squared_distances),
    "rows_within": Kernel(rows_within),
    "build_tree": Kernel(build_tree),
    "nearest_in_tree": Kernel(nearest_in_tree),
    "within_in_tree": Kernel(within_in_tree),
}

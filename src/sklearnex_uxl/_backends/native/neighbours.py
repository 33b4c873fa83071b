"""Exact neighbour searches. oneDAL has no radius search, and its kd-tree misses neighbours."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl._backends import shifting
from sklearnex_uxl._backends.native.library import kernels, packed
from sklearnex_uxl._operations import sphere
from sklearnex_uxl._operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl._operations.neighbours import Metric, Nearest, Neighbourhoods, Tree

# With fewer queries than this for each thread, the threads share out the rows instead.
_FEW_QUERIES = 64
_VALUES_PER_PART = 50_000
_UNCENTRED_QUERIES = 4  # for so few, the kernel reads the rows as they are


def points(X: Array) -> Array:
    return packed(X, X.dtype)


def origin(X: Array) -> Array:
    return packed(shifting.middle(shifting.sample_rows(X)))


def tree_arrays(X: Array, tree: Tree) -> tuple[Array, Array, Array]:
    return packed(X), packed(tree.order, np.int64), packed(tree.bounds)


def _checked(found: Nearest) -> Nearest:
    if not found.distances[:, -1].max() < np.inf:
        raise NotFinite
    return found


def require_finite(X: Array) -> None:
    if not kernels().all_finite(points(X).reshape(-1), thread_budget()):
        raise NotFinite


def nearest_rows(X: Array, queries: Array, k: int, metric: Metric) -> Nearest:
    if metric.cosine:
        X, queries = sphere.on_sphere(X, queries)
    threads, parts = thread_budget(), 1
    if len(queries) < _FEW_QUERIES * threads:
        parts = max(1, min(threads, X.size // _VALUES_PER_PART, len(X) // (8 * k)))
    distances, indices = np.empty((parts, len(queries), k)), np.empty((parts, len(queries), k), np.int64)
    middle = origin(X) if len(queries) > _UNCENTRED_QUERIES else np.zeros(X.shape[1])
    kernels().brute_nearest(points(X), points(queries), middle, metric.p, distances, indices, threads)
    if parts == 1:
        distances, indices = distances[0], indices[0]
    else:
        distances, indices = np.hstack(list(distances)), np.hstack(list(indices))
        best = np.arange(len(queries))[:, None], np.argsort(distances, kind="stable")[:, :k]
        distances, indices = distances[best], indices[best]
    return _checked(Nearest(sphere.cosine_distances(distances) if metric.cosine else distances, indices))


def rows_within(
    X: Array, queries: Array | None, radius: float, p: float, *, distances: bool, by_distance: bool
) -> list[Neighbourhoods]:
    X, others = points(X), queries is None
    pieces = kernels().brute_within(
        X,
        X if others else points(queries),
        origin(X),
        p,
        radius,
        others,
        distances,
        by_distance,
        thread_budget(),
    )
    return [Neighbourhoods(*piece) for piece in pieces]


def build_tree(X: Array, levels: int) -> Tree:
    require_finite(X)
    tree = Tree(np.empty(len(X), np.int64), np.empty((2, 2**levels - 1, X.shape[1])))
    kernels().kd_tree(packed(X), *tree, thread_budget())
    return tree


def nearest_in_tree(X: Array, tree: Tree, queries: Array, k: int, p: float) -> Nearest:
    found = Nearest(np.empty((len(queries), k)), np.empty((len(queries), k), np.int64))
    kernels().tree_nearest(*tree_arrays(X, tree), p, packed(queries), *found, thread_budget())
    return _checked(found)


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
    pieces = kernels().tree_within(
        *tree_arrays(X, tree), p, queries, radius, others, distances, by_distance, thread_budget()
    )
    return [Neighbourhoods(*piece) for piece in pieces]


KERNELS = {
    "require_finite": Kernel(require_finite),
    "nearest_rows": Kernel(nearest_rows),
    "rows_within": Kernel(rows_within),
    "build_tree": Kernel(build_tree),
    "nearest_in_tree": Kernel(nearest_in_tree),
    "within_in_tree": Kernel(within_in_tree),
}

"""Density clustering. oneDAL's DBSCAN misjudges rows exactly eps apart, and its HDBSCAN returns no tree."""

from __future__ import annotations

from collections.abc import Callable
from typing import get_args

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed, row_weights
from sklearnex_uxl.backends.native.neighbours import (
    nearest_others,
    origin,
    points,
    roots,
    tree_arrays,
    unit_frame,
    unsorted_in_tree,
)
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.density import Edges, Guide, Ordering, Shape, Sphere, Window
from sklearnex_uxl.operations.neighbours import Nearest, Tree

WINDOWS = get_args(Shape)


def weight_within(
    X: Array, tree: Tree | None, weights: Array | None, radius: float, p: float, enough: float
) -> Array:
    totals = np.empty(len(X))
    arguments = p, row_weights(weights), radius, enough, totals, thread_budget()
    if tree is None:
        kernels().brute_weight_within(points(X), origin(X), *arguments)
    else:
        kernels().tree_weight_within(*tree_arrays(X, tree), *arguments)
    return totals


def density_clusters(X: Array, tree: Tree | None, core: Array, radius: float, p: float) -> Array:
    labels = np.empty(len(X), np.int64)
    arguments = p, packed(core, bool), radius, labels, thread_budget()
    if tree is None:
        kernels().brute_clusters(points(X), origin(X), *arguments)
    else:
        kernels().tree_clusters(*tree_arrays(X, tree), *arguments)
    return labels


def core_distances(X: Array, tree: Tree | None, k: int, p: float) -> Array:
    core = np.empty(len(X))
    if tree is None:
        kernels().brute_kth(points(X), origin(X), p, k, core, thread_budget())
    else:
        for rows in row_blocks(len(X), k // 4):
            core[rows] = roots(unsorted_in_tree(X, tree, X[rows], k, p)[0].distances.max(axis=1), p)
    if not core.max() < np.inf:
        raise NotFinite
    return core


def spanning_tree(
    X: Array, guide: Guide | None, core: Array, alpha: float, p: float, sphere: Sphere | None
) -> Edges:
    turns = np.empty(len(X), np.int64), np.empty(len(X), np.int64), np.empty(len(X))
    guide = guide() if callable(guide) else guide
    if isinstance(guide, Nearest):
        lists = packed(guide.indices, np.int64), packed(guide.distances)
        kernels().listed_spanning_tree(
            packed(X), *unit_frame(X), *lists, packed(core), alpha, *turns, thread_budget()
        )
    elif guide is not None:
        angles, slack = sphere or (np.empty((0, 2)), 0.0)
        costs = p, packed(core), alpha, packed(angles), slack
        kernels().spanning_tree(*tree_arrays(X, guide), *costs, *turns, thread_budget())
    elif kernels().matrix_spanning_tree(packed(X), packed(core), *turns[1:]):
        turns[0][1:] = turns[1][:-1]
    else:
        raise NotFinite
    edges = Edges(*(values[1:] for values in turns))
    if not np.isfinite(edges.costs).all():
        raise NotFinite
    return edges


def _order_by_asking(core: Array, ask: Callable[[int, Array], tuple[Array, Array]]) -> Ordering:
    found = Ordering(
        np.empty(len(core), np.int64), np.full(len(core), np.inf), np.full(len(core), -1, np.int64)
    )
    is_waiting, waiting_reach = np.ones(len(core), bool), found.reach.copy()
    for turn in range(len(core)):
        row = int(waiting_reach.argmin())
        row = found.rows[turn] = row if waiting_reach[row] < np.inf else int(is_waiting.argmax())
        is_waiting[row], found.reach[row], waiting_reach[row] = False, waiting_reach[row], np.inf
        if core[row] < np.inf and turn + 1 < len(core):
            others, distances = ask(row, is_waiting)
            offers = np.maximum(distances, core[row]).round(15)
            better = np.flatnonzero(offers < waiting_reach[others])
            waiting_reach[others[better]], found.predecessors[others[better]] = offers[better], row
    return found


def optics_order(
    X: Array,
    core: Array,
    p: float | None,
    radius: float,
    margin: float,
    ask: Callable[[int, Array], tuple[Array, Array]],
) -> Ordering:
    found = Ordering(np.empty(len(X), np.int64), np.empty(len(X)), np.empty(len(X), np.int64))
    if p and kernels().optics_order(packed(X), packed(core), p, radius, margin, *found, thread_budget()):
        return found
    return _order_by_asking(core, ask)


def log_kernel_sums(
    X: Array, tree: Tree, weights: Array | None, queries: Array, window: Window, p: float, *, on_sphere: bool
) -> Array:
    out, kernel = np.empty(len(queries)), (WINDOWS.index(window.shape), on_sphere, *window[1:])
    kernels().log_kernel_sums(
        *tree_arrays(X, tree), p, row_weights(weights), packed(queries), *kernel, out, thread_budget()
    )
    return out


KERNELS = {
    "neighbour_lists": Kernel(nearest_others),
    "optics_order": Kernel(optics_order),
    "log_kernel_sums": Kernel(log_kernel_sums),
    "weight_within": Kernel(weight_within),
    "density_clusters": Kernel(density_clusters),
    "core_distances": Kernel(core_distances),
    "spanning_tree": Kernel(spanning_tree),
}

"""Density clustering. oneDAL's DBSCAN misjudges rows exactly eps apart, and its HDBSCAN returns no tree."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed, row_weights
from sklearnex_uxl.backends.native.neighbours import origin, points, roots, tree_arrays, unsorted_in_tree
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.density import Edges
from sklearnex_uxl.operations.neighbours import Tree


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


def spanning_tree(X: Array, tree: Tree | None, core: Array, alpha: float, p: float) -> Edges:
    turns = np.empty(len(X), np.int64), np.empty(len(X), np.int64), np.empty(len(X))
    if tree is not None:
        kernels().spanning_tree(*tree_arrays(X, tree), p, packed(core), alpha, *turns, thread_budget())
    elif kernels().matrix_spanning_tree(packed(X), packed(core), *turns[1:]):
        turns[0][1:] = turns[1][:-1]
    else:
        raise NotFinite
    edges = Edges(*(values[1:] for values in turns))
    if not np.isfinite(edges.costs).all():
        raise NotFinite
    return edges


KERNELS = {
    "weight_within": Kernel(weight_within),
    "density_clusters": Kernel(density_clusters),
    "core_distances": Kernel(core_distances),
    "spanning_tree": Kernel(spanning_tree),
}

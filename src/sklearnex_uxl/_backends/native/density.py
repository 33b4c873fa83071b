"""Density clustering. oneDAL's DBSCAN misjudges rows exactly eps apart, and its HDBSCAN returns no tree."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl._backends.native.library import kernels, packed, row_weights
from sklearnex_uxl._backends.native.neighbours import origin, points, tree_arrays
from sklearnex_uxl._operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl._operations.density import Edges
from sklearnex_uxl._operations.neighbours import Tree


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


def spanning_tree(X: Array, tree: Tree, core: Array, alpha: float, p: float) -> Edges:
    turns = np.empty(len(X), np.int64), np.empty(len(X), np.int64), np.empty(len(X))
    kernels().spanning_tree(*tree_arrays(X, tree), p, packed(core), alpha, *turns, thread_budget())
    edges = Edges(*(values[1:] for values in turns))
    if not np.isfinite(edges.costs).all():
        raise NotFinite
    return edges


KERNELS = {
    "weight_within": Kernel(weight_within),
    "density_clusters": Kernel(density_clusters),
    "spanning_tree": Kernel(spanning_tree),
}

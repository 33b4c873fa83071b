"""The minimum spanning tree of mutual reachability, in memory that grows with the rows."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.devices.names import is_cuda
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.density import Edges, Sphere, core_distances, neighbour_lists, spanning_tree
from sklearnex_uxl.operations.neighbours import Nearest, Tree, build_tree
from sklearnex_uxl.stock.neighbours import MOST_TREE_COLUMNS, tree_levels

ROWS_PER_TREE_NEIGHBOUR = 40  # with fewer, brute force finds the core distances sooner than a tree
FEWEST_LISTED_COLUMNS = 20  # from here, products find the Euclidean edges sooner than a tree
_LEAF_SIZE = 40
_SPARE_NEIGHBOURS, _MOST_LISTED = 8, 200


def _tree(X: Array) -> Tree:
    # Boxes rule out less in more dimensions, so there it pays to have fewer and larger leaves.
    return build_tree(X, tree_levels(len(X), _LEAF_SIZE * min(X.shape[1], 6)))


def _lists(X: Array, k: int) -> Nearest:
    return neighbour_lists(X, min(len(X), _SPARE_NEIGHBOURS + (k if k <= _MOST_LISTED else 0)))


def in_tree(X: Array, core: Array, alpha: float, p: float, sphere: Sphere | None = None) -> Edges:
    return spanning_tree(X, lambda: _tree(X), core, alpha, p, sphere)


def _core(X: Array, k: int, p: float) -> Array:
    if k == 1:
        return np.zeros(len(X))
    has_tree = X.shape[1] <= MOST_TREE_COLUMNS and k * ROWS_PER_TREE_NEIGHBOUR <= len(X)
    return core_distances(X, build_tree(X, tree_levels(len(X), _LEAF_SIZE)) if has_tree else None, k, p)


def edges(X: Array, k: int, alpha: float, p: float) -> Edges:
    """A row's core distance is that to its k-th nearest, itself included."""
    if p != 2 or X.shape[1] < FEWEST_LISTED_COLUMNS:
        return in_tree(X, _core(X, k, p), alpha, p)
    X = X.astype(np.float64, copy=False)
    if is_cuda(current_call().device):  # which needs no lists
        return spanning_tree(X, lambda: _lists(X, k), _core(X, k, p), alpha, p, None)
    lists = _lists(X, k)
    core = lists.distances[:, k - 1] if k <= _MOST_LISTED else _core(X, k, p)
    return spanning_tree(X, lists, core, alpha, p, None)

"""Decision forests, by oneDAL's exact method."""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onedal_bindings._arguments import Floats, column, largest_square, matrix
from onedal_bindings._library import extension, target

# oneDAL recurses once for each level of a tree, on its threads' small stacks.
DEEPEST_TREE = 1000


class ForestTree(NamedTuple):
    """Nodes in depth-first order, so a split's left child follows it. Rows at most its `value` go left."""

    depth: NDArray[np.int64]
    feature: NDArray[np.int64]  # -1 in a leaf
    value: NDArray[np.float64]  # a threshold, or a leaf's mean or class
    rows: NDArray[np.int64]


def forest_train(
    X: Floats,
    y: Floats,
    *,
    classes: int = 0,
    trees: int = 1,
    features: int | None = None,
    max_depth: int = DEEPEST_TREE,
    min_split: int = 2,
    min_leaf: int = 1,
    bootstrap: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> list[ForestTree]:
    """Grow trees under squared error or, given two or more `classes` numbered from zero, under gini.

    Each node tries `features` columns, by default all. The bootstrap and the draws are oneDAL's own.
    """
    X = matrix("X", X)
    largest_square("X", X)
    targets = column("y", y, len(X), X.dtype)
    largest_square("y", targets.T)
    features = X.shape[1] if features is None else features
    classes, trees, features, max_depth, min_split, min_leaf, seed = map(
        operator.index, (classes, trees, features, max_depth, min_split, min_leaf, seed)
    )
    if classes and not (2 <= classes <= 2**16 and np.isin(targets, np.arange(classes)).all()):
        raise ValueError("classes must be 0, or 2 to 65536 with y holding whole numbers below it")
    if not (0 < features <= X.shape[1] and 0 < max_depth <= DEEPEST_TREE and 0 < trees <= 2**20):
        raise ValueError(
            f"features must be 1 to {X.shape[1]}, max_depth 1 to {DEEPEST_TREE}, trees 1 to 2**20"
        )
    if not (2 <= min_split < 2**31 and 1 <= min_leaf < 2**31 and 0 <= seed < 2**31):
        raise ValueError("min_split must be at least 2, min_leaf at least 1, and seed at least 0, in 31 bits")
    settings = extension().ForestSettings(
        classes, trees, features, max_depth, min_split, min_leaf, bool(bootstrap), seed
    )
    nodes = np.frombuffer(extension().forest_train(target(threads), X, targets, settings)).reshape(-1, 4)
    return [
        ForestTree(
            tree[:, 0].astype(np.int64),
            tree[:, 1].astype(np.int64),
            tree[:, 2].copy(),
            tree[:, 3].astype(np.int64),
        )
        for tree in np.split(nodes, np.flatnonzero(nodes[:, 0] == 0)[1:])
    ]

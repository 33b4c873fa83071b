"""Makes a kd-tree of any of stock's trees, with the same nodes and the same order of rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.neighbours import Tree
from sklearnex_uxl.stock import neighbours as stock


def with_boxes(points: Array, tree: Any, nodes: int | None = None) -> Tree:
    """`points` stand for the tree's rows. Only its first `nodes` are kept, which must be whole levels."""
    order, starts = np.asarray(tree.idx_array), stock.node_starts(tree)[:nodes]
    first, ordered = len(starts) // 2, points.take(order, axis=0)
    bounds = np.empty((2, len(starts), points.shape[1]))
    for side, extreme in zip(bounds, (np.minimum, np.maximum), strict=True):
        side[(level := first) :] = extreme.reduceat(ordered, starts[first:])
        while level:
            children = side[level : 2 * level + 1]
            side[level // 2 : level], level = extreme(children[::2], children[1::2]), level // 2
    return Tree(order, bounds)

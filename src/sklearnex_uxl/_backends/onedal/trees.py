"""Trees whose splits oneDAL chooses, one tree at a time, on ranks. The nodes are filled in from the rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl._backends.onedal.calling import because, call, finite
from sklearnex_uxl._operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl._operations.trees import WIDE_NODE, Plan, Rules, Tree


def _ranks(column: Array, resolution: float) -> Array:
    """Equal for values that are too close to split. oneDAL has its own idea of too close."""
    values, places = np.unique(column, return_inverse=True)
    reach = values + np.float32(resolution)
    starts = np.r_[True, values[1:] > reach[:-1]]
    ranks = np.cumsum(starts) - 1
    if (values > reach[starts][ranks]).any():
        raise Declined("a column has a run of values that are each too close to the next to split")
    return ranks[places]


def _linked(found: dal.ForestTree, record: np.dtype) -> Array:
    nodes = np.zeros(len(found.depth), record)
    nodes["left_child"] = nodes["right_child"] = -1
    nodes["feature"] = nodes["threshold"] = -2
    # Depth by depth, each split's two children come in the order of the splits.
    by_depth = np.argsort(found.depth, kind="stable")
    splits = by_depth[found.feature[by_depth] >= 0]
    nodes["left_child"][splits], nodes["right_child"][splits] = by_depth[1::2], by_depth[2::2]
    nodes["feature"][splits] = found.feature[splits]
    if record == WIDE_NODE:
        nodes["split_kind"][found.feature < 0] = -1
    return nodes


class _Grower:
    def __init__(self, X: Array, rules: Rules, *, reads: float, spare_bytes: int, allow_nan: bool) -> None:
        if allow_nan:
            raise Declined("oneDAL's forest does not split missing values")
        self._X, self._rules = finite(X), rules
        self._ranks = np.stack([_ranks(column, rules.resolution) for column in X.T], axis=1, dtype=np.float64)

    def grow(self, plan: Plan) -> Tree:
        if plan.Y.shape[1] > 1:
            raise Declined("oneDAL's forest has one output")
        rules, y = self._rules, plan.Y[:, 0]
        classifies = rules.criterion == "gini"
        weights = np.ones(len(y)) if plan.weights is None else plan.weights
        # oneDAL gives weights another meaning, so a row is repeated as often as it was drawn.
        drawn = np.repeat(np.arange(len(y)), weights.astype(np.intp))
        found = call(
            dal.forest_train,
            self._ranks[drawn],
            y[drawn] if classifies else (y[drawn] - y[drawn].mean()) / (y[drawn].std() or 1),
            classes=max(plan.classes, 2) * classifies,
            max_depth=min(rules.max_depth, dal.DEEPEST_TREE),
            min_split=max(rules.min_split, 2),
            min_leaf=rules.min_leaf,
        )[0]
        if found.depth.max() == dal.DEEPEST_TREE < rules.max_depth:
            raise Declined("the tree is too deep for oneDAL")
        return self._filled(found, y, weights, plan.classes if classifies else 0)

    def _filled(self, found: dal.ForestTree, y: Array, weights: Array, classes: int) -> Tree:
        nodes, size = _linked(found, self._rules.record), len(found.depth)
        sums, squares = np.zeros((size, classes or 1)), np.zeros(size)
        below, above = np.full(size, -np.inf), np.full(size, np.inf)
        rows = np.flatnonzero(weights)
        at = np.zeros(len(rows), np.intp)
        while len(rows):
            w, target = weights[rows], y[rows]
            np.add.at(nodes["n_node_samples"], at, 1)
            np.add.at(nodes["weighted_n_node_samples"], at, w)
            cells = at * classes + target.astype(np.intp) if classes else at
            np.add.at(sums.ravel(), cells, w if classes else w * target)
            np.add.at(squares, at, w * target * target)
            rows, at = rows[inner := found.feature[at] >= 0], at[inner]
            values, left = (
                self._X[rows, found.feature[at]],
                self._ranks[rows, found.feature[at]] <= found.value[at],
            )
            np.maximum.at(below, at[left], values[left])
            np.minimum.at(above, at[~left], values[~left])
            at = np.where(left, nodes["left_child"][at], nodes["right_child"][at])
        splits, weight, counts = found.feature >= 0, nodes["weighted_n_node_samples"], nodes["n_node_samples"]
        means = sums / weight[:, None]
        nodes["impurity"] = (1 if classes else squares / weight) - np.square(means).sum(axis=1)
        nodes["threshold"][splits] = below[splits] / 2 + above[splits] / 2
        nodes["missing_go_to_left"] = splits & (counts[nodes["left_child"]] > counts[nodes["right_child"]])
        return Tree(nodes, means[:, None, :], int(found.depth.max()))

    def grow_each(self, count: int, plan: Callable[[int], Plan], keep: Callable[[int, Tree], None]) -> None:
        for index in range(count):
            keep(index, self.grow(plan(index)))


def _can_grow(task: Task) -> str | None:
    if not task.traits.get("plain"):
        return "its draws of columns, its weights and its limits on growth are not scikit-learn's"
    return None


# Set by `python -m benchmarks.sweep -k DecisionTree`.
_TIES = because("it breaks ties between splits in its own way, and is slower than the native kernel")

KERNELS = {"tree_grower": Kernel(_Grower, _can_grow, _TIES)}

"""Grows the trees of histogram boosting on bins that stay on the device, and writes them as stock's nodes."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from sklearnex_uxl.backends.cuda import groups
from sklearnex_uxl.backends.cuda.launching import GPU
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.histograms import MOST_BINS, Features, RootSums, Rules, Tree, threshold_table
from sklearnex_uxl.operations.trees import BOOSTED_NODE

_THREADS, _TILE_ROWS, _SET_WORDS = 256, 2048, 8
_SPLITS_PER_LAUNCH = 1024
_SUMS = np.dtype([("gradient", float), ("hessian", float), ("count", np.int64)])
_SPLIT = np.dtype(
    [
        *[("gain", float), ("left", _SUMS)],
        *[(name, np.int64) for name in ("feature", "bin", "missing_left")],
        ("categories", np.uint32, _SET_WORDS),
    ]
)
_NODE = np.dtype(
    [
        ("sums", _SUMS),
        *[(name, float) for name in ("value", "lower", "upper")],
        *[(name, np.int64) for name in ("start", "depth", "children", "histogram")],
        ("split", _SPLIT),
    ]
)
_PROGRESS_BYTES, _BOUNDS_BYTES, _WHOLE = 24, 24, -2


class Table(NamedTuple):
    """``Table`` of boosting.cuh."""

    bins: Array
    features: Array
    rows: int
    training_rows: int
    width: int
    missing_bin: int


def _preorder(children: list[int]) -> list[int]:
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        if left := children[node]:
            waiting += left + 1, left
    return order


class Grower:
    def __init__(self, gpu: GPU, table: Table, features: Features, rules: Rules) -> None:
        self._table, self._features, self._thresholds = table, features, threshold_table(features.thresholds)
        rows, width = table.training_rows, table.width
        leaves = max(1, min(rules.max_leaves, 2 ** min(rules.max_depth, 31), rows // rules.min_leaf))
        slots, histogram = width * (math.ceil(rows / _TILE_ROWS) + 1), width * MOST_BINS * _SUMS.itemsize
        gpu.space.require_room(max(leaves * histogram, 8 * slots * _TILE_ROWS), "histogram boosting")
        self._kernels: list[Any] = [
            gpu.function(f"boosting_tree.{name}") for name in ("sum_root", "grow", "set_root", "add_leaves")
        ]
        self._blocks = min(gpu.card.resident_blocks(kernel, _THREADS) for kernel in self._kernels[:2])
        # The progress and the nodes come back in one copy.
        self._tree = gpu.zeros(_PROGRESS_BYTES + (2 * leaves - 1) * _NODE.itemsize, np.uint8)
        self._histograms = gpu.empty(leaves * histogram, np.uint8)
        work = (
            *(self._tree, gpu.zeros(_BOUNDS_BYTES, np.uint8), self._tree[_PROGRESS_BYTES:]),
            *(gpu.empty(2 * leaves, np.int64), gpu.empty(2 * width * _SPLIT.itemsize, np.uint8)),
            *(self._histograms, gpu.empty(2 * rows, np.int32), gpu.empty(4 * rows, np.float32)),
            gpu.empty(self._blocks, np.int32),
            *(gpu.empty(2 * slots * _TILE_ROWS, np.float32), gpu.empty(slots * MOST_BINS, np.int16)),
        )
        self._layout = gpu.packed(table), gpu.packed(rules._replace(l2=float(rules.l2))), gpu.packed(work)
        self._trees: list[Tree] = []
        self._unwritten: list[tuple[Array, float]] = []
        self._first_feature = self._histograms[: (table.missing_bin + 1) * _SUMS.itemsize]

    def grow(
        self, gpu: GPU, derivatives: Array, root_sums: RootSums, shrinkage: float, predictions: Array
    ) -> None:
        """Also adds the tree to the predictions."""
        sum_root, grow, set_root, add_leaves = self._kernels
        table, _, work = self._layout
        given = self._blocks, _THREADS, *self._layout, derivatives
        gpu.launch(sum_root, *given, groups.mail(gpu, 0), cooperative=True)
        mail = groups.mail(gpu, 0)
        first = gpu.get(self._first_feature).view(_SUMS)
        gpu.for_each(set_root, 1, table, work, *root_sums(np.array([first["gradient"], first["hessian"]])))
        while True:
            gpu.launch(grow, *given, _SPLITS_PER_LAUNCH, mail, cooperative=True)
            gpu.for_each(add_leaves, self._table.rows, table, work, shrinkage, predictions)
            self.trees()  # the last one is written while this one grows
            mail, found = groups.mail(gpu, 0), gpu.get(self._tree)
            count, _, parent = found[:_PROGRESS_BYTES].view(np.int64)
            if parent == _WHOLE:
                break
        self._unwritten.append((found[_PROGRESS_BYTES:].view(_NODE)[:count], shrinkage))

    def trees(self) -> list[Tree]:
        """All that have been grown."""
        while self._unwritten:
            self._trees.append(self._as_stock(*self._unwritten.pop()))
        return self._trees

    def _as_stock(self, grown: Array, shrinkage: float) -> Tree:
        features, order = self._features, _preorder(grown["children"].tolist())
        numbers, grown, nodes = np.argsort(order), grown[order], np.zeros(len(order), BOOSTED_NODE)
        nodes["is_leaf"] = is_leaf = grown["children"] == 0
        nodes["value"] = np.where(is_leaf, grown["value"] * shrinkage, grown["value"])
        nodes["count"], nodes["depth"], nodes["gain"] = (
            grown["sums"]["count"],
            grown["depth"],
            grown["split"]["gain"],
        )
        inner = np.flatnonzero(~is_leaf)
        splits, children = grown["split"][inner], grown["children"][inner]
        feature, cut = splits["feature"], splits["bin"]
        is_last, is_categorical = cut == features.bins[feature] - 1, features.is_categorical[feature] != 0
        has_set = is_categorical & ~is_last
        for name, values in {
            "feature_idx": feature,
            "bin_threshold": cut,
            "missing_go_to_left": splits["missing_left"],
            "left": numbers[children],
            "right": numbers[children + 1],
            "is_categorical": is_categorical,
            "num_threshold": np.where(is_last, np.inf, np.where(has_set, 0, self._thresholds[feature, cut])),
            "bitset_idx": (has_set.cumsum() - 1) * has_set,
        }.items():
            nodes[name][inner] = values
        binned_sets = np.zeros((np.count_nonzero(is_categorical), _SET_WORDS), np.uint32)
        binned_sets[: np.count_nonzero(has_set)] = splits["categories"][has_set]
        sets = binned_sets.copy()
        sets[:, features.missing_bin // 32] &= ~np.uint32(1 << features.missing_bin % 32)
        return Tree(nodes, binned_sets, sets, (0.0, 0.0, 0.0))

"""Histogram boosting, with a range of the features on each thread."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed, row_weights
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget
from sklearnex_uxl.operations.histograms import LOSSES, Choose, Features, Loss, Rules, Tree, threshold_table
from sklearnex_uxl.operations.trees import BOOSTED_NODE

_SET_WORDS = 8
_NO_HESSIANS = np.empty(0, np.float32)


def to_bins(X: Array, thresholds: list[Array], missing_bin: int, out: Array | None) -> Array:
    out = np.empty(X.shape, np.uint8, "F") if out is None else out
    X = np.require(X, np.float64, ("A", "E"))
    kernels().to_bins(X, threshold_table(thresholds), missing_bin, out.T, thread_budget())
    return out


class _Grower:
    def __init__(self, binned: Array, features: Features, rules: Rules) -> None:
        self._rows, self._bins, self._threads = len(binned), features.missing_bin + 1, thread_budget()
        self._own = kernels().HistogramGrower(
            packed(binned.T, np.uint8),
            packed(features.bins, np.int64),
            features.missing_bin,
            packed(features.is_categorical, bool),
            packed(features.monotonic, np.int8),
            threshold_table(features.thresholds),
            *rules,
            self._threads,
        )

    def start(self, gradients: Array, hessians: Array | None) -> Array:
        first = np.empty((2, self._bins))
        self._own.start(gradients, _NO_HESSIANS if hessians is None else hessians, first, self._threads)
        return first

    def grow(self, gradient: float, hessian: float, choose: Choose | None) -> Tree:
        count, category_splits, *seconds = self._own.grow(gradient, hessian, choose, self._threads)
        nodes, sets = np.empty(count, BOOSTED_NODE), np.empty((2, category_splits, _SET_WORDS), np.uint32)
        self._own.write(nodes.view(np.uint8), sets)
        return Tree(nodes, sets[0].copy(), sets[1].copy(), tuple(seconds))

    def leaf_rows(self) -> Array:
        self._own.leaf_rows(rows := np.empty(self._rows, np.uint32))
        return rows

    def add_leaves(self, values: Array, predictions: Array) -> None:
        self._own.add_leaves(values, predictions, self._threads)


def binned_values(binned: Array, nodes: Array, binned_sets: Array, missing_bin: int) -> Array:
    out, sets = np.empty(len(binned)), packed(binned_sets, np.uint32)
    kernels().binned_values(binned, nodes.view(np.uint8), sets, missing_bin, out, thread_budget())
    return out


def loss_derivatives(
    predictions: Array, y: Array, weights: Array | None, loss: Loss, gradients: Array, hessians: Array | None
) -> None:
    kernels().loss_derivatives(
        LOSSES.index(loss.name),
        loss.quantile,
        packed(y),
        packed(predictions.T),
        row_weights(weights),
        gradients.T,
        _NO_HESSIANS[None] if hessians is None else hessians.T,
        thread_budget(),
    )


def row_losses(predictions: Array, y: Array, loss: Loss) -> Array:
    out, number = np.empty(len(y)), LOSSES.index(loss.name)
    kernels().row_losses(number, loss.quantile, packed(y), packed(predictions.T), out, thread_budget())
    return out


KERNELS = {
    "to_bins": Kernel(to_bins),
    "histogram_grower": Kernel(_Grower),
    "binned_values": Kernel(binned_values),
    "loss_derivatives": Kernel(loss_derivatives),
    "row_losses": Kernel(row_losses),
}

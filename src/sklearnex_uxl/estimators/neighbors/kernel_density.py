"""KernelDensity's scores, from the tree that stock's fit has built."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.neighbors import KDTree, KernelDensity

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.neighbors import space, sphere
from sklearnex_uxl.estimators.neighbors.boxes import with_boxes
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.density import Window, log_kernel_sums
from sklearnex_uxl.operations.neighbours import Metric, Tree
from sklearnex_uxl.stock import neighbours as stock

_KERNELS = ("gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine")
_LEAF_ROWS = 100  # at least. Weighing a smaller node costs as much as adding up its rows.
_ROUNDING = 1e-14
_LARGEST = 1e100


def _check(model: Any, X: Any) -> Task:
    tree = model.tree_
    if not stock.is_haversine_tree(tree) and stock.tree_order(tree) is None:
        raise Declined("the metric is neither haversine nor an unweighted Minkowski distance")
    is_valid = model.kernel in _KERNELS and model.atol >= 0 and model.rtol >= 0
    if not is_valid or shape_of(X)[1] != tree.data.shape[1]:
        raise BadInput("X does not match the model, or a parameter is not valid")
    if isinstance(model.atol, np.integer):
        raise Declined("stock scales atol in its own integer type")
    if not 1 / _LARGEST < model.bandwidth_ < _LARGEST:
        raise Declined("the bandwidth is too large or too small to square")
    is_local = model.kernel not in _KERNELS[:2] or model.atol > 0 or model.rtol > 0
    traits = {"others": shape_of(X)[0], "is_local": is_local, "has_boxes": type(tree) is KDTree}
    traits |= (
        {"search": "sphere"}
        if stock.is_haversine_tree(tree)
        else {"metric": Metric(stock.tree_order(tree) or 2.0)}
    )
    layout = "device" if task("log_kernel_sums", X).layout == "device" else "C"
    return Task("log_kernel_sums", len(tree.data), tree.data.shape[1], "float64", layout, traits)


def _log_sums(model: Any, queries: Array, weights: Array | None, absolute: float) -> Array:
    tree, on_sphere = model.tree_, stock.is_haversine_tree(model.tree_)
    points, p = np.asarray(tree.data), stock.tree_order(tree) or 2.0
    if on_sphere:
        points, queries = sphere.in_space(points)[0], sphere.in_space(queries)[0]
    nodes = min(2 ** max(1, (len(points) // _LEAF_ROWS).bit_length()) - 1, tree.node_bounds.shape[1])
    if type(tree) is KDTree:
        boxes = Tree(np.asarray(tree.idx_array), np.asarray(tree.node_bounds)[:, :nodes])
    else:
        boxes = with_boxes(points, tree, nodes)
    if not max(np.abs(boxes.bounds[:, 0]).max(), queries.max(), -queries.min()) < _LARGEST ** (
        1 / min(p, 16)
    ):
        raise Declined("the values are too large for their distances")
    window = Window(model.kernel, float(model.bandwidth_), absolute, max(float(model.rtol) / 2, _ROUNDING))
    return log_kernel_sums(points, boxes, weights, queries, window, p, on_sphere=on_sphere)


def _score_samples(model: Any, X: Any) -> Array:
    tree, columns = model.tree_, model.tree_.data.shape[1]
    queries = space.finite_points(inputs.query_matrix(X, columns, np.float64))
    weights = None if tree.sample_weight is None else np.asarray(tree.sample_weight)
    total = len(tree.data) if weights is None else tree.sum_weight
    constant = stock.log_kernel_constant(model.bandwidth_, columns, model.kernel)
    if not (np.isfinite(constant) and 0 < total < np.inf):
        raise Declined("the density has no finite scale")
    absolute = float(model.atol) / 2 * float(np.exp(min(-constant, 700)))
    scores = _log_sums(model, queries, weights, absolute) + (constant - np.log(total))
    inputs.check_columns(model, X)
    return scores


OVERRIDES = (Override(KernelDensity, "score_samples", _check, _score_samples, entry_methods=("score",)),)

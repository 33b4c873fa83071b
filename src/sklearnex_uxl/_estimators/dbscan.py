"""DBSCAN: find the core rows, then link them, with no lists of neighbours."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.cluster import DBSCAN

from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override
from sklearnex_uxl._estimators import inputs, validators
from sklearnex_uxl._estimators.neighbours import space
from sklearnex_uxl._operations import sphere
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.density import density_clusters, weight_within
from sklearnex_uxl._operations.neighbours import (
    Metric,
    Tree,
    build_tree,
    require_finite,
    rows_within,
    within_in_tree,
)
from sklearnex_uxl._stock import neighbours as stock
from sklearnex_uxl._stock.validation import check_sample_weight

_LISTS_AT_ONCE = 256
_DEFAULT_NEIGHBOURS = 5  # of the NearestNeighbors that stock fits, which sways its choice of method


def _plan(model: Any, rows: int, columns: int) -> tuple[bool, Metric]:
    """Whether stock would use brute force, and the metric."""
    if model.p is not None and (model.p == 0 or "p" in (model.metric_params or ())):
        raise Declined("p is zero, or is given twice")
    metric = space.metric_of(model.metric, model.p, model.metric_params)
    method = stock.chosen_method(model.algorithm, rows, columns, _DEFAULT_NEIGHBOURS, metric.cosine)
    if metric.cosine and method != "brute":
        raise BadInput("a tree cannot hold the cosine distance")
    return method == "brute", metric


# There is no size threshold: `python -m benchmarks.sweep -k DBSCAN.fit` shows a gain from ten rows up.
def _check_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    brute, metric = _plan(model, *shape_of(X))
    worth(not brute or space.is_vectorised(metric), "stock is as fast for this p")
    return task("density_clusters", X)


def _rounding_margin(weights: Array, needed: int) -> float:
    """How far the order of a sum of these weights could move it, where it is close to `needed`."""
    eps = float(np.finfo(weights.dtype).eps)
    largest = 2.0 * needed if weights.min() >= 0 else float(np.abs(weights).sum(dtype=np.float64))
    if largest * 1024 * eps < 1 and not np.fmod(weights, 1 / 1024).any():
        return 0.0
    return largest * (64 * eps + len(weights) * 2**-52)


def _core_rows(
    X: Array, tree: Tree | None, weights: Array | None, radius: float, p: float, needed: int
) -> Array:
    if weights is None:
        return weight_within(X, tree, None, radius, p, float(needed)) >= needed
    margin = _rounding_margin(weights, needed)
    totals = weight_within(X, tree, weights, radius, p, needed + margin if weights.min() >= 0 else np.inf)
    core, close = totals >= needed, np.flatnonzero(np.abs(totals - needed) < margin * 0.99)
    # These are summed again as stock sums them: by NumPy, over the same list of neighbours.
    for first in range(0, len(close), _LISTS_AT_ONCE):
        rows, wanted = close[first : first + _LISTS_AT_ONCE], {"distances": False, "by_distance": False}
        if tree is None:
            pieces = rows_within(X, X[rows], radius, p, **wanted)
        else:
            pieces = within_in_tree(X, tree, X[rows], radius, p, **wanted)
        core[rows] = [
            weights[piece.indices[start:end]].sum() >= needed
            for piece in pieces
            for start, end in pairwise(piece.starts.tolist())
        ]
    return core


def _fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    with inputs.validating():
        X = validators.training_matrix(model, X)
        weights = None if sample_weight is None else check_sample_weight(sample_weight, X)
    brute, (p, cosine) = _plan(model, *X.shape)
    points, radius, tree = space.as_points(X), float(model.eps), None
    if brute:
        space.ignore_n_jobs()
        require_finite(points)
        radius = sphere.chord(radius) if cosine else space.brute_radius(radius, p, X, X)
    if cosine:
        if sphere.has_zero_rows(points):
            raise Declined("rows of zeros have no direction")
        (points,) = sphere.on_sphere(points)
    if not brute or (cosine and X.shape[1] <= stock.MOST_TREE_COLUMNS):
        points = points.astype(np.float64, copy=False)
        tree = build_tree(points, stock.tree_levels(len(X), model.leaf_size))

    core = _core_rows(points, tree, weights, radius, p, model.min_samples)
    labels = density_clusters(points, tree, core, radius, p)
    model.core_sample_indices_, model.labels_ = np.flatnonzero(core), labels
    model.components_ = np.ascontiguousarray(X[core]) if core.any() else np.empty((0, X.shape[1]))
    return model


OVERRIDES = (Override(DBSCAN, "fit", _check_fit, _fit, serves=("fit_predict",)),)

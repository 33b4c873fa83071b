"""DBSCAN: find the core rows, then link them, with no lists of neighbours."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.neighbors import BallTree, KDTree

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, row_access
from sklearnex_uxl.estimators.neighbors import rounding, space, sphere
from sklearnex_uxl.estimators.neighbors.index import Index
from sklearnex_uxl.estimators.neighbors.within import applied_radius, rounding_may_decide, within
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.density import density_clusters, weight_within
from sklearnex_uxl.operations.neighbours import (
    Metric,
    Tree,
    build_tree,
    require_finite,
    rows_within,
    within_in_tree,
)
from sklearnex_uxl.stock import neighbours as stock
from sklearnex_uxl.stock.dbscan import labels_from_lists
from sklearnex_uxl.stock.validation import check_sample_weight

_LISTS_AT_ONCE = 256
_DEFAULT_NEIGHBOURS = 5  # of the NearestNeighbors that stock fits, which sways its choice of method
_ROWS_PER_PROBE = 8
_FEWEST_PROBES = 128


class _Clusters(NamedTuple):
    core: Array
    labels: Array


def _plan(model: Any, rows: int, columns: int) -> tuple[str, Metric]:
    """The method that stock would use, and the metric."""
    if model.p is not None and (model.p == 0 or "p" in (model.metric_params or ())):
        raise Declined("p is zero, or is given twice")
    metric = space.metric_of(model.metric, model.p, model.metric_params)
    method = stock.chosen_method(model.algorithm, rows, columns, _DEFAULT_NEIGHBOURS, metric.cosine)
    if metric.cosine and method != "brute":
        raise BadInput("a tree cannot hold the cosine distance")
    return method, metric


def _check_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    if sphere.is_haversine(model.metric, model.metric_params, model.algorithm):
        return task("density_clusters", X, metric=Metric(2.0), search="sphere")._replace(dtype="float64")
    method, metric = _plan(model, *shape_of(X))
    return task("density_clusters", X, metric=metric, search=method)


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
            pieces = rows_within(X, X[rows], radius, Metric(p), **wanted)
        else:
            pieces = within_in_tree(X, tree, X[rows], radius, p, **wanted)
        core[rows] = [
            weights[piece.indices[start:end]].sum() >= needed
            for piece in pieces
            for start, end in pairwise(piece.starts.tolist())
        ]
    return core


def _clusters(
    model: Any, X: Array, weights: Array | None, needed: int, radii: list[float]
) -> _Clusters | None:
    """The clusters by exact distances, or ``None`` unless they are the same for all the `radii`."""
    (method, (p, is_cosine)), points, tree = _plan(model, *X.shape), space.as_points(X), None
    if is_cosine:
        points, radii = cosine.unit_rows(points)[0], list(map(cosine.chord, radii))
    if isinstance(points, DeviceArray):  # on the host, building the tree looks for NaN
        require_finite(points)
    # A device compares every pair. For NumPy input the tree is built all the same, should the device decline.
    if not isinstance(points, DeviceArray) and (
        method != "brute" or (is_cosine and X.shape[1] <= stock.MOST_TREE_COLUMNS)
    ):
        points = points.astype(np.float64, copy=False)
        tree = build_tree(points, stock.tree_levels(len(X), model.leaf_size))
    return _agreed(points, tree, weights, needed, radii, p)


def _agreed(
    points: Array, tree: Tree | None, weights: Array | None, needed: int, radii: list[float], p: float
) -> _Clusters | None:
    core = _core_rows(points, tree, weights, radii[0], p, needed)
    labels = density_clusters(points, tree, core, radii[0], p)
    for radius in radii[1:]:
        if (core != _core_rows(points, tree, weights, radius, p, needed)).any():
            return None
        if (labels != density_clusters(points, tree, core, radius, p)).any():
            return None
    return _Clusters(core, labels)


def _from_stocks_lists(model: Any, index: Index, weights: Array | None) -> _Clusters:
    """The clusters by stock's own lists of neighbours, which equal rows share."""
    X = np.ascontiguousarray(row_access.host_copy(index.data))
    method, tree = _plan(model, *X.shape)[0], None
    if method != "brute":
        kind = BallTree if method == "ball_tree" else KDTree
        tree = kind(X, model.leaf_size, metric=index.metric_name, **index.metric_options)
    index = index._replace(data=X if tree is None else np.asarray(tree.data), tree=tree)
    firsts, places = rounding.distinct(X)
    lists = within(index, X[firsts], model.eps, distances=False, by_distance=False).indices
    totals = np.array([len(each) if weights is None else weights[each].sum() for each in lists])
    core = (totals >= model.min_samples)[places]
    return _Clusters(core, labels_from_lists(core, lists[places]))


def _despite_rounding(
    model: Any, index: Index, weights: Array | None, radius: float, precision: Any
) -> _Clusters:
    """Rows may lie just `radius` apart. A share of the rows is asked first whether that matters."""
    X, margin = index.data, rounding.margin(index.metric, precision, radius)
    radii = [max(radius - margin, 0), radius + margin]
    if (count := len(X) // _ROWS_PER_PROBE) >= _FEWEST_PROBES:
        some, needed = X[rounding.spread_rows(len(X), count)], 2 + model.min_samples // _ROWS_PER_PROBE
        if _clusters(model, some, None, needed, radii) is None:
            return _from_stocks_lists(model, index, weights)
    return _clusters(model, X, weights, model.min_samples, radii) or _from_stocks_lists(model, index, weights)


def _on_sphere(model: Any, X: Array, weights: Array | None) -> _Clusters:
    (points, slack), radius = sphere.in_space(row_access.host_copy(X)), sphere.chord(model.eps)
    if weights is not None and _rounding_margin(weights, model.min_samples):
        raise Declined("the sums of these weights depend on the order of stock's lists")
    tree = build_tree(points, stock.tree_levels(len(X), model.leaf_size))
    radii = [max(radius - 2 * slack, 0), radius + 2 * slack]
    if (found := _agreed(points, tree, weights, model.min_samples, radii, 2.0)) is None:
        raise Declined("the clusters depend on rows that are just eps apart")
    return found


def _in_plain_space(model: Any, X: Array, weights: Array | None) -> _Clusters:
    (method, metric), radius = _plan(model, *X.shape), float(model.eps)
    index = Index(X, metric, None, *stock.effective_metric(model.metric, metric.p))
    if method == "brute":
        space.ignore_n_jobs()
        space.finite_points(X)
        if metric.cosine and cosine.has_zero_rows(space.as_points(X)):
            raise Declined("rows of zeros have no direction")
        at_risk, precision = rounding_may_decide(index, X, radius), index.precision(X)
        radius = applied_radius(index, X, radius)
    else:
        # Our kd-tree rounds as stock's does, but for powers.
        at_risk, precision = method == "ball_tree" or rounding.multiplies_powers(metric), np.float64
        at_risk = at_risk and rounding.lie_on_grid(rounding.sample(space.finite_points(X)))
    if at_risk:
        return _despite_rounding(model, index, weights, radius, precision)
    return cast(_Clusters, _clusters(model, X, weights, model.min_samples, [radius]))


def _fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    X = inputs.unconverted_matrix(model, X)
    with inputs.validating():
        weights = None if sample_weight is None else check_sample_weight(sample_weight, X)
    core, labels = (_on_sphere if model.metric == "haversine" else _in_plain_space)(model, X, weights)
    model.core_sample_indices_, model.labels_ = np.flatnonzero(core), labels
    model.components_ = (
        np.ascontiguousarray(X[np.flatnonzero(core)]) if core.any() else np.empty((0, X.shape[1]))
    )
    return model


OVERRIDES = (Override(DBSCAN, "fit", _check_fit, _fit, entry_methods=("fit_predict",)),)

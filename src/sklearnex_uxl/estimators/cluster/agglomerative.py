"""AgglomerativeClustering. Stock's method runs, with the step that builds the tree replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.cluster import spanning
from sklearnex_uxl.estimators.neighbors import rounding, space
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.hierarchy import agglomerate
from sklearnex_uxl.operations.neighbours import Metric
from sklearnex_uxl.stock import agglomerative as stock

_ORDERS = {"euclidean": 2.0, "cityblock": 1.0, "chebyshev": np.inf}


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    if model.connectivity is not None:
        raise Declined("a connectivity graph is not supported")
    if model.memory is not None:
        raise Declined("with memory set, the tree is stock's to cache")
    if not isinstance(model.metric, str) or model.metric not in stock.METRICS:
        raise Declined("the metric is not supported")
    if model.linkage == "single" and (p := _ORDERS.get(stock.METRICS[model.metric])):
        return task("spanning_tree", X, metric=Metric(p))._replace(dtype="float64")
    return task("agglomerate", X)._replace(dtype="float64")


def _single_linkage(X: Array, p: float) -> Array:
    """Stock hangs each row on the one that joined before it."""
    _, targets, costs = spanning.edges(X, 1, 1.0, p)
    return np.column_stack([np.concatenate([[0], targets[:-1]]), targets, costs])


def _tree(
    X: Array,
    connectivity: None,
    n_clusters: None,
    return_distance: bool,
    linkage: Any = "ward",
    affinity: str = "euclidean",
) -> tuple[Any, ...]:
    X, metric, twins = space.as_points(X).astype(np.float64, copy=False), stock.METRICS[affinity], np.empty(0)
    if metric == "precomputed" and X.shape[0] != X.shape[1]:
        raise BadInput("the matrix of distances is not square")
    if metric == "cosine" and cosine.has_zero_rows(X):
        raise BadInput("rows of zeros have no direction")
    if linkage == "ward":
        firsts, places = rounding.distinct(X)
        twins = firsts[places]
    if current_call().main_operation == "spanning_tree":
        merges = _single_linkage(X, _ORDERS[metric])
    else:
        merges = agglomerate(
            X, linkage, metric, twins, float(current_call().estimator.distance_threshold or 0)
        )
    if not np.isfinite(merges).all():
        raise BadInput("a distance is not finite")
    return stock.tree(merges, lower_first=stock.is_scipys(linkage, metric), return_distance=return_distance)


_SEAMS = (Seam(stock.WARD, _tree), Seam(stock.LINKAGE, _tree))

OVERRIDES = (
    Override(AgglomerativeClustering, "fit", _check_fit, seams=_SEAMS, entry_methods=("fit_predict",)),
)

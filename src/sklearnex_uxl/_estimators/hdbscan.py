"""HDBSCAN. Stock's method runs, with the step that finds the single-linkage tree replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster import HDBSCAN

from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._estimators.neighbours import space
from sklearnex_uxl._operations import sphere
from sklearnex_uxl._operations.contract import Array, Declined, Task
from sklearnex_uxl._operations.density import Edges, spanning_tree
from sklearnex_uxl._operations.neighbours import Metric, build_tree, nearest_in_tree, nearest_rows
from sklearnex_uxl._stock import hdbscan as stock
from sklearnex_uxl._stock.neighbours import MOST_TREE_COLUMNS, tree_levels

# Set by `python -m benchmarks.sweep -k HDBSCAN`, which shows a gain from ten rows up.
# Stock's brute force takes these distances from one matrix product, which wins on wider data.
MOST_PRODUCT_COLUMNS = 100
_LEAF_SIZE = 40
_DISTANCES_AT_ONCE = 2**22


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    _, columns = shape_of(X)
    metric = space.metric_of(model.metric, None, model.metric_params)
    if metric.p == 2 and (metric.cosine or model.algorithm == "brute"):
        worth(columns <= MOST_PRODUCT_COLUMNS, "with so many columns, stock's matrix product is faster")
    return task("spanning_tree", X)._replace(dtype="float64")


def _core_distances(X: Array, k: int, p: float) -> Array:
    tree = build_tree(X, tree_levels(len(X), _LEAF_SIZE)) if X.shape[1] <= MOST_TREE_COLUMNS else None
    core, step = np.empty(len(X)), max(1, _DISTANCES_AT_ONCE // k)
    for first in range(0, len(X), step):
        rows = X[first : first + step]
        found = nearest_rows(X, rows, k, Metric(p)) if tree is None else nearest_in_tree(X, tree, rows, k, p)
        core[first : first + step] = found.distances[:, -1]
    return core


def _edges(X: Array, min_samples: int, alpha: float, p: float) -> Edges:
    # Boxes rule out less in more dimensions, so there it pays to have fewer and larger leaves.
    tree = build_tree(X, tree_levels(len(X), _LEAF_SIZE * min(X.shape[1], 6)))
    return spanning_tree(X, tree, _core_distances(X, min_samples, p), alpha, p)


def _tree_linkage(
    X: Array,
    algo: str,
    min_samples: int = 5,
    alpha: float = 1.0,
    metric: Any = "euclidean",
    leaf_size: int = 40,
    n_jobs: Any = None,
    **metric_params: Any,
) -> Array:
    p = space.metric_of(metric, None, metric_params).p
    return stock.linkage(*_edges(space.as_points(X), int(min_samples), float(alpha), p))


def _brute_linkage(
    X: Array,
    min_samples: int = 5,
    alpha: Any = None,
    metric: Any = "euclidean",
    n_jobs: Any = None,
    copy: bool = False,
    **metric_params: Any,
) -> Array:
    p, cosine = space.metric_of(metric, None, metric_params)
    if cosine and sphere.has_zero_rows(X):
        raise Declined("rows of zeros have no direction")
    points = sphere.on_sphere(X)[0] if cosine else space.as_points(X)
    _, targets, costs = _edges(points, int(min_samples), 1.0, p)
    # On this path stock divides the core distances by alpha too, and hangs each row on the one before it.
    costs = (sphere.cosine_distances(costs) if cosine else costs) / alpha
    return stock.linkage(np.concatenate([[0], targets[:-1]]), targets, costs)


_SEAMS = (Seam(stock.TREE_LINKAGE, _tree_linkage), Seam(stock.BRUTE_LINKAGE, _brute_linkage))

OVERRIDES = (Override(HDBSCAN, "fit", _check_fit, seams=_SEAMS, serves=("fit_predict",)),)

"""HDBSCAN. Stock's method runs, with the step that finds the single-linkage tree replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import HDBSCAN
from sklearn.metrics import pairwise_distances

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.neighbors import referral, rounding, space
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.density import Edges, core_distances, spanning_tree
from sklearnex_uxl.operations.neighbours import Metric, build_tree
from sklearnex_uxl.stock import hdbscan as stock
from sklearnex_uxl.stock.neighbours import MOST_TREE_COLUMNS, tree_levels

# Stock's brute force takes these distances from one matrix product, which wins on wider data.
MOST_PRODUCT_COLUMNS = 100
ROWS_PER_SEARCHED_NEIGHBOUR = 20  # with fewer, it wins on narrow data too
ROWS_PER_TREE_NEIGHBOUR = 40  # with fewer, brute force finds the core distances sooner than a tree
_LEAF_SIZE = 40
_ROWS_AT_ONCE = 64
# Beyond, the numbering of clusters is not worth a matrix of 800 MB or more.
MOST_ROWS_NUMBERED_AS_STOCK = 10_000


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    space.metric_of(model.metric, None, model.metric_params)
    method = "brute" if model.algorithm == "brute" or model.metric == "cosine" else "tree"
    return task("spanning_tree", X, search=method)._replace(dtype="float64")


def _edges(X: Array, k: int, alpha: float, p: float) -> Edges:
    rows, columns = X.shape
    in_tree = columns <= MOST_TREE_COLUMNS and k * ROWS_PER_TREE_NEIGHBOUR <= rows
    core = core_distances(X, build_tree(X, tree_levels(rows, _LEAF_SIZE)) if in_tree else None, k, p)
    # Boxes rule out less in more dimensions, so there it pays to have fewer and larger leaves.
    return spanning_tree(X, build_tree(X, tree_levels(rows, _LEAF_SIZE * min(columns, 6))), core, alpha, p)


def _rounding_orders_edges(X: Array, metric: Metric) -> bool:
    """Whether different pairs of rows are equally far apart, in distances that are rounded."""
    rows = rounding.sample(X)
    if rounding.are_exact(metric, np.float64, rows) or not rounding.lie_on_grid(rows):
        return False
    rows = rows[rounding.distinct(rows)[0]]
    return rounding.tied_share(pdist(cosine.unit_rows(rows)[0] if metric.cosine else rows)) > 0


def _rounding_parts_duplicates(X: Array, metric: Metric) -> bool:
    """Stock's products put equal rows a rounding error apart, which decides how the clusters are numbered."""
    if len(X) > MOST_ROWS_NUMBERED_AS_STOCK or rounding.are_exact(metric, np.float64, X):
        return False
    return len(rounding.distinct(X)[0]) < len(X)


def _needs_stocks_matrix(X: Array, metric: Metric, k: int) -> bool:
    """Whether the matrix of all distances is the faster way, or the only one to stock's order of edges."""
    if metric.p != 2:
        return rounding.multiplies_powers(metric) and _rounding_orders_edges(X, metric)
    if metric.cosine and cosine.has_zero_rows(X):
        return True
    if rounding.lie_far_from_zero(metric, np.float64, rounding.sample(X)):
        return False
    faster = X.shape[1] > MOST_PRODUCT_COLUMNS or k * ROWS_PER_SEARCHED_NEIGHBOUR > len(X)
    return faster or _rounding_orders_edges(X, metric) or _rounding_parts_duplicates(X, metric)


def _edges_in_matrix(distances: Array, k: int) -> Edges:
    def kth(rows: slice) -> Array:
        return np.partition(distances[rows], k - 1)[:, k - 1].copy()

    core = np.concatenate(referral.in_threads(kth, len(distances), _ROWS_AT_ONCE))
    return spanning_tree(distances, None, core, 1.0, 2.0)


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
    chosen = space.metric_of(metric, None, metric_params)
    if rounding.multiplies_powers(chosen) and _rounding_orders_edges(X, chosen):
        raise Declined("the order of equal edges hangs on how stock rounds its powers")
    return stock.linkage(*_edges(space.as_points(X), int(min_samples), float(alpha), chosen.p))


def _brute_linkage(
    X: Array,
    min_samples: int = 5,
    alpha: Any = None,
    metric: Any = "euclidean",
    n_jobs: Any = None,
    copy: bool = False,
    **metric_params: Any,
) -> Array:
    p, is_cosine = chosen = space.metric_of(metric, None, metric_params)
    if _needs_stocks_matrix(X, chosen, int(min_samples)):
        distances = pairwise_distances(X, metric=metric, n_jobs=n_jobs, **metric_params)
        if alpha != 1:
            distances /= alpha
        return stock.linkage(*_edges_in_matrix(distances, int(min_samples)))
    points = cosine.unit_rows(X)[0] if is_cosine else space.as_points(X)
    _, targets, costs = _edges(points, int(min_samples), 1.0, p)
    # On this path stock divides the core distances by alpha too, and hangs each row on the one before it.
    costs = (cosine.cosine_distances(costs) if is_cosine else costs) / alpha
    return stock.linkage(np.concatenate([[0], targets[:-1]]), targets, costs)


_SEAMS = (Seam(stock.TREE_LINKAGE, _tree_linkage), Seam(stock.BRUTE_LINKAGE, _brute_linkage))

OVERRIDES = (Override(HDBSCAN, "fit", _check_fit, seams=_SEAMS, entry_methods=("fit_predict",)),)

"""HDBSCAN. Stock's method runs, with the step that finds the single-linkage tree replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import HDBSCAN
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.cluster import spanning
from sklearnex_uxl.estimators.neighbors import rounding, space, sphere
from sklearnex_uxl.estimators.parallel import in_threads
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.density import Edges, Sphere, spanning_tree
from sklearnex_uxl.operations.hierarchy import merge_edges
from sklearnex_uxl.operations.neighbours import Metric
from sklearnex_uxl.stock import hdbscan as stock

ROWS_PER_SEARCHED_NEIGHBOUR = 20  # with fewer, stock's matrix of all distances wins
_ROWS_AT_ONCE = 64
# Beyond, the numbering of clusters is not worth a matrix of 800 MB or more.
MOST_ROWS_NUMBERED_AS_STOCK = 10_000


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    if sphere.is_haversine(model.metric, model.metric_params, model.algorithm):
        return task("spanning_tree", X, search="sphere")._replace(dtype="float64")
    metric = space.metric_of(model.metric, None, model.metric_params)
    method = "brute" if model.algorithm == "brute" or model.metric == "cosine" else "tree"
    k = model.min_samples or model.min_cluster_size
    return task("spanning_tree", X, search=method, metric=metric, k=k)._replace(dtype="float64")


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
    faster = k * ROWS_PER_SEARCHED_NEIGHBOUR > len(X)
    return faster or _rounding_orders_edges(X, metric) or _rounding_parts_duplicates(X, metric)


def _linkage(sources: Array, targets: Array, costs: Array) -> Array:
    """Equal edges come as stock's unstable sort leaves them."""
    order = np.argsort(costs := costs.astype(np.float64, copy=False))
    return stock.linkage(merge_edges(sources[order], targets[order]), costs[order])


def _edges_in_matrix(distances: Array, k: int) -> Edges:
    def kth(rows: slice) -> Array:
        return np.partition(distances[rows], k - 1)[:, k - 1].copy()

    core = np.concatenate(in_threads(kth, len(distances), _ROWS_AT_ONCE))
    return spanning_tree(distances, None, core, 1.0, 2.0, None)


def _edges_on_sphere(X: Array, k: int, alpha: float, leaf_size: int) -> Edges:
    points, slack = sphere.in_space(X)
    search = NearestNeighbors(n_neighbors=k, algorithm="ball_tree", leaf_size=leaf_size, metric="haversine")
    return spanning.in_tree(points, search.fit(X).kneighbors(X)[0][:, -1], alpha, 2.0, Sphere(X, 2 * slack))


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
    if sphere.is_haversine(metric, metric_params, algo):
        return _linkage(*_edges_on_sphere(X, int(min_samples), float(alpha), leaf_size))
    chosen = space.metric_of(metric, None, metric_params)
    if rounding.multiplies_powers(chosen) and _rounding_orders_edges(X, chosen):
        raise Declined("the order of equal edges depends on how stock rounds its powers")
    return _linkage(*spanning.edges(space.as_points(X), int(min_samples), float(alpha), chosen.p))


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
        return _linkage(*_edges_in_matrix(distances, int(min_samples)))
    points = cosine.unit_rows(X)[0] if is_cosine else space.as_points(X)
    _, targets, costs = spanning.edges(points, int(min_samples), 1.0, p)
    # On this path stock divides the core distances by alpha too, and hangs each row on the one before it.
    costs = (cosine.cosine_distances(costs) if is_cosine else costs) / alpha
    return _linkage(np.concatenate([[0], targets[:-1]]), targets, costs)


_SEAMS = (Seam(stock.TREE_LINKAGE, _tree_linkage), Seam(stock.BRUTE_LINKAGE, _brute_linkage))

OVERRIDES = (Override(HDBSCAN, "fit", _check_fit, seams=_SEAMS, entry_methods=("fit_predict",)),)

"""OPTICS. Stock's method runs, with the step that orders the rows replaced.

A row's k-th neighbour lies at just its core distance, so the last bit of a distance decides the order. The
kernel serves where it rounds as stock does. Elsewhere each row's distances come from stock's own products.
"""

from __future__ import annotations

import functools
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.cluster import OPTICS
from sklearn.neighbors import NearestNeighbors

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.neighbors import rounding, space
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.density import optics_order
from sklearnex_uxl.operations.neighbours import Metric
from sklearnex_uxl.stock import neighbours
from sklearnex_uxl.stock import optics as stock
from sklearnex_uxl.stock.frames import warn

_BY_PRODUCT = ("euclidean", "l2", "cosine")


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    if model.memory is not None:
        raise Declined("with memory set, the ordering is stock's to cache")
    if model.metric_params:
        raise Declined("metric_params are not supported")
    if model.metric != "haversine":
        space.metric_of(model.metric, model.p, None)
    return task("optics_order", X)._replace(dtype="float64")


def _kernels_order(X: Array, metric: str, p: Any, radius: float) -> tuple[float | None, float]:
    """The order of the norm, if the kernel has stock's distances, and the margin about the radius."""
    order = neighbours.minkowski_order(metric, p, None)
    if order is None or order not in (1, 2, np.inf) or not np.abs(X).max() < 1e100:
        return None, 0.0
    is_exact = rounding.are_exact(Metric(order), np.float64, X)
    if metric in _BY_PRODUCT and not is_exact:
        return None, 0.0
    if (
        radius == np.inf
        or order != 2
        or (is_exact and rounding.are_exact(Metric(2.0), np.float64, np.array([[radius]])))
    ):
        return order, 0.0
    error = rounding.product_error(Metric(2.0), np.float64, np.einsum("ij,ij->i", X, X).max())
    by_product = X.shape[1] > neighbours.MOST_TREE_COLUMNS or current_call().estimator.algorithm == "brute"
    return order, float(1e-12 * radius + by_product * 4 * error / max(radius, error**0.5, 1e-300))


def _graph(
    X: Array, *, min_samples: Any, max_eps: Any, metric: str, p: Any, **options: Any
) -> tuple[Array, ...]:
    call, radius = current_call(), float(max_eps)
    with inputs.validating():
        needed = stock.neighbours_needed(min_samples, len(X))
        search = NearestNeighbors(n_neighbors=needed, metric=metric, p=p, **options).fit(X)
    has_stocks_bits = neighbours.fitted_tree(search) is not None
    with nullcontext() if has_stocks_bits else call.suspending_patches():
        core = stock.core_distances(X, search)
    core = np.where(core > radius, np.inf, core).round(15)
    distances = functools.cache(
        lambda: stock.distances_from(X, metric, {"p": p} if metric == "minkowski" else {})
    )

    @functools.lru_cache(1)
    def inside(row: int) -> Array:
        return search.radius_neighbors(X[row : row + 1], radius, return_distance=False)[0]

    def ask(row: int, is_waiting: Array) -> tuple[Array, Array]:
        # With no radius every row has the same list, whose order a product's rounding follows.
        listed = inside(row if radius < np.inf else 0)
        others = listed[is_waiting[listed]]
        return others, distances()(row, others) if len(others) else np.empty(0)

    call.n_jobs = None
    with call.suspending_patches(), config_context(assume_finite=True, skip_parameter_validation=True):
        order, margin = _kernels_order(X, metric, p, radius)
        found = optics_order(X, core, order, radius, margin, ask)
    if np.isinf(found.reach).all():
        warn(stock.NOTHING_REACHED, UserWarning)
    return found.rows, core, found.reach, found.predecessors


OVERRIDES = (
    Override(OPTICS, "fit", _check_fit, seams=(Seam(stock.GRAPH, _graph),), entry_methods=("fit_predict",)),
)

"""Fitting: stock validates and sets the attributes, and the kd-tree and the check for NaN are ours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.utils import assert_all_finite

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.estimators import inputs, row_access
from sklearnex_uxl.estimators.neighbors import sparse, sphere
from sklearnex_uxl.estimators.neighbors.space import as_points, metric_of
from sklearnex_uxl.operations.contract import BadInput, Declined, Task
from sklearnex_uxl.operations.neighbours import Metric, build_tree, require_finite
from sklearnex_uxl.stock import neighbours as stock
from sklearnex_uxl.stock.frames import uncounted


def _plan(model: Any, rows: int, columns: int) -> tuple[str, Metric]:
    metric = metric_of(model.metric, model.p, model.metric_params)
    method = stock.chosen_method(model.algorithm, rows, columns, model.n_neighbors, metric.cosine)
    if metric.cosine and method != "brute":
        raise BadInput("a tree cannot hold the cosine distance")
    return method, metric


def check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    method, _ = _plan(model, rows, columns)
    if method == "ball_tree":
        raise Declined("building a ball tree is not supported")
    return task("build_tree" if method == "kd_tree" else "require_finite", X, search=method)


def check_outlier_fit(model: Any, X: Any, y: Any = None) -> Task:
    """LocalOutlierFactor's fit goes on to search, which is most of its work."""
    if issparse(X):
        order = metric_of(model.metric, model.p, model.metric_params).p
        return sparse.search_task(X, X, *stock.effective_metric(model.metric, order))
    if sphere.is_haversine(model.metric, model.metric_params, model.algorithm):
        return sphere.search_task("nearest_in_tree", X, X)
    rows, columns = shape_of(X)
    method, metric = _plan(model, rows, columns)
    operation = "nearest_rows" if method == "brute" else "nearest_in_tree"
    return task(operation, X, search=method, metric=metric, k=model.n_neighbors, others=rows)


@uncounted
def _fit(model: Any, X: Any, y: Any) -> None:
    rows, columns = shape_of(X)
    method, metric = _plan(model, rows, columns)
    with inputs.validating():
        if y is not None:
            assert_all_finite(y if hasattr(y, "nnz") else np.asarray(y))
        with config_context(assume_finite=True):
            stock.fit_as(
                model, "brute" if method == "kd_tree" else model.algorithm, row_access.host_copy(X), y
            )
    data = as_points(stock.training_rows(model))
    if method == "kd_tree":
        data = data.astype(np.float64, copy=False)
        tree = build_tree(data, stock.tree_levels(rows, model.leaf_size))
        stock.set_kd_tree(model, data, tree.order, tree.bounds, metric.p)
    else:
        require_finite(as_points(X) if isinstance(X, DeviceArray) else data)


@uncounted
def fit(step: Callable[..., Any], model: Any, X: Any, y: Any = None) -> Any:
    if issparse(X) or model.metric == "haversine":  # which have no index to build, or a ball tree
        return step(model, X, y)
    before = dict(vars(model))
    try:
        _fit(model, X, y)
    except Declined:
        vars(model).clear()
        vars(model).update(before)
        raise
    return model

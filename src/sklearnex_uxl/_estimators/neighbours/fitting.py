"""Fitting: stock validates and sets the attributes, and the kd-tree and the check for NaN are ours."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils import assert_all_finite

from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._estimators import inputs, residents
from sklearnex_uxl._estimators.neighbours.space import as_points, metric_of, require_brute_gain
from sklearnex_uxl._operations.contract import BadInput, Declined, Task
from sklearnex_uxl._operations.neighbours import Metric, build_tree, require_finite
from sklearnex_uxl._operations.resident import Resident
from sklearnex_uxl._stock import neighbours as stock

# Set by `python -m benchmarks.sweep -k NearestNeighbors.fit -k LocalOutlierFactor`.
SMALLEST_TREE = 2_000  # rows
SMALLEST_SCAN = 4_000_000  # values
SMALLEST_OUTLIER_FIT = 200  # rows


def _plan(model: Any, rows: int, columns: int) -> tuple[str, Metric]:
    metric = metric_of(model.metric, model.p, model.metric_params)
    method = stock.chosen_method(model.algorithm, rows, columns, model.n_neighbors, metric.cosine)
    if metric.cosine and method != "brute":
        raise BadInput("a tree cannot hold the cosine distance")
    return method, metric


def check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    worth(rows >= SMALLEST_TREE or rows * columns >= SMALLEST_SCAN)
    method, _ = _plan(model, rows, columns)
    if method == "ball_tree":
        raise Declined("building a ball tree is not supported")
    if method == "kd_tree":
        return task("build_tree", X)
    worth(rows * columns >= SMALLEST_SCAN, "brute force builds no index, and the input is quick to check")
    return task("require_finite", X)


def check_outlier_fit(model: Any, X: Any, y: Any = None) -> Task:
    """LocalOutlierFactor's fit goes on to search, which is most of its work."""
    rows, columns = shape_of(X)
    worth(rows >= SMALLEST_OUTLIER_FIT)
    method, metric = _plan(model, rows, columns)
    if method != "brute":
        return task("nearest_in_tree", X)
    require_brute_gain(rows, rows, columns, model.n_neighbors, metric)
    return task("nearest_rows", X, metric=metric)


def _fit(model: Any, X: Any, y: Any) -> None:
    rows, columns = shape_of(X)
    method, metric = _plan(model, rows, columns)
    with inputs.validating():
        if y is not None:
            assert_all_finite(y if hasattr(y, "nnz") else np.asarray(y))
        with config_context(assume_finite=True):
            stock.fit_as(
                model, "brute" if method == "kd_tree" else model.algorithm, residents.host_copy(X), y
            )
    data = as_points(stock.training_rows(model))
    if method == "kd_tree":
        data = data.astype(np.float64, copy=False)
        stock.set_kd_tree(model, data, *build_tree(data, stock.tree_levels(rows, model.leaf_size)), metric.p)
    else:
        require_finite(as_points(X) if isinstance(X, Resident) else data)


def fit(model: Any, X: Any, y: Any = None) -> Any:
    before = dict(vars(model))
    try:
        _fit(model, X, y)
    except Declined:
        vars(model).clear()
        vars(model).update(before)
        raise
    return model

"""BaggingClassifier and BaggingRegressor of trees. Stock's methods run, less their loops over the members."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.ensemble import BaggingClassifier, BaggingRegressor

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.ensemble import bagged_trees
from sklearnex_uxl.estimators.tree import growing, walking
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.trees import tree_sums
from sklearnex_uxl.stock import bagging as stock
from sklearnex_uxl.stock import trees as stock_trees


def _check_query(model: Any, X: Any, **parameters: Any) -> Task:
    members = walking.fitted(model, "estimators_")
    growing.require_own_tree(model, members[0])
    bagged_trees.require_plain_jobs(model)
    if parameters:
        raise Declined("metadata routing is not supported")
    return walking.query_task("tree_sums", X, trees=len(members), nodes=walking.nodes_in_first(members))


def _sums(members: list[Any], subsets: list[Array], X: Any, shape: tuple[int, int]) -> Array:
    model = current_call().estimator
    subsets = list(map(np.asarray, subsets))
    if len(subsets) != len(members) or {(own.dtype.kind, own.shape) for own in subsets} != {
        ("i", subsets[0].shape[:1])
    }:
        raise Declined("estimators_features_ is not one list of columns for each member")
    if (columns := np.stack(subsets)).min() < 0 or columns.max() >= X.shape[1]:
        raise Declined("estimators_features_ holds a column that is out of range")
    trees = walking.trees_of(members, stock_trees.kinds_for(model), columns.shape[1])
    nodes, values = walking.arrays_of(trees, shape)
    if (columns != np.arange(columns.shape[1])).any():
        nodes = list(map(walking.in_columns_of_x, nodes, subsets))
    rows, start = walking.query_rows(model, X), np.zeros((X.shape[0], shape[0] * shape[1]))
    allow_nan = stock_trees.accepts_nan(members[0], X)
    return tree_sums(rows, nodes, values, start, scale=1.0, allow_nan=allow_nan, allow_infinity=False)


def _add_shares(members: list[Any], subsets: list[Array], X: Any, classes: int, **parameters: Any) -> Array:
    if not isinstance(classes, Integral):
        raise BadInput("n_classes_ is not an integer")
    return _sums(members, subsets, X, (1, classes))


def _add_values(members: list[Any], subsets: list[Array], X: Any, *parameters: Any) -> Array:
    sums = _sums(members, subsets, X, (getattr(members[0], "n_outputs_", 1), 1))
    return sums[:, 0] if sums.shape[1] == 1 else sums


def _query(subject: type, method: str, seam: Seam, *entry_methods: str) -> Override:
    seams = bagged_trees.ONE_JOB, seam
    return Override(subject, method, _check_query, seams=seams, entry_methods=entry_methods, accepts=MATRICES)


OVERRIDES = (
    *(
        Override(subject, "fit", bagged_trees.check_fit, seams=bagged_trees.SEAMS, accepts=MATRICES)
        for subject in (BaggingClassifier, BaggingRegressor)
    ),
    _query(
        BaggingClassifier,
        "predict_proba",
        Seam(stock.ADD_SHARES, _add_shares),
        "predict",
        "predict_log_proba",
        "score",
    ),
    _query(BaggingRegressor, "predict", Seam(stock.ADD_VALUES, _add_values), "score"),
)

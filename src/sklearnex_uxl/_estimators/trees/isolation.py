"""IsolationForest's scores, also those that `fit` computes to place its threshold."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest

from sklearnex_uxl._dispatch.outline import shape_of
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._estimators.trees import walking
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.trees import tree_sums
from sklearnex_uxl._stock import ensembles as stock
from sklearnex_uxl._stock import trees as stock_trees


def _task(model: Any, X: Any) -> Task:
    shape_of(X)
    if model.verbose:
        raise Declined("verbose prints joblib's own log")
    return walking.query_task("tree_sums", X)


def _check_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    if model.contamination == "auto":
        raise Declined("only scoring is accelerated, and with contamination='auto' the fit scores no rows")
    return _task(model, X)


def _check_query(model: Any, X: Any) -> Task:
    walking.fitted(model, "estimators_")
    return _task(model, X)


def _in_columns_of_x(nodes: Array, subset: Array) -> Array:
    """A copy of a tree that was grown on a subset of the columns. A feature out of range stays so."""
    nodes = nodes.copy()
    nodes["feature"] = np.append(subset, -1)[nodes["feature"].clip(-1, len(subset))]
    return nodes


def _scores(model: Any, X: Array, subsample_features: bool) -> Array:
    members, subsets = model.estimators_, model.estimators_features_
    columns = len(subsets[0]) if subsample_features and len(subsets) else X.shape[1]
    nodes, _ = stock_trees.arrays(walking.trees_of(members, stock_trees.REGRESSORS, columns))
    lengths = stock.path_lengths(model)[: len(nodes)]
    if len(subsets) < len(nodes) or list(map(len, lengths)) != list(map(len, nodes)):
        raise BadInput("estimators_ does not match the path lengths that were stored with it")
    if subsample_features:
        nodes = list(map(_in_columns_of_x, nodes, subsets))
    start = np.zeros((len(X), 1))
    depths = tree_sums(
        inputs.as_floats(X), nodes, lengths, start, scale=1.0, allow_nan=True, allow_infinity=True
    )
    usual = len(nodes) * stock.usual_path_length(model)
    return 2 ** -(depths[:, 0] / usual if usual.all() else np.ones(len(X)))


_SEAMS = (Seam(stock.ISOLATION_SCORES, _scores),)

OVERRIDES = (
    Override(IsolationForest, "fit", _check_fit, seams=_SEAMS),
    Override(
        IsolationForest, "score_samples", _check_query, seams=_SEAMS, serves=("decision_function", "predict")
    ),
)

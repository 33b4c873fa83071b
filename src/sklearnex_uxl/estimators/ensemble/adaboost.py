"""AdaBoostClassifier's votes. In a fit, each of AdaBoost's trees is accelerated as any other tree is."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.tree import growing, walking
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.trees import tree_sums
from sklearnex_uxl.stock import trees as stock_trees


def _check_query(model: Any, X: Any) -> Task:
    members = walking.fitted(model, "estimators_")
    growing.require_own_tree(model, members[0])
    return walking.query_task("tree_sums", X, trees=len(members), nodes=walking.nodes_in_first(members))


def _votes(model: Any, X: Any) -> Array:
    """Each tree gives its weight to one class, and takes it from the others in equal parts."""
    rows, members, count = walking.query_rows(model, X), model.estimators_, model.n_classes_
    if not isinstance(count, int):
        raise BadInput("n_classes_ is not an integer")
    weights = inputs.fitted_array(model, "estimator_weights_", None)
    trees = walking.trees_of(members, stock_trees.CLASSIFIERS, rows.shape[1])
    nodes, values = walking.arrays_of(trees, (1, count))
    has_same_classes = all(np.array_equal(each.classes_, model.classes_) for each in members)
    if count < 2 or not has_same_classes or weights.dtype != np.float64 or len(weights) < len(members):
        raise Declined("the model has one class, or its trees and weights do not match it")
    votes = [
        np.where(own.argmax(axis=2) == np.arange(count), weight, -1 / (count - 1) * weight)
        for own, weight in zip(values, weights, strict=False)
    ]
    start = np.zeros((rows.shape[0], count))
    sums = tree_sums(rows, nodes, votes, start, scale=1.0, allow_nan=False, allow_infinity=False)
    walking.check_names(model, X)
    sums /= weights.sum()
    return sums[:, 1] - sums[:, 0] if count == 2 else sums


OVERRIDES = (
    Override(
        AdaBoostClassifier,
        "decision_function",
        _check_query,
        _votes,
        entry_methods=("predict", "predict_proba", "predict_log_proba", "score"),
        accepts=MATRICES,
    ),
)

"""IsolationForest: its trees, and its scores, also those that `fit` computes to place its threshold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.ensemble import bagged_trees
from sklearnex_uxl.estimators.job_log import job_log
from sklearnex_uxl.estimators.tree import walking
from sklearnex_uxl.operations.contract import Array, BadInput, Task
from sklearnex_uxl.operations.trees import tree_sums
from sklearnex_uxl.stock import ensembles as stock
from sklearnex_uxl.stock import trees as stock_trees

_MOST_LISTED = 1 << 16


def _check_query(model: Any, X: Any) -> Task:
    trees = len(walking.fitted(model, "estimators_"))
    return walking.query_task("tree_sums", X, trees=trees)


def _scores(model: Any, X: Array) -> Array:
    members, subsets = model.estimators_, model.estimators_features_
    has_subsets = not stock.sees_every_column(model, X.shape[1])
    columns = len(subsets[0]) if has_subsets and len(subsets) else X.shape[1]
    nodes, _ = stock_trees.arrays(walking.trees_of(members, stock_trees.REGRESSORS, columns))
    lengths = stock.path_lengths(model)[: len(nodes)]
    if len(subsets) < len(nodes) or list(map(len, lengths)) != list(map(len, nodes)):
        raise BadInput("estimators_ does not match the path lengths that were stored with it")
    if has_subsets:
        nodes = list(map(walking.in_columns_of_x, nodes, subsets))
    rows, start = walking.query_rows(model, X), np.zeros((X.shape[0], 1))
    with job_log(model.verbose, None, len(nodes)):
        depths = tree_sums(rows, nodes, lengths, start, scale=1.0, allow_nan=True, allow_infinity=True)
    usual = len(nodes) * stock.usual_path_length(model)
    return 2 ** -(depths[:, 0] / usual if usual.all() else np.ones(len(depths)))


def _path_lengths(step: Callable[[Any], Array], rows: Any) -> Array:
    """Stock's validation of each tree's counts takes longer than growing the tree, so it is asked once."""
    state = current_call().state
    if (
        type(rows) is not np.ndarray
        or rows.dtype.kind != "i"
        or not 0 <= rows.min() <= rows.max() < _MOST_LISTED
    ):
        return step(rows)
    if rows.max() >= len(state.get("path_lengths", ())):
        state["path_lengths"] = step(np.arange(rows.max() + 1))
    return state["path_lengths"][rows]


_FIT = *bagged_trees.SEAMS, Seam(stock.PATH_LENGTHS, _path_lengths, wraps=True)
_SCORES = Seam(stock.ISOLATION_SCORES, _scores)

OVERRIDES = (
    Override(IsolationForest, "fit", bagged_trees.check_fit, seams=(*_FIT, _SCORES), accepts=MATRICES),
    Override(
        IsolationForest,
        "score_samples",
        _check_query,
        seams=(_SCORES,),
        entry_methods=("decision_function", "predict"),
        accepts=MATRICES,
    ),
)

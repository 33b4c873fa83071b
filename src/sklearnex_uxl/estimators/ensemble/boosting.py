"""GradientBoostingClassifier and GradientBoostingRegressor.

Stock's fit runs, with each stage's trees grown on columns that are prepared once for the fit.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.call import current_call, objection
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.tree import growing, walking
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.trees import Grower, Plan, Tree, tree_leaves, tree_sums
from sklearnex_uxl.stock import ensembles as stock
from sklearnex_uxl.stock import trees as stock_trees

# From this size of X, starting threads for the trees of a stage, one for each class, pays.
FEWEST_VALUES_FOR_THREADS = 20_000

_TREE_PARAMETERS = (
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "min_impurity_decrease",
    "max_features",
    "max_leaf_nodes",
    "ccp_alpha",
)


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, monitor: Any = None) -> Task:
    return growing.growth_task(model, X, stock.stage_criterion(model), "best")


def _grower(model: Any, tree: Any, X: Array, stages: int) -> Grower:
    """The fit's grower, for so many more stages. It is made again if a monitor changes the trees' rules."""
    state, rules = current_call().state, growing.rules_of(tree, *X.shape)
    if state.get("rules") != rules or state["X"] is not X:
        state.clear()
        trees = stages * model.n_trees_per_iteration_ * model.subsample
        is_copy = issparse(X) or X.flags.owndata
        grower = growing.grower_for(X, rules, trees, in_order=True, allow_nan=False, is_copy=is_copy)
        state.update(rules=rules, X=X, grower=grower)
    return state["grower"]


def _quick_to_apply(tree: Any, X: Array) -> Any:
    """The tree as the line search sees it."""
    if issparse(X) or objection("DecisionTreeRegressor.apply", X, unchecked=True) or not X.flags.aligned:
        return tree
    leaves = tree_leaves(X, stock_trees.arrays([tree])[0], allow_nan=True, allow_infinity=True)[0]
    return SimpleNamespace(
        apply=lambda X: leaves, children_left=tree.children_left, value=tree.value, node_count=tree.node_count
    )


def _fit_stage(
    model: Any,
    i: int,
    X: Array,
    y: Array,
    raw_predictions: Array,
    sample_weight: Array,
    sample_mask: Array,
    random_state: np.random.RandomState,
    X_csc: Any = None,
    X_csr: Any = None,
) -> Array:
    progress.reached(i, model.n_estimators)
    residuals = stock.residuals(model, y, raw_predictions, sample_weight)
    weights = sample_weight * sample_mask.astype(np.float64) if model.subsample < 1 else sample_weight
    stages = 0 if growing.check_targets(residuals) else model.n_estimators - i
    growing.check_weights(weights)
    parameters = {name: getattr(model, name) for name in _TREE_PARAMETERS}
    trees = [
        DecisionTreeRegressor(criterion=stock.stage_criterion(model), random_state=random_state, **parameters)
        for _ in residuals.T
    ]
    X, by_column = (X_csr, X_csc) if issparse(X) else (X, X)
    grower, grown_with = _grower(model, trees[0], by_column, stages), weights.astype(np.float64, copy=False)
    plans = [
        Plan(residual[:, None], 1, grown_with, stock_trees.splitter_seed(random_state))
        for residual in residuals.T
    ]

    def keep(column: int, grown: Tree) -> None:
        growing.set_tree(trees[column], growing.describe(trees[column], X.shape[1], 1), grown)

    if len(trees) > 1 and X.size >= FEWEST_VALUES_FOR_THREADS:
        grower.grow_each(len(trees), plans.__getitem__, keep)
    else:
        for column, plan in enumerate(plans):
            keep(column, grower.grow(plan))
    for column, (tree, residual) in enumerate(zip(trees, residuals.T, strict=True)):
        seen = _quick_to_apply(tree.tree_, X)
        stock.update_leaves(model, seen, X, y, residual, raw_predictions, weights, sample_mask, column)
        model.estimators_[i, column] = tree
    return raw_predictions


def _check_query(model: Any, X: Any) -> Task:
    stages = walking.fitted(model, "estimators_")
    if not isinstance(stages, np.ndarray) or stages.ndim != 2:
        raise Declined("estimators_ is not a matrix of trees")
    return walking.query_task(
        "tree_sums", X, trees=stages.size, nodes=walking.nodes_in_first(stages[:1].ravel())
    )


def _raw_predict(model: Any, X: Any) -> Array:
    rows = walking.query_rows(model, X)
    trees = walking.trees_of(model.estimators_.ravel().tolist(), stock_trees.REGRESSORS, rows.shape[1])
    arrays = walking.arrays_of(trees, (1, 1))
    with inputs.validating():
        start = stock.initial_predictions(model, rows)
    if start.shape != (rows.shape[0], model.estimators_.shape[1]) or start.dtype != np.float64:
        raise BadInput("the initial predictions do not match the trees")
    sums = tree_sums(
        rows, *arrays, start, scale=float(model.learning_rate), allow_nan=False, allow_infinity=False
    )
    walking.check_names(model, X)
    return sums.ravel() if sums.shape[1] == 1 else sums


_FIT = (Seam(stock.BOOSTING_STAGE, _fit_stage),)

OVERRIDES = (
    Override(GradientBoostingClassifier, "fit", _check_fit, seams=_FIT, accepts=MATRICES),
    Override(GradientBoostingRegressor, "fit", _check_fit, seams=_FIT, accepts=MATRICES),
    Override(
        GradientBoostingRegressor,
        "predict",
        _check_query,
        run=_raw_predict,
        accepts=MATRICES,
        entry_methods=("score",),
    ),
    Override(
        GradientBoostingClassifier,
        "decision_function",
        _check_query,
        run=_raw_predict,
        accepts=MATRICES,
        entry_methods=("predict", "predict_proba", "predict_log_proba", "score"),
    ),
)

"""GradientBoostingClassifier and GradientBoostingRegressor.

Stock's fit runs, with each stage's trees grown on columns that are prepared once for the fit.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._dispatch.outline import shape_of, worth
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._estimators.trees import growing, walking
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.trees import Grower, Plan, tree_leaves, tree_sums
from sklearnex_uxl._stock import ensembles as stock
from sklearnex_uxl._stock import trees as stock_trees

# Set by `python -m benchmarks.sweep -k GradientBoosting`, which shows a gain in fits of every size.
MOST_TREES_FOR_FEW_ROWS = 300
FEW_ROWS = 100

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
    shape_of(X)
    weighted = sample_weight is not None
    return growing.growth_task(model, X, stock.stage_criterion(model), "best", weighted=weighted)


def _grower(model: Any, tree: Any, X: Array, stage: int) -> Grower:
    """The fit's grower. It is made again if a monitor has changed the trees' parameters."""
    state, rules = current_call().state, growing.rules_of(tree, *X.shape)
    if state.get("rules") != rules or state["X"] is not X:
        state.clear()
        trees = (model.n_estimators - stage) * model.n_trees_per_iteration_ * model.subsample
        grower = growing.grower_for(X, rules, trees, allow_nan=False, is_copy=X.flags.owndata)
        state.update(rules=rules, X=X, grower=grower)
    return state["grower"]


def _quick_to_apply(tree: Any, X: Array) -> Any:
    """The tree as the line search sees it."""
    if len(X) < walking.FEWEST_UNCHECKED_ROWS or not X.flags.aligned:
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
    residuals = stock.residuals(model, y, raw_predictions, sample_weight)
    weights = sample_weight * sample_mask.astype(np.float64) if model.subsample < 1 else sample_weight
    growing.check_targets(residuals)
    growing.check_weights(weights)
    parameters = {name: getattr(model, name) for name in _TREE_PARAMETERS}
    for column, residual in enumerate(residuals.T):
        tree = DecisionTreeRegressor(
            criterion=stock.stage_criterion(model), random_state=random_state, **parameters
        )
        grower, counts = _grower(model, tree, X, i), growing.describe(tree, X.shape[1], 1)
        plan = Plan(
            residual[:, None],
            1,
            weights.astype(np.float64, copy=False),
            stock_trees.splitter_seed(random_state),
        )
        growing.plant(tree, counts, grower.grow(plan))
        seen = _quick_to_apply(tree.tree_, X)
        stock.update_leaves(model, seen, X, y, residual, raw_predictions, weights, sample_mask, column)
        model.estimators_[i, column] = tree
    return raw_predictions


def _check_query(model: Any, X: Any) -> Task:
    (rows, _), stages = shape_of(X), walking.fitted(model, "estimators_")
    if not isinstance(stages, np.ndarray) or stages.ndim != 2:
        raise Declined("estimators_ is not a matrix of trees")
    worth(
        stages.size <= MOST_TREES_FOR_FEW_ROWS or rows >= FEW_ROWS,
        "for so few rows, stock reaches this many trees faster",
    )
    return walking.query_task("tree_sums", X)


def _raw_predict(model: Any, X: Any) -> Array:
    rows = walking.query_rows(model, X)
    trees = walking.trees_of(model.estimators_.ravel().tolist(), stock_trees.REGRESSORS, rows.shape[1])
    arrays = walking.arrays_of(trees, (1, 1))
    with inputs.validating():
        start = stock.initial_predictions(model, rows)
    if start.shape != (len(rows), model.estimators_.shape[1]) or start.dtype != np.float64:
        raise BadInput("the initial predictions do not match the trees")
    sums = tree_sums(
        rows, *arrays, start, scale=float(model.learning_rate), allow_nan=False, allow_infinity=False
    )
    walking.check_names(model, X)
    return sums.ravel() if sums.shape[1] == 1 else sums


_FIT = (Seam(stock.BOOSTING_STAGE, _fit_stage),)

OVERRIDES = (
    Override(GradientBoostingClassifier, "fit", _check_fit, seams=_FIT),
    Override(GradientBoostingRegressor, "fit", _check_fit, seams=_FIT),
    Override(
        GradientBoostingRegressor,
        "predict",
        _check_query,
        run=_raw_predict,
        skips=stock.BOOSTING_PREDICT_SKIPS,
        serves=("score",),
    ),
    Override(
        GradientBoostingClassifier,
        "decision_function",
        _check_query,
        run=_raw_predict,
        skips=stock.BOOSTING_PREDICT_SKIPS,
        serves=("predict", "predict_proba", "predict_log_proba", "score"),
    ),
)

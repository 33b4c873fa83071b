"""Random forests, extra trees, and other packages' forests on the same bases.

Each tree gets stock's seed and bootstrap, and is stock's own class.
"""

from __future__ import annotations

import copy
import functools
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import type_of_target

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.job_log import job_log
from sklearnex_uxl.estimators.tree import growing, walking
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.trees import Plan, Tree, tree_leaves, tree_sums
from sklearnex_uxl.stock import ensembles as stock
from sklearnex_uxl.stock import trees as stock_trees
from sklearnex_uxl.stock.frames import warn
from sklearnex_uxl.stock.validation import check_sample_weight


def _kept(model: Any) -> list[Any]:
    return getattr(model, "estimators_", []) if model.warm_start else []


def _require_plain_jobs(model: Any) -> None:
    if model.n_jobs == 0:
        raise BadInput("n_jobs is zero")


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    _require_plain_jobs(model)
    if stock.is_sent_elsewhere():
        raise Declined("joblib is set to send the trees to a cluster, or to a custom backend")
    if type(model.estimator) not in stock_trees.kinds_for(model):
        raise Declined("the forest has its own kind of tree")
    if not model.bootstrap and (model.oob_score or model.max_samples is not None):
        raise BadInput("oob_score and max_samples need a bootstrap")
    if len(_kept(model)) >= model.n_estimators:
        raise Declined("warm_start leaves no tree to grow")
    return growing.growth_task(model, X, model.criterion, model.estimator.splitter)


def _grow(model: Any, X: Array, Y: Array, weights: Array | None, is_copy: bool) -> list[Any]:
    is_constant = growing.check_targets(Y)
    template, source, kept = (
        stock.blank_tree(model),
        inputs.random_source(model.random_state),
        len(_kept(model)),
    )
    growing.growth_task(template, X, template.criterion, template.splitter)
    if getattr(template, "class_weight", None) is not None:
        raise Declined("the forest's trees have class weights of their own")
    has_nan = growing.check_values(template, X)
    if not model.warm_start:
        current_call().transaction.discard("estimators_")
    seeds = stock.tree_seeds(source, model.n_estimators)[kept:]
    trees = [copy.copy(template) for _ in seeds]
    classes = model.n_classes_ if isinstance(model, ClassifierMixin) else None
    for tree, seed in zip(trees, seeds, strict=True):
        tree.random_state = seed
        labels = classes and [np.arange(count, dtype=np.float64) for count in classes]
        counts = growing.describe(tree, X.shape[1], Y.shape[1], labels)
    seeded = growing.Reseeder()

    def plan(index: int) -> Plan:
        if model.verbose > 1:
            print(f"building tree {index + 1} of {len(trees)}\n", end="")
        own = weights if weights is None or model.bootstrap else weights.astype(np.float64, copy=False)
        if model.bootstrap:
            own = stock.bootstrap_weights(model, seeded(seeds[index]), Y, weights)
            if weights is not None:
                growing.check_weights(own)
        return Plan(Y, max(classes or [1]), own, stock_trees.splitter_seed(seeded(seeds[index])))

    def keep(index: int, grown: Tree) -> None:
        growing.set_tree(trees[index], counts, grown)
        count.done += 1
        end_task()

    rules, share = growing.rules_of(template, *X.shape), 0 if is_constant else stock.share_drawn(model)
    in_order = (
        is_constant
        or stock.balances_each_tree(model)
        or growing.sums_are_rounded(
            Y, *stock.weights_and_draws(model, weights), classifies=classes is not None
        )
    )
    grower = growing.grower_for(
        X, rules, share * len(trees), in_order=in_order, allow_nan=has_nan, is_copy=is_copy
    )
    count = progress.reached(0, len(trees), "trees")
    with job_log(model.verbose, model.n_jobs, len(trees)) as end_task:
        grower.grow_each(len(trees), plan, keep)
    return trees


def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    if issparse(y):
        raise BadInput("y is sparse")
    given, classifies = X, isinstance(model, ClassifierMixin)
    X, y = inputs.training_pair(model, X, y, multi_output=True, dtype=np.float32, accept_sparse="csc")
    with inputs.validating():
        weights = None if sample_weight is None else check_sample_weight(sample_weight, X)
        growing.check_weights(weights)
        Y, weights = stock.prepare_forest(model, y.reshape(len(y), -1), weights)
        kind = type_of_target(Y) if model.oob_score else None
    if kind == "unknown" or (kind == "multiclass-multioutput" and classifies):
        raise BadInput("these targets have no out-of-bag score")
    if kind == "multiclass-multioutput":
        raise Declined("releases differ on the out-of-bag score of several integer targets")
    stock_trees.mark_numeric(model)
    growing.check_weights(weights)
    trees = _grow(model, X, Y, weights, X is not given)
    if y.shape[1:] == (1,):
        warn(stock.COLUMN_TARGET_WARNING, DataConversionWarning, stacklevel=2)
    model.estimators_ = _kept(model)
    model.estimators_.extend(trees)
    if model.oob_score:
        stock.score_out_of_bag(model, X, Y)
    if classifies and model.n_outputs_ == 1:
        model.classes_, model.n_classes_ = model.classes_[0], model.n_classes_[0]
    return model


def _check_query(operation: str, model: Any, X: Any) -> Task:
    members = walking.fitted(model, "estimators_")
    _require_plain_jobs(model)
    return walking.query_task(operation, X, trees=len(members), nodes=walking.nodes_in_first(members))


def _query_parts(model: Any, X: Any) -> tuple[Array, list[Any], dict[str, bool]]:
    rows = walking.query_rows(model, X)
    trees = walking.trees_of(model.estimators_, stock_trees.kinds_for(model), rows.shape[1])
    allow_nan = stock_trees.accepts_nan(model.estimators_[0], X)
    return rows, trees, {"allow_nan": allow_nan, "allow_infinity": False}


def _mean(model: Any, X: Any) -> Array:
    rows, trees, allowed = _query_parts(model, X)
    outputs, classes = walking.value_shape(model)
    nodes, values = walking.arrays_of(trees, (outputs, classes))
    with job_log(model.verbose, model.n_jobs, len(trees)):
        sums = tree_sums(
            rows, nodes, values, np.zeros((rows.shape[0], outputs * classes)), scale=1.0, **allowed
        )
    walking.check_names(model, X)
    sums /= len(trees)
    return sums


def _predict_values(model: Any, X: Any) -> Array:
    means = _mean(model, X)
    return means[:, 0] if model.n_outputs_ == 1 else means


def _predict_shares(model: Any, X: Any) -> Array:
    return walking.shares_by_output(model, _mean(model, X))


def _leaves(model: Any, X: Any) -> Array:
    rows, trees, allowed = _query_parts(model, X)
    with job_log(model.verbose, model.n_jobs, len(trees)):
        leaves = tree_leaves(rows, stock_trees.arrays(trees)[0], **allowed)
    walking.check_names(model, X)
    return leaves.T


def _override(subject: type, method: str, check: Any, run: Any, *entry_methods: str) -> Override:
    base = stock.FOREST_BASES.get(subject)
    return Override(subject, method, check, run, entry_methods=entry_methods, accepts=MATRICES, base=base)


_check_sums, _check_leaves = (functools.partial(_check_query, name) for name in ("tree_sums", "tree_leaves"))
_CLASSIFIERS = RandomForestClassifier, ExtraTreesClassifier
_REGRESSORS = RandomForestRegressor, ExtraTreesRegressor

OVERRIDES = (
    *(_override(subject, "fit", _check_fit, _fit) for subject in _CLASSIFIERS + _REGRESSORS),
    *(_override(subject, "apply", _check_leaves, _leaves) for subject in _CLASSIFIERS + _REGRESSORS),
    *(_override(subject, "predict", _check_sums, _predict_values, "score") for subject in _REGRESSORS),
    *(
        _override(
            subject, "predict_proba", _check_sums, _predict_shares, "predict", "predict_log_proba", "score"
        )
        for subject in _CLASSIFIERS
    ),
)

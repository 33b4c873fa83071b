"""Grows the trees of Bagging and IsolationForest, from stock's draws of rows and columns."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin

from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators import inputs, validators
from sklearnex_uxl.estimators.tree import growing
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.trees import Grower, Plan, Tree
from sklearnex_uxl.stock import bagging as stock
from sklearnex_uxl.stock import ensembles as stock_ensembles
from sklearnex_uxl.stock import trees as stock_trees

# A tree on fewer than one row in so many gets a copy of them, and so never reads the others' weights.
_ROWS_PER_COPIED_ROW = 8


def require_plain_jobs(model: Any) -> None:
    if model.n_jobs == 0:
        raise BadInput("n_jobs is zero")
    if stock_ensembles.is_sent_elsewhere():
        raise Declined("joblib is set to send the trees to a cluster, or to a custom backend")


def _require_plain_tree(model: Any, tree: Any) -> None:
    growing.require_own_tree(model, tree)
    if getattr(tree, "class_weight", None) is not None:
        raise Declined("the trees have class weights")


def check_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None, **others: Any) -> Task:
    _require_plain_tree(model, tree := stock.base_estimator(model))
    require_plain_jobs(model)
    if others or stock.routes_metadata():
        raise Declined("metadata routing is not supported")
    return growing.growth_task(tree, X, tree.criterion, tree.splitter)


class _Members:
    def __init__(self, model: Any, X: Any, y: Array, batch: stock.Batch) -> None:
        self.model, self.batch, self.seeded = model, batch, growing.Reseeder()
        self.template, self.has_nan = stock_ensembles.blank_tree(model), False
        with inputs.validating():
            stock_trees.validate_parameters(self.template)
            self.X = validators.matrix(X, np.float32, accept_sparse="csc")
            self.Y = np.ascontiguousarray(y, np.float64).reshape(len(y), -1)
        if batch.check_input:
            self.has_nan = growing.check_values(self.template, self.X)
        growing.check_targets(self.Y)
        growing.check_weights(batch.row_weights)
        self.is_copy, self.classes = self.X is not X, getattr(model, "n_classes_", 0)
        self.rules = growing.rules_of(self.template, X.shape[0], stock.sizes(model)[1])
        self.trees = [copy.copy(self.template) for _ in batch.seeds]
        self.features: list[Any] = [None] * len(self.trees)
        self.count = progress.reached(0, len(self.trees), "trees")
        classifies = isinstance(model, ClassifierMixin)
        for tree, seed in zip(self.trees, batch.seeds, strict=True):
            tree.random_state = stock.member_seed(self.seeded(seed))
            labels = [np.arange(self.classes, dtype=y.dtype)] if classifies else None
            self.counts = growing.describe(tree, stock.sizes(model)[1], self.Y.shape[1], labels)
        drawn = stock.sizes(model)[0]
        self.in_order = growing.sums_are_rounded(self.Y, batch.row_weights, drawn, classifies=classifies)

    def _drawn(self, index: int) -> Array:
        if self.model.verbose > 1:
            print(stock.BUILDING.format(index + 1, len(self.trees)), end="")
        source = self.seeded(self.batch.seeds[index])
        self.features[index], rows = stock.draw(self.model, source, self.X.shape, self.batch.drawing_weights)
        return rows

    def _plan(self, index: int, counts: Array, rows: Any = slice(None)) -> Plan:
        if (weights := self.batch.row_weights) is not None:
            growing.check_weights(counts := (weights[rows] * counts).astype(weights.dtype))
        seed = stock_trees.splitter_seed(self.seeded(self.trees[index].random_state))
        return Plan(self.Y[rows], self.classes or 1, counts.astype(np.float64, copy=False), seed)

    def plan(self, index: int) -> Plan:
        return self._plan(index, np.bincount(self._drawn(index), minlength=len(self.Y)))

    def keep(self, index: int, grown: Tree) -> None:
        growing.set_tree(self.trees[index], self.counts, grown)
        self.count.done += 1

    def grower(self, X: Any, trees: float, is_copy: bool) -> Grower:
        options = {"in_order": self.in_order, "allow_nan": self.has_nan, "is_copy": is_copy}
        return growing.grower_for(X, self.rules, trees, **options)

    def grow_on_copy(self, index: int, *, all_rows: bool, all_columns: bool) -> None:
        if all_rows:
            X, plan = self.X, self.plan(index)
        else:
            rows, counts = np.unique(self._drawn(index), return_counts=True)
            X, plan = self.X[rows], self._plan(index, counts, rows)
        self.keep(index, self.grower(X if all_columns else X[:, self.features[index]], 1, True).grow(plan))


def _build(count: int, model: Any, X: Any, y: Array, *rest: Any) -> tuple[list[Any], list[Array]]:
    if (batch := stock.batch_of(*rest)).has_other_parameters:
        raise Declined("the trees are given parameters of their own")
    members, (drawn, width) = _Members(model, X, y, batch), stock.sizes(model)
    all_columns = width == X.shape[1] and not model.bootstrap_features
    # A share of the weight is of their sum as NumPy rounds it, with the zeros in place.
    all_rows = drawn * _ROWS_PER_COPIED_ROW > X.shape[0] or issparse(X) or members.rules.min_weight_share > 0
    if all_rows and all_columns:
        grower = members.grower(members.X, count * min(drawn / X.shape[0], 1), members.is_copy)
        grower.grow_each(count, members.plan, members.keep)
    else:
        for index in range(count):
            members.grow_on_copy(index, all_rows=all_rows, all_columns=all_columns)
    return members.trees, members.features


def _in_one_job(step: Callable[..., Any], count: int, n_jobs: Any) -> Any:
    """Our own threads take the place of the jobs."""
    return step(count, 1)


def _fit_in_one_job(step: Callable[..., Any], count: int, n_jobs: Any) -> Any:
    """By now a subclass may have made another estimator of the one that it was given, such as a pipeline."""
    model = current_call().estimator
    _require_plain_tree(model, tree := model.estimator_)
    growing.growth_task(tree, current_call().args[1], tree.criterion, tree.splitter)
    return _in_one_job(step, count, n_jobs)


ONE_JOB = Seam(stock.SHARE_JOBS, _in_one_job, wraps=True)
SEAMS = (Seam(stock.SHARE_JOBS, _fit_in_one_job, wraps=True), Seam(stock.BUILD, _build))

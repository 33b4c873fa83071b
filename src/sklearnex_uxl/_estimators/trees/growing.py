"""From a tree's parameters and data to the operation that grows it, and back to its attributes."""

from __future__ import annotations

import math
import sys
from numbers import Integral
from typing import Any

import numpy as np

from sklearnex_uxl._dispatch.outline import task
from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.trees import CRITERIA, NODE, WIDE_NODE, Grower, Rules, Tree, tree_grower
from sklearnex_uxl._stock import trees as stock

if stock.NODE_DTYPE not in (NODE, WIDE_NODE):
    raise ImportError("its trees have another layout")

_UNLIMITED = 2**31 - 1
# Prepared columns may take this, and a quarter of what stock holds for X.
_FREE_BYTES = 32 << 20
# Within these bounds no product of sums overflows or vanishes.
_LARGEST_TARGET, _WEIGHT_RANGE = 1e60, (1e-40, 1e40)


def growth_task(model: Any, X: Any, criterion: Any, splitter: Any, *, weighted: bool) -> Task:
    """The task for a tree, or an ensemble with a tree's parameters. Declines what cannot be grown.

    `weighted` tells whether the user gave weights, of rows or of classes.
    """
    if criterion not in (*CRITERIA, "log_loss"):
        raise Declined(f"the criterion {criterion!r} is not supported")
    if splitter not in ("best", "random"):
        raise Declined("a custom splitter is not supported")
    if getattr(model, "monotonic_cst", None) is not None:
        raise Declined("monotonic_cst is not supported")
    if stock.may_have_categories(model, X):
        raise Declined("categorical_features is not supported")
    limits = model.max_depth, model.min_samples_split, 2 * model.min_samples_leaf
    if (model.max_leaf_nodes or 0) > _UNLIMITED or max(limit or 0 for limit in limits) > sys.maxsize:
        raise BadInput("a limit on the tree's size is too large")
    found = task("tree_grower", X)
    limits_rows = (model.min_samples_leaf, model.min_samples_split) != (1, 2)
    plain = (
        splitter == "best"
        and criterion in ("gini", "squared_error")
        and _features_drawn(model.max_features, found.columns) >= found.columns
        and not (model.max_leaf_nodes or model.min_impurity_decrease or model.min_weight_fraction_leaf)
        and not (weighted or (getattr(model, "bootstrap", False) and limits_rows))
    )
    return found._replace(dtype="float32", traits={"plain": plain})


def _features_drawn(setting: Any, columns: int) -> Any:
    if isinstance(setting, str):
        return max(1, int({"sqrt": np.sqrt, "log2": np.log2}[setting](columns)))
    if setting is None:
        return columns
    return setting if isinstance(setting, Integral) else max(1, int(setting * columns))


def rules_of(tree: Any, rows: int, columns: int) -> Rules:
    def count(setting: Any) -> int:
        return min(int(setting) if isinstance(setting, Integral) else math.ceil(setting * rows), _UNLIMITED)

    return Rules(
        criterion="entropy" if tree.criterion == "log_loss" else tree.criterion,
        at_random=tree.splitter == "random",
        side_first=stock.DRAWS_SIDE_FIRST,
        max_features=min(int(_features_drawn(tree.max_features, columns)), columns),
        max_depth=count(tree.max_depth or _UNLIMITED),
        max_leaves=count(tree.max_leaf_nodes or 0),
        min_split=count(tree.min_samples_split),
        min_leaf=count(tree.min_samples_leaf),
        min_weight_share=float(tree.min_weight_fraction_leaf),
        min_decrease=float(tree.min_impurity_decrease),
        resolution=stock.RESOLUTION,
        record=stock.NODE_DTYPE,
    )


def check_targets(Y: Array) -> None:
    if not -_LARGEST_TARGET < Y.min() <= Y.max() < _LARGEST_TARGET:
        raise Declined("the targets are too large to square, or not finite")


def check_weights(weights: Array | None) -> None:
    if weights is None:
        return
    lightest, heaviest = float(weights.min()), float(weights.max())
    if lightest < 0:
        raise Declined("negative weights are not supported")
    if not 0 < heaviest < np.inf:
        raise BadInput("the weights are all zero, or not finite")
    low, high = _WEIGHT_RANGE
    if not low < heaviest < high:
        raise Declined("the weights are too large or too small to square")


def check_values(tree: Any, X: Array) -> bool:
    """Stock's check of a validated X. Returns whether it holds NaN."""
    with inputs.validating():
        has_nan = stock.holds_nan(tree, X)
    if has_nan and not stock.SPLITS_MISSING_AS_WE_DO:
        raise Declined("before 1.9, scikit-learn splits missing values in its own way")
    return has_nan


def grower_for(X: Array, rules: Rules, trees: float, *, allow_nan: bool, is_copy: bool) -> Grower:
    """`trees` counts a tree on a share of the rows as that share. `is_copy` tells if X was converted."""
    rows, columns = X.shape
    levels = min(rules.max_depth, math.log2(min(rules.max_leaves or rows, rows / rules.min_leaf) + 1))
    return tree_grower(
        np.require(X, np.float32, ("A", "E")),
        rules,
        reads=trees * levels * rules.max_features / columns,
        spare_bytes=_FREE_BYTES + X.nbytes * (3 if is_copy else 1) // 4,
        allow_nan=allow_nan,
    )


def describe(tree: Any, columns: int, outputs: int, labels: list[Array] | None = None) -> Array:
    """Set every fitted attribute but ``tree_``. Returns the number of values in each output."""
    tree.n_features_in_, tree.n_outputs_ = columns, outputs
    tree.max_features_ = _features_drawn(tree.max_features, columns)
    stock.mark_numeric(tree)
    if labels is None:
        return np.ones(outputs, np.intp)
    counts = np.array([len(each) for each in labels], np.intp)
    tree.classes_, tree.n_classes_ = (labels[0], counts[0]) if outputs == 1 else (labels, counts.copy())
    return counts


def plant(tree: Any, counts: Array, grown: Tree) -> None:
    stock.set_tree(tree, counts, *grown)

"""From a tree's parameters and data to the operation that grows it, and back to its attributes."""

from __future__ import annotations

import math
import sys
import threading
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.tree import walking
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NothingToAccelerate, Task
from sklearnex_uxl.operations.trees import (
    CRITERIA,
    NODE,
    WIDE_NODE,
    Grower,
    Introsort,
    Rules,
    Tree,
    tree_grower,
)
from sklearnex_uxl.stock import trees as stock

if stock.NODE_DTYPE not in (NODE, WIDE_NODE):
    raise ImportError("its trees have another layout")

_UNLIMITED = 2**31 - 1
_LIMITS = "max_leaf_nodes", "max_depth", "min_samples_split", "min_samples_leaf"
# Prepared columns may take this, and a quarter of what stock holds for X.
_FREE_BYTES = 32 << 20
# Growing in any order holds two copies of the targets and weights. Growing in order holds none.
_BYTES_PER_ROW_IN_ANY_ORDER = 56
# Within these bounds no product of sums overflows or vanishes.
_LARGEST_TARGET, _WEIGHT_RANGE = 1e60, (1e-40, 1e40)
_FIRST_ROUNDED = 2.0**53


def growth_task(model: Any, X: Any, criterion: Any, splitter: Any) -> Task:
    """The task for a tree, or an ensemble with a tree's parameters. Declines what cannot be grown."""
    if criterion not in (*CRITERIA, "log_loss"):
        raise Declined(f"the criterion {criterion!r} is not supported")
    if splitter not in ("best", "random"):
        raise Declined("a custom splitter is not supported")
    if getattr(model, "monotonic_cst", None) is not None:
        raise Declined("monotonic_cst is not supported")
    if stock.may_have_categories(model, X):
        raise Declined("categorical_features is not supported")
    leaves, depth, split, leaf = (getattr(model, name, 0) or 0 for name in _LIMITS)
    if leaves > _UNLIMITED or max(depth, split, 2 * leaf) > sys.maxsize:
        raise BadInput("a limit on the tree's size is too large")
    return task("tree_grower", X)._replace(dtype="float32")


def require_own_tree(model: Any, tree: Any) -> None:
    """Decline an ensemble whose base estimator is anything but one of stock's trees, of its own kind."""
    if type(tree) not in stock.kinds_for(model):
        raise NothingToAccelerate("its base estimator is not one of scikit-learn's trees")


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
        sort=Introsort(stock.LONGEST_INSERTION_SORT, stock.LIMITS_SORT_BY_NATURAL_LOG),
        record=stock.NODE_DTYPE,
    )


def check_targets(Y: Array) -> bool:
    """Returns whether all are equal. As a rule they then make one leaf, which repays no preparation."""
    low, high = float(Y.min()), float(Y.max())
    if not -math.inf < low <= high < math.inf:
        raise BadInput("the targets are not finite")
    if not -_LARGEST_TARGET < low <= high < _LARGEST_TARGET:
        raise Declined("the targets are too large to square, or not finite")
    return low == high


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


def _is_whole(values: Array) -> bool:
    return all(np.array_equal(part, np.rint(part)) for part in (values[:64], values))


def sums_are_rounded(Y: Array, weights: Array | None, draws: int, *, classifies: bool) -> bool:
    """Whether the order of a tree's sums can matter, when it is fitted to `draws` of the rows."""
    total = float(draws) * (1 if weights is None else float(weights.max()))
    if weights is not None and not _is_whole(weights):
        return True
    if classifies:
        return total * total >= _FIRST_ROUNDED
    return not _is_whole(Y) or total * Y.shape[1] * float(max(1, Y.max(), -Y.min())) ** 2 >= _FIRST_ROUNDED


def _spare_bytes(X: Array, is_copy: bool) -> int:
    size = X.data.nbytes + X.indices.nbytes if issparse(X) else X.nbytes
    return _FREE_BYTES + size * (3 if is_copy else 1) // 4


def _levels(rules: Rules, rows: int) -> float:
    return min(rules.max_depth, math.log2(min(rules.max_leaves or rows, rows / rules.min_leaf) + 1))


def must_save_memory(X: Array, rules: Rules, *, is_copy: bool) -> bool:
    """Whether growing one tree in any order would take more memory than X and the tree's own size excuse."""
    is_small = 2 ** _levels(rules, X.shape[0]) < X.shape[0] / 4
    return is_small and X.shape[0] * _BYTES_PER_ROW_IN_ANY_ORDER > _spare_bytes(X, is_copy)


def _by_column(X: Any) -> Any:
    (X := X.tocsc()).sort_indices()
    walking.require_short_indices(X)
    return X


def grower_for(
    X: Array, rules: Rules, trees: float, *, in_order: bool, allow_nan: bool, is_copy: bool
) -> Grower:
    """`trees` counts a tree on a share of the rows as that share. `is_copy` tells if X was converted."""
    rows, columns = X.shape
    return tree_grower(
        _by_column(X) if issparse(X) else np.require(X, np.float32, ("A", "E")),
        rules,
        in_order=in_order,
        reads=trees * _levels(rules, rows) * rules.max_features / columns,
        spare_bytes=_spare_bytes(X, is_copy),
        allow_nan=allow_nan,
    )


class Reseeder(threading.local):
    """Gives a thread its one generator, freshly seeded. Making a generator takes many times as long."""

    def __init__(self) -> None:
        self._source = np.random.RandomState(0)

    def __call__(self, seed: int) -> np.random.RandomState:
        self._source.seed(seed)
        return self._source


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


def set_tree(tree: Any, counts: Array, grown: Tree) -> None:
    stock.set_tree(tree, counts, *grown)

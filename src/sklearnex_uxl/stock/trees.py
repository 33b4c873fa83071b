"""A decision tree's private parts, and how its splitter differs between releases."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import sklearn
from sklearn.base import ClassifierMixin
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklearn.tree._tree import NODE_DTYPE, Tree

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["NODE_DTYPE", "Tree"]

CLASSIFIERS = frozenset({DecisionTreeClassifier, ExtraTreeClassifier})
REGRESSORS = frozenset({DecisionTreeRegressor, ExtraTreeRegressor})
CLASSES = CLASSIFIERS | REGRESSORS


# Values this close are not split. The constant never reached the compiled splitter of 1.6 and 1.7.
RESOLUTION = 1e-7 if RELEASE >= (1, 8) else 0.0
# Earlier releases try the splits of a column with NaN in another order, or misplace some of its rows.
SPLITS_MISSING_AS_WE_DO = RELEASE >= (1, 9)
# The splitter's introsort, which decides the order of rows with equal values, and so of the sums over them.
LONGEST_INSERTION_SORT = 15 if RELEASE >= (1, 9) else 0
LIMITS_SORT_BY_NATURAL_LOG = sklearn.__version__.startswith("1.6.0")
DRAWS_SIDE_FIRST = RELEASE >= (1, 10)
_KNOWS_CATEGORIES = RELEASE >= (1, 10)


def kinds_for(ensemble: Any) -> frozenset[type]:
    return CLASSIFIERS if isinstance(ensemble, ClassifierMixin) else REGRESSORS


def validate_parameters(tree: Any) -> None:
    tree._validate_params()


def may_have_categories(model: Any, X: Any) -> bool:
    """Whether ``categorical_features`` names a column, or could find one."""
    setting = getattr(model, "categorical_features", None)
    if isinstance(setting, str) and setting == "from_dtype":
        return any(getattr(dtype, "kind", "O") not in "biuf" for dtype in getattr(X, "dtypes", ()))
    return setting is not None


def have_categories(models: Any) -> bool:
    return _KNOWS_CATEGORIES and any(getattr(each, "is_categorical_", None) is not None for each in models)


def mark_numeric(model: Any) -> None:
    """Set what a tree or a forest holds after a fit without categorical features."""
    if _KNOWS_CATEGORIES:
        model._categorical_encoder = model._preprocessor = model._categorical_counts = None
        if hasattr(model, "categorical_features"):  # another package's forest may lack it
            model.is_categorical_ = None


def splitter_seed(source: np.random.RandomState) -> int:
    """The one number that fitting a tree draws."""
    return int(source.randint(0, 2**31 - 1))


def accepts_nan(tree: Any, X: Any) -> bool:
    return tree._support_missing_values(X)


def holds_nan(tree: Any, X: Any) -> bool:
    """Raises `ValueError` on infinity, and on NaN that the tree does not accept."""
    columns = tree._compute_missing_values_in_feature_mask(X)
    return columns is not None and bool(columns.any())


def _tree_of(columns: int, classes: Any, nodes: Any, values: Any, depth: int) -> Any:
    categories = [np.full(columns, -1, np.intp)] if _KNOWS_CATEGORIES else []
    tree = Tree(columns, classes, len(classes), *categories)
    state = {"max_depth": depth, "node_count": len(nodes), "nodes": nodes.view(NODE_DTYPE), "values": values}
    tree.__setstate__(state)
    return tree


@functools.cache
def _can_be_filled() -> bool:
    """Whether a tree accepts blank nodes, and can then be written through the arrays of its state."""
    try:
        tree = _tree_of(1, np.ones(1, np.intp), np.zeros(3, NODE_DTYPE), np.zeros((3, 1, 1)), 1)
        (nodes,), (values,) = arrays([tree])
        nodes["impurity"] = values[:] = 1
    except ValueError:
        return False
    return bool(tree.impurity.all() and tree.value.all())


def set_tree(model: Any, classes: Any, nodes: Any, values: Any, depth: int, fill: Any) -> None:
    """Give a model a copy of the arrays as its ``tree_``, pruned as its parameters say.

    If there is a `fill`, they are blank until it is called on them, or on the copy.
    """
    if fill and not _can_be_filled():
        fill(nodes, values)
    tree = _tree_of(model.n_features_in_, classes, nodes, values, depth)
    if fill and _can_be_filled():
        (nodes,), (values,) = arrays([tree])
        fill(nodes, values)
    model.tree_ = tree
    if model.ccp_alpha:
        model._prune_tree()


def arrays(trees: list[Any]) -> tuple[list[Any], list[Any]]:
    """Views of the nodes and of the values of each ``tree_``."""
    nodes: list[Any] = []
    values = []
    for tree in trees:
        if not 0 < tree.node_count <= tree.capacity:
            raise ValueError(f"tree {len(nodes)} is damaged: its node count is out of range")
        state = tree.__getstate__()
        nodes.append(state["nodes"])
        values.append(state["values"])
    return nodes, values

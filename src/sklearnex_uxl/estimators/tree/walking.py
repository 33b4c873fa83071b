"""What predictions with scikit-learn's trees share. The trees are read afresh on each call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.stock import trees as stock

_WHOLE = (int, np.integer)


def query_task(operation: str, X: Any, **traits: Any) -> Task:
    return task(operation, X, **traits)._replace(dtype="float32")


def nodes_in_first(members: Any) -> Callable[[], int]:
    """The trait ``nodes``."""
    return lambda: getattr(getattr(next(iter(members), None), "tree_", None), "node_count", 1)


def _require_numeric(models: Any) -> None:
    if stock.have_categories(models):
        raise Declined("the model has categorical features")


def fitted(model: Any, name: str) -> Any:
    if (value := getattr(model, name, None)) is None:
        raise BadInput("the model is not fitted")
    _require_numeric([model])
    return value


def require_short_indices(X: Any) -> None:
    if X.indices.dtype != np.int32 or X.indptr.dtype != np.int32:
        raise BadInput("scikit-learn's trees take no 64-bit sparse indices")


def _is_ready(X: Any) -> bool:
    if issparse(X):  # stock's conversion would add up duplicates
        return X.format == "csr" and (
            X.dtype == np.float32 or (X.dtype == np.float64 and X.has_canonical_format)
        )
    return type(X) is np.ndarray and X.dtype in (np.float32, np.float64) and X.flags.aligned


def query_rows(model: Any, X: Any) -> Array:
    """X as the kernels take it. They find NaN and infinity, and round float64 as stock would."""
    if not (_is_ready(X) and X.shape[1] == model.n_features_in_):
        X = inputs.query_matrix(X, model.n_features_in_, dtype=np.float32, accept_sparse="csr")
    if issparse(X):
        require_short_indices(X)
    return X


def in_columns_of_x(nodes: Array, subset: Array) -> Array:
    """A copy of a tree that was grown on a subset of the columns. A feature out of range stays so."""
    nodes = nodes.copy()
    nodes["feature"] = np.append(subset, np.intp(-1))[nodes["feature"].clip(-1, len(subset))]
    return nodes


def check_names(model: Any, X: Any) -> None:
    """`inputs.check_columns`, skipped where it has nothing to say: it takes as long as one row's walks."""
    if type(X) is not np.ndarray or hasattr(model, "feature_names_in_"):
        inputs.check_columns(model, X)


def trees_of(members: Any, kinds: frozenset[type], columns: int) -> list[Any]:
    """The ``tree_`` of each member of an ensemble, which the user may have edited."""
    if not set(map(type, members)) <= kinds:
        raise Declined("a member of estimators_ is not one of scikit-learn's trees")
    if any("predict" in own or "predict_proba" in own or "apply" in own for own in map(vars, members)):
        raise Declined("a member of estimators_ has been given a method of its own")
    _require_numeric(members)
    try:
        trees, widths = [each.tree_ for each in members], {each.n_features_in_ for each in members}
    except AttributeError as error:
        raise BadInput("a member of estimators_ is not fitted") from error
    if widths != {columns} or set(map(type, trees)) != {stock.Tree}:
        raise Declined("estimators_ is empty, or holds a tree for other columns or of another kind")
    return trees


def arrays_of(trees: list[Any], shape: tuple[int, int]) -> tuple[list[Array], list[Array]]:
    """The nodes and values of trees that all have `shape` values in a node."""
    if {(tree.n_outputs, tree.max_n_classes) for tree in trees} != {shape}:
        raise Declined("a tree has other outputs or classes than the model")
    return stock.arrays(trees)


def value_shape(model: Any) -> tuple[int, int]:
    outputs, classes = model.n_outputs_, getattr(model, "n_classes_", 1)
    if not isinstance(outputs, _WHOLE) or (outputs == 1 and not isinstance(classes, _WHOLE)):
        raise BadInput("n_outputs_ or n_classes_ is not a whole number")
    return int(outputs), int(classes if outputs == 1 else np.max(classes))


def shares_by_output(model: Any, sums: Array) -> Array | list[Array]:
    """``predict_proba``'s result, from rows that give every output as many classes as the widest has."""
    if model.n_outputs_ == 1:
        return sums
    padded = sums.reshape(len(sums), model.n_outputs_, -1)
    return [padded[:, output, :count].copy() for output, count in enumerate(model.n_classes_)]

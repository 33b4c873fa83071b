"""DecisionTreeClassifier and DecisionTreeRegressor, with ExtraTree, their subclasses."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_array, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.tree import growing, walking
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.trees import Plan, tree_leaves, tree_sums
from sklearnex_uxl.stock import trees as stock
from sklearnex_uxl.stock.frames import from_stock
from sklearnex_uxl.stock.validation import check_sample_weight


def _require_ready(X: Any, sparse_format: str) -> None:
    is_plain = X.format == sparse_format if issparse(X) else type(X) is np.ndarray and X.flags.aligned
    if not (is_plain and X.dtype == np.float32):
        raise Declined(
            f"check_input=False needs a NumPy array or a {sparse_format.upper()} matrix of float32"
        )


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Task:
    if not check_input:
        _require_ready(X, "csc")
    # As in IsolationForest, where a tree sees a few hundred rows and compares no splits.
    is_isolating = not check_input and sample_weight is not None and model.splitter == "random"
    found = growing.growth_task(model, X, model.criterion, model.splitter)
    return found._replace(traits={**found.traits, "is_isolating": is_isolating and model.max_features == 1})


def _checked_rows(model: Any, X: Any) -> Array:
    """X as float32. An array that already has that type is spared the validator."""
    if type(X) is np.ndarray and X.dtype.kind in "iubf":
        with np.errstate(over="ignore"):  # infinity then sends the fit to stock, which warns
            X = X.astype(np.float32, copy=False)
    return inputs.unconverted_matrix(model, X, np.float32, accept_sparse="csc")


def _checked_targets(model: Any, y: Any) -> Array:
    """Stock's validation of y, where it has work to do. A regressor's range is checked later."""
    kinds = "iub" if isinstance(model, DecisionTreeClassifier) else "iubf"
    if type(y) is np.ndarray and y.dtype.kind in kinds and y.ndim:
        return y
    if y is None:
        raise BadInput("y is missing")
    return check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=model)


def _targets(model: Any, y: Any, rows: int) -> tuple[Array, list[Array] | None, Array | None]:
    """y as numbers in columns, each column's labels, and the weight that each row has from its class."""
    y = np.atleast_1d(y)
    if y.ndim > 2 or len(y) != rows or not y.size:
        raise BadInput("y does not match X")
    y = y.reshape(rows, -1)
    if not isinstance(model, DecisionTreeClassifier):
        return np.ascontiguousarray(y, np.float64), None, None
    from_stock(check_classification_targets, y)
    labels, numbers = zip(*(np.unique(column, return_inverse=True) for column in y.T), strict=True)
    by_class = None if model.class_weight is None else compute_sample_weight(model.class_weight, y)
    return np.stack(numbers, axis=1, dtype=np.float64), list(labels), by_class


def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    source, given, has_nan = inputs.random_source(model.random_state), X, False
    with inputs.validating():
        if check_input:
            X, y = _checked_rows(model, X), _checked_targets(model, y)
            has_nan = growing.check_values(model, X)
        Y, labels, weights = _targets(model, y, X.shape[0])
        if sample_weight is not None:
            own = check_sample_weight(sample_weight, X, dtype=np.float64)
            weights = own if weights is None else own * weights
    is_constant = growing.check_targets(Y)
    growing.check_weights(weights)
    current_call().transaction.discard("tree_")
    counts = growing.describe(model, X.shape[1], Y.shape[1], labels)
    share = 0 if is_constant else 1.0 if weights is None else np.count_nonzero(weights) / X.shape[0]
    plan = Plan(Y, int(counts.max()), weights, stock.splitter_seed(source))
    rules = growing.rules_of(model, *X.shape)
    in_order = (
        is_constant
        or growing.must_save_memory(X, rules, is_copy=X is not given)
        or growing.sums_are_rounded(Y, weights, X.shape[0], classifies=labels is not None)
    )
    grower = growing.grower_for(X, rules, share, in_order=in_order, allow_nan=has_nan, is_copy=X is not given)
    grown = grower.grow(plan)
    del grower  # its memory makes room for the model's copy of the tree
    growing.set_tree(model, counts, grown)
    return model


def _check_query(operation: str, model: Any, X: Any, check_input: bool = True) -> Task:
    tree = walking.fitted(model, "tree_")
    if not check_input:
        _require_ready(X, "csr")
    if type(tree) is not stock.Tree:
        raise Declined("tree_ is not scikit-learn's")
    return walking.query_task(operation, X, unchecked=not check_input)


def _allowed(model: Any, rows: Array, check_input: bool) -> dict[str, bool]:
    return {"allow_nan": not check_input or stock.accepts_nan(model, rows), "allow_infinity": not check_input}


def _values(model: Any, X: Any, check_input: bool) -> Array:
    rows, (outputs, classes) = walking.query_rows(model, X), walking.value_shape(model)
    nodes, leaves = walking.arrays_of([model.tree_], (outputs, classes))
    start = np.zeros((rows.shape[0], outputs * classes))
    values = tree_sums(rows, nodes, leaves, start, scale=1.0, **_allowed(model, rows, check_input))
    if check_input:
        walking.check_names(model, X)
    return values


def _predict_values(model: Any, X: Any, check_input: bool = True) -> Array:
    values = _values(model, X, check_input)
    return values[:, 0] if model.n_outputs_ == 1 else values


def _predict_shares(model: Any, X: Any, check_input: bool = True) -> Array:
    return walking.shares_by_output(model, _values(model, X, check_input))


def _leaves(model: Any, X: Any, check_input: bool = True) -> Array:
    rows = walking.query_rows(model, X)
    leaves = tree_leaves(rows, stock.arrays([model.tree_])[0], **_allowed(model, rows, check_input))
    if check_input:
        walking.check_names(model, X)
    return leaves[0]


def _predict_labels(model: Any, X: Any, check_input: bool = True) -> Array:
    _, (values,) = walking.arrays_of([model.tree_], walking.value_shape(model))
    leaves = _leaves(model, X, check_input)
    best = values.argmax(axis=2)[leaves] if len(values) < len(leaves) else values[leaves].argmax(axis=2)
    if model.n_outputs_ == 1:
        return model.classes_.take(best[:, 0], axis=0)
    columns = [labels.take(numbers) for labels, numbers in zip(model.classes_, best.T, strict=True)]
    return np.stack(columns, axis=1, dtype=model.classes_[0].dtype, casting="unsafe")


def _query(subject: type, method: str, operation: str, run: Any, *entry_methods: str) -> Override:
    check = functools.partial(_check_query, operation)
    return Override(subject, method, check, run, entry_methods=entry_methods, accepts=MATRICES)


_SUBJECTS = DecisionTreeClassifier, DecisionTreeRegressor

OVERRIDES = (
    *(Override(subject, "fit", _check_fit, _fit, accepts=MATRICES) for subject in _SUBJECTS),
    *(_query(subject, "apply", "tree_leaves", _leaves) for subject in _SUBJECTS),
    _query(DecisionTreeRegressor, "predict", "tree_sums", _predict_values, "score"),
    _query(DecisionTreeClassifier, "predict", "tree_leaves", _predict_labels, "score"),
    _query(DecisionTreeClassifier, "predict_proba", "tree_sums", _predict_shares, "predict_log_proba"),
)

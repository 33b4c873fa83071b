"""DecisionTreeClassifier and DecisionTreeRegressor, with ExtraTree, their subclasses."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._dispatch.outline import shape_of, worth
from sklearnex_uxl._dispatch.override import Override, declining, declining_below
from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._estimators.queries import is_small_or_sparse
from sklearnex_uxl._estimators.trees import growing, walking
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.trees import Plan, tree_leaves, tree_sums
from sklearnex_uxl._stock import trees as stock
from sklearnex_uxl._stock.validation import check_sample_weight

# Set by `python -m benchmarks.sweep -k DecisionTree`. The first counts values of X.
SMALLEST_FIT = 3_000
FEWEST_ROWS = 60


def _require_ready(X: Any) -> None:
    if not (type(X) is np.ndarray and X.dtype == np.float32 and X.flags.aligned):
        raise Declined("check_input=False needs a NumPy array of float32")


@declining_below(values=SMALLEST_FIT, rows=FEWEST_ROWS)
def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Task:
    rows, columns = shape_of(X)
    worth(rows * columns >= SMALLEST_FIT and rows >= FEWEST_ROWS)
    if not check_input:
        _require_ready(X)
        # As in IsolationForest, where a tree sees a few hundred rows and compares no splits.
        is_trivial = model.splitter == "random" and model.max_features == 1 and sample_weight is not None
        worth(not is_trivial, "a tree that draws one random split at each node has too little work")
    weighted = sample_weight is not None or getattr(model, "class_weight", None) is not None
    return growing.growth_task(model, X, model.criterion, model.splitter, weighted=weighted)


def _targets(model: Any, y: Any, rows: int) -> tuple[Array, list[Array] | None, Array | None]:
    """y as numbers in columns, each column's labels, and the weight that each row has from its class."""
    y = np.atleast_1d(y)
    if y.ndim > 2 or len(y) != rows or not y.size:
        raise BadInput("y does not match X")
    y = y.reshape(rows, -1)
    if not isinstance(model, DecisionTreeClassifier):
        Y = np.ascontiguousarray(y, np.float64)
        growing.check_targets(Y)
        return Y, None, None
    check_classification_targets(y)
    labels, numbers = zip(*(np.unique(column, return_inverse=True) for column in y.T), strict=True)
    by_class = None if model.class_weight is None else compute_sample_weight(model.class_weight, y)
    return np.stack(numbers, axis=1, dtype=np.float64), list(labels), by_class


def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    source, given, has_nan = inputs.random_source(model.random_state), X, False
    with inputs.validating():
        if check_input:
            options = {"dtype": np.float32, "ensure_all_finite": False}, {"ensure_2d": False, "dtype": None}
            X, y = validate_data(model, X, y, validate_separately=options)
            has_nan = growing.check_values(model, X)
        Y, labels, weights = _targets(model, y, len(X))
        if sample_weight is not None:
            own = check_sample_weight(sample_weight, X, dtype=np.float64)
            weights = own if weights is None else own * weights
    growing.check_weights(weights)
    current_call().discard("tree_")
    counts = growing.describe(model, X.shape[1], Y.shape[1], labels)
    share = 1.0 if weights is None else np.count_nonzero(weights) / len(X)
    share *= bool((Y[0] != Y).any())  # one target everywhere makes a single leaf
    plan = Plan(Y, int(counts.max()), weights, stock.splitter_seed(source))
    rules = growing.rules_of(model, *X.shape)
    grown = growing.grower_for(X, rules, share, allow_nan=has_nan, is_copy=X is not given).grow(plan)
    growing.plant(model, counts, grown)
    return model


def _is_quick(X: Any, keywords: dict[str, Any]) -> bool:
    """Stock's ensembles ask each of their trees in this way."""
    return keywords.get("check_input") is False and is_small_or_sparse(X, None, walking.FEWEST_UNCHECKED_ROWS)


def _check_query(operation: str, model: Any, X: Any, check_input: bool = True) -> Task:
    rows, _ = shape_of(X)
    tree = walking.fitted(model, "tree_")
    if not check_input:
        worth(rows >= walking.FEWEST_UNCHECKED_ROWS)
        _require_ready(X)
    if type(tree) is not stock.Tree:
        raise Declined("tree_ is not scikit-learn's")
    return walking.query_task(operation, X)


def _allowed(model: Any, rows: Array, check_input: bool) -> dict[str, bool]:
    return {"allow_nan": not check_input or stock.accepts_nan(model, rows), "allow_infinity": not check_input}


def _values(model: Any, X: Any, check_input: bool) -> Array:
    rows, (outputs, classes) = walking.query_rows(model, X), walking.value_shape(model)
    nodes, leaves = walking.arrays_of([model.tree_], (outputs, classes))
    start = np.zeros((len(rows), outputs * classes))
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


def _query(subject: type, method: str, operation: str, run: Any, *serves: str) -> Override:
    check = declining(_is_quick)(functools.partial(_check_query, operation))
    return Override(subject, method, check, run, skips=stock.PREDICT_SKIPS, serves=serves)


_SUBJECTS = DecisionTreeClassifier, DecisionTreeRegressor

OVERRIDES = (
    *(Override(subject, "fit", _check_fit, _fit, skips=stock.FIT_SKIPS) for subject in _SUBJECTS),
    *(_query(subject, "apply", "tree_leaves", _leaves) for subject in _SUBJECTS),
    _query(DecisionTreeRegressor, "predict", "tree_sums", _predict_values, "score"),
    _query(DecisionTreeClassifier, "predict", "tree_leaves", _predict_labels, "score"),
    _query(DecisionTreeClassifier, "predict_proba", "tree_sums", _predict_shares, "predict_log_proba"),
)

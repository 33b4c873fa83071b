"""The calls that a pipeline, a search or an ensemble would make of its parts, foreseen without running it."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sklearnex_uxl.dispatch.override import FITTING_METHODS
from sklearnex_uxl.stock.validation import columns_of

_MOST_CANDIDATES = 50
# What is taken for a width that only the values decide.
_WORDS, _CATEGORIES, _ENTRIES_PER_ROW = 20_000, 10, 10


class Step(NamedTuple):
    name: str
    estimator: Any
    X: Any
    method: str


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _is_a(model: Any, *names: str) -> bool:
    return any(cls.__name__ in names and cls.__module__.startswith("sklearn") for cls in type(model).__mro__)


def _blank(rows: int, columns: int, dtype: Any, is_sparse: bool, each: int = _ENTRIES_PER_ROW) -> Any:
    """Zeros take no memory until they are written."""
    if not is_sparse:
        return np.zeros((rows, columns), dtype)
    each = min(columns, each)
    indices = np.tile(np.arange(each), rows)
    return sparse.csr_matrix(
        (np.ones(rows * each, dtype), indices, each * np.arange(rows + 1)), (rows, columns)
    )


def _shape(X: Any) -> tuple[int, int]:
    shape = getattr(X, "shape", None) or (len(X), *np.shape(X[0]))
    return shape[0], shape[1] if len(shape) > 1 else 1


def _output(model: Any, X: Any, method: str) -> Any:
    """A stand-in for what a transformer would return."""
    if not _is_estimator(model):
        return X
    (rows, columns), is_sparse = _shape(X), sparse.issparse(X)
    if _is_a(model, "Pipeline"):
        return _output((last := list(steps(model, X, method))[-1]).estimator, last.X, method)
    if _is_a(model, "ColumnTransformer", "FeatureUnion"):
        parts = [_output(each.estimator, each.X, method) for each in steps(model, X, method)]
        columns, stored = (
            sum(_shape(each)[1] for each in parts),
            sum(getattr(each, "nnz", math.prod(_shape(each))) for each in parts),
        )
        is_thin = stored < getattr(model, "sparse_threshold", 2) * rows * columns
        is_sparse = getattr(model, "sparse_output_", is_thin and any(map(sparse.issparse, parts)))
    elif _is_a(model, "CountVectorizer", "HashingVectorizer"):
        columns, is_sparse = getattr(model, "n_features", None) or model.max_features or _WORDS, True
    elif _is_a(model, "OneHotEncoder"):
        return _blank(rows, _CATEGORIES * columns, np.float64, model.sparse_output, columns)
    elif hasattr(model, "n_components") or hasattr(model, "n_clusters"):
        count = getattr(model, "n_components", None) or getattr(model, "n_clusters", None)
        columns, is_sparse = count if isinstance(count, int) else columns, False
    elif isinstance(k := getattr(model, "k", None), int):
        columns = min(k, columns)
    if method not in FITTING_METHODS:
        with suppress(AttributeError, ValueError):
            columns = len(model.get_feature_names_out())
    dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    return _blank(rows, max(columns, 1), dtype, is_sparse)


def _offered(model: Any, *methods: str) -> str:
    return next((method for method in methods if hasattr(model, method)), methods[-1])


def _in_sequence(model: Any, X: Any, method: str) -> Iterator[Step]:
    *first, (last_name, last) = model.steps
    passing = "fit_transform" if method in FITTING_METHODS else "transform"
    for name, step in first:
        yield Step(name, step, X, _offered(step, passing, "fit"))
        X = _output(step, X, passing)
    yield Step(last_name, last, X, _offered(last, method, "fit"))


def _chosen(X: Any, columns: Any) -> Any:
    """A stand-in for an earlier step's output may lack the names, or the columns."""
    try:
        return columns_of(
            np.asarray(X) if isinstance(X, list) else X, columns(X) if callable(columns) else columns
        )
    except (LookupError, TypeError, ValueError, AttributeError):
        rows, width = _shape(X)
        return _blank(rows, len(columns) if isinstance(columns, list | tuple) else width, np.float64, False)


def _by_column(model: Any, X: Any, method: str) -> Iterator[Step]:
    """Before a fit, the remainder is judged on all the columns."""
    is_fit = method in FITTING_METHODS
    rest = [("remainder", model.remainder, slice(None))] * _is_estimator(model.remainder)
    for name, step, columns in (
        [*model.transformers, *rest] if is_fit else getattr(model, "transformers_", ())
    ):
        if step != "drop":
            yield Step(
                name, step, _chosen(X, columns), _offered(step, "fit_transform", "fit") if is_fit else method
            )


def _candidates(model: Any, X: Any) -> Iterator[Step]:
    from sklearn.base import clone
    from sklearn.model_selection import ParameterGrid

    for chosen in itertools.islice(ParameterGrid(model.param_grid), _MOST_CANDIDATES):
        name = ", ".join(f"{key}={value!r}" for key, value in chosen.items())
        yield Step(name, clone(model.estimator).set_params(**copy.deepcopy(chosen)), X, "fit")


def _input(member: Any, X: Any, is_fit: bool) -> Any:
    """A fitted member may see some of the columns, or other members' predictions."""
    rows, columns = _shape(X)
    seen = columns if is_fit else getattr(member, "n_features_in_", columns)
    return X if seen == columns else _blank(rows, seen, np.float64, False)


def _members(model: Any, X: Any, method: str) -> Iterator[Step]:
    """The estimators among its parameters, or for a query those that it has fitted."""
    is_fit = method in FITTING_METHODS
    if is_fit:
        held = model.get_params(deep=False)
    elif hasattr(model, "best_estimator_"):
        held = {"best_estimator_": model.best_estimator_}
    else:
        held = {
            name: value
            for name, value in vars(model).items()
            if name.endswith("_") or name == "transformer_list"
        }
        held = {
            name: value for name, value in held.items() if name != "estimator_" or "estimators_" not in held
        }
    for name, value in held.items():
        kinds = set()
        for place, each in enumerate(value if isinstance(value, list) else [value]):
            is_named = isinstance(each, tuple) and len(each) > 1
            label, member = each[:2] if is_named else (name if each is value else f"{name}[{place}]", each)
            if _is_estimator(member) and (is_named or type(member) not in kinds):
                kinds.add(type(member))
                yield Step(
                    label,
                    member,
                    _input(member, X, is_fit),
                    _offered(member, method, "fit" if is_fit else "predict"),
                )


def steps(model: Any, X: Any, method: str) -> Iterator[Step]:
    """Some are words, such as ``"passthrough"``."""
    if _is_a(model, "Pipeline"):
        return _in_sequence(model, X, method)
    if _is_a(model, "ColumnTransformer"):
        return _by_column(model, X, method)
    if _is_a(model, "GridSearchCV") and method == "fit":
        return _candidates(model, X)
    return _members(model, X, method) if _is_estimator(model) else iter(())

"""Predictions from a model in libsvm's layout, whoever trained it. X has passed stock's validation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl._estimators.inputs import as_floats
from sklearnex_uxl._estimators.svm import duals, platt
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.svm import Expansion, kernel_expansion
from sklearnex_uxl._stock import svm as stock


def _has(array: Any, *shape: int) -> bool:
    return (
        (array.flags.c_contiguous if isinstance(array, np.ndarray) else issparse(array))
        and array.shape == shape
        and array.dtype == np.float64
    )


def _are_vectors(dtype: type, *arrays: Any) -> bool:
    return all(
        isinstance(each, np.ndarray) and each.dtype == dtype and each.ndim == 1 and each.flags.c_contiguous
        for each in arrays
    )


def _expansion(model: Any, X: Array) -> Expansion:
    vectors, counts, coefficients, intercepts, *sigmoids = stock.read(model)
    if not (_are_vectors(np.int32, model.support_, counts) and _are_vectors(np.float64, *sigmoids)):
        raise Declined("a fitted attribute is not of the type that libsvm takes")
    total, classes = len(model.support_), len(counts)
    if issparse(coefficients) and coefficients.nnz == (classes - 1) * total:
        coefficients = coefficients.data.reshape(classes - 1, total)
    regression = stock.formulation(model).endswith("svr")
    if not (
        _has(vectors, total, X.shape[1])
        and (issparse(X) and vectors.format == "csr" if issparse(vectors) else not issparse(X))
        and _has(coefficients, classes - 1, total)
        and not issparse(coefficients)
        and _has(intercepts, classes * (classes - 1) // 2)
        and (classes == 2 if regression else classes > 1 and counts.min() >= 0 and counts.sum() == total)
    ):
        raise Declined("the fitted attributes do not agree with each other")
    if regression:
        return Expansion.single(vectors, coefficients[0], intercepts[0])
    pair = np.zeros((classes, classes), np.intp)
    pair[np.triu_indices(classes, 1)] = np.arange(len(intercepts))
    targets = (pair + pair.T)[~np.eye(classes, dtype=bool)].reshape(classes, -1)
    return Expansion(vectors, coefficients, np.concatenate([[0], np.cumsum(counts)]), targets, intercepts)


def decision_values(model: Any, X: Array) -> Array:
    rows = X if issparse(X) else as_floats(X)
    return np.asarray(kernel_expansion(rows, duals.kernel_of(model), _expansion(model, X)))


def _by_blocks(model: Any, X: Array, reduce: Callable[[Array], Array], classes: int) -> Array:
    """With many classes, every pair's value for every row would take much more memory than stock does."""
    blocks = list(row_blocks(X.shape[0], classes * classes))
    return np.concatenate(
        [reduce(decision_values(model, X if len(blocks) == 1 else X[rows])) for rows in blocks]
    )


def predict(model: Any, X: Array) -> Array:
    if stock.formulation(model).endswith("svr"):
        return decision_values(model, X)[:, 0]
    if (classes := len(stock.read(model).counts)) == 2:
        return np.where(decision_values(model, X)[:, 0] > 0, 0.0, 1.0)

    def winners(values: Array) -> Array:
        first, second = np.triu_indices(classes, 1)
        votes = np.where(values > 0, first, second) + classes * np.arange(len(values))[:, None]
        tally = np.bincount(votes.ravel(), minlength=classes * len(values))
        return tally.reshape(-1, classes).argmax(axis=1).astype(np.float64)

    return _by_blocks(model, X, winners, classes)


def probabilities(model: Any, X: Array) -> Array:
    _, counts, _, intercepts, slopes, offsets = stock.read(model)
    if not (_has(slopes, len(intercepts)) and _has(offsets, len(intercepts))):
        raise Declined("the model has no sigmoid for each pair of classes")
    found = _by_blocks(
        model, X, lambda values: platt.couple(values, slopes, offsets, len(counts)), len(counts)
    )
    return np.ascontiguousarray(found)

"""Predictions from a model in libsvm's layout, whoever trained it. X has passed stock's validation."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.estimators.inputs import as_floats
from sklearnex_uxl.estimators.svm import duals
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.svm import Answer, Expansion, kernel_expansion
from sklearnex_uxl.stock import svm as stock

# A block of one class's pairs stays in the cache.
_BLOCK_VALUES = 2**16
_FEWEST_ROWS = 16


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
    is_single = not stock.formulation(model).endswith("svc")
    if not (
        _has(vectors, total, X.shape[1])
        and (issparse(X) and vectors.format == "csr" if issparse(vectors) else not issparse(X))
        and _has(coefficients, classes - 1, total)
        and not issparse(coefficients)
        and _has(intercepts, classes * (classes - 1) // 2)
        and (classes == 2 if is_single else classes > 1 and counts.min() >= 0 and counts.sum() == total)
    ):
        raise Declined("the fitted attributes do not agree with each other")
    if is_single:
        return Expansion.single(vectors, coefficients[0], intercepts[0])
    return Expansion(vectors, coefficients, np.concatenate([[0], np.cumsum(counts)]), intercepts, *sigmoids)


def _answer(model: Any, X: Array, answer: Answer) -> Array:
    rows = X if issparse(X) else as_floats(X)
    return np.asarray(kernel_expansion(rows, duals.kernel_of(model), _expansion(model, X), answer))


def decision_values(model: Any, X: Array) -> Array:
    return _answer(model, X, "values")


def predict(model: Any, X: Array) -> Array:
    formulation = stock.formulation(model)
    found = _answer(model, X, "values" if formulation.endswith("svr") else "winner")[:, 0]
    return 1 - 2 * found if formulation == "one_class" else found


def probabilities(model: Any, X: Array) -> Array:
    *_, intercepts, slopes, offsets = stock.read(model)
    if not (_has(slopes, len(intercepts)) and _has(offsets, len(intercepts))):
        raise Declined("the model has no sigmoid for each pair of classes")
    return _answer(model, X, "probabilities")


def one_vs_rest(predictions: Array, confidences: Array, n_classes: int) -> Array:
    """Each class's votes, plus its summed confidence squeezed to within a third. It takes a class at a time.

    Both arguments have a column for each pair, and are in favour of its second class.
    """
    if predictions.shape[1:] != (n_classes * (n_classes - 1) // 2,):
        raise Declined("the fitted attributes do not agree with each other")
    votes, sums = np.zeros((2, n_classes, len(predictions)))
    step = max(_FEWEST_ROWS, _BLOCK_VALUES // n_classes)
    for rows in (slice(start, start + step) for start in range(0, len(predictions), step)):
        end = 0
        for label in range(n_classes - 1):
            pairs = slice(end, end := end + n_classes - 1 - label)
            lost, against = predictions[rows, pairs].T.copy(), confidences[rows, pairs].T.copy()
            votes[label, rows] += len(lost) - lost.sum(axis=0)
            votes[label + 1 :, rows] += lost
            sums[label + 1 :, rows] += against
            against[0] -= sums[label, rows]  # so that the terms are added in the order of the pairs
            sums[label, rows] = -against.sum(axis=0)
    sums /= 3 * (1 + np.abs(sums))
    return np.add(votes.T, sums.T, order="C")

"""The logistic loss with its gradient, and Hessian products, each in one read of dense or CSR data."""

from __future__ import annotations

import math

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.logistic import LossSums

_NO_DIRECTION = np.empty((0, 0))


def _one_pass(
    X: Array, labels: Array | None, weights: Array | None, model: Array, direction: Array
) -> LossSums:
    out = np.empty(model.shape)
    by_row = (np.empty(0, X.dtype) if part is None else packed(part, X.dtype) for part in (labels, weights))
    rest = (*by_row, packed(model), packed(direction), out, thread_budget())
    if not issparse(X):
        return LossSums(kernels().logistic_dense(packed(X, X.dtype), *rest), out)
    index = np.result_type(X.indices, X.indptr, np.int32)
    arrays = packed(X.data, X.dtype), packed(X.indices, index), packed(X.indptr, index)
    return LossSums(kernels().logistic_sparse(*arrays, X.shape[1], *rest), out)


def logistic_loss(X: Array, labels: Array, weights: Array | None, model: Array) -> LossSums:
    sums = _one_pass(X, labels, weights, model, _NO_DIRECTION)
    if not (math.isfinite(sums.value) and np.isfinite(sums.gradient).all()):
        raise NotFinite
    return sums


def logistic_curvature(X: Array, weights: Array | None, model: Array, direction: Array) -> Array:
    return _one_pass(X, None, weights, model, direction).gradient


def class_probabilities(scores: Array) -> Array:
    out = np.empty((len(scores), max(2, scores.shape[1])), scores.dtype)
    kernels().class_probabilities(scores, out, thread_budget())
    return out


def best_classes(scores: Array) -> Array:
    out = np.empty(len(scores), np.int64)
    kernels().best_classes(scores, out, thread_budget())
    return out


KERNELS = {
    "logistic_loss": Kernel(logistic_loss),
    "logistic_curvature": Kernel(logistic_curvature),
    "class_probabilities": Kernel(class_probabilities),
    "best_classes": Kernel(best_classes),
}

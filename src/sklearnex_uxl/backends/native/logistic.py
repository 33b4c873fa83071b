"""The logistic loss with its gradient, and Hessian products, each in one read of dense or CSR data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.logistic import LossSums

_NO_DIRECTION = np.empty((0, 0))


def pass_operands(X: Array, y: Array | None, weights: Array | None, model: Array) -> tuple[Any, ...]:
    """The first arguments of a kernel that makes one pass over X for a linear model."""
    by_row = (np.empty(0, X.dtype) if part is None else packed(part, X.dtype) for part in (y, weights))
    if not issparse(X):
        return packed(X, X.dtype), *by_row, packed(model)
    index = np.result_type(X.indices, X.indptr, np.int32)
    arrays = packed(X.data, X.dtype), packed(X.indices, index), packed(X.indptr, index)
    return *arrays, X.shape[1], *by_row, packed(model)


def _one_pass(
    X: Array, labels: Array | None, weights: Array | None, model: Array, direction: Array
) -> LossSums:
    kernel, out = (
        kernels().logistic_sparse if issparse(X) else kernels().logistic_dense,
        np.empty(model.shape),
    )
    return LossSums(
        kernel(*pass_operands(X, labels, weights, model), packed(direction), out, thread_budget()), out
    )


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

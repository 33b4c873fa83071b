"""Coordinate descent on sparse X, and on wide dense X."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import checking_indices, compressed, kernels, packed, row_weights
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget
from sklearnex_uxl.operations.descent import Descent


def sparse_descent(
    X: Array, means: Array, y: Array, weights: Array | None, coefficients: Array, descent: Descent
) -> tuple[float, float, int]:
    given = packed(means), packed(y), row_weights(weights), coefficients
    with checking_indices():
        return kernels().sparse_descent(*compressed(X, np.float64), *given, *descent, thread_budget())


def dense_descent(
    X: Array, norms: Array, y: Array, coefficients: Array, descent: Descent
) -> tuple[float, float, int]:
    given = packed(X.T, X.dtype), packed(norms), packed(y, X.dtype), coefficients
    return kernels().dense_descent(*given, *descent, thread_budget())


KERNELS = {"sparse_descent": Kernel(sparse_descent), "dense_descent": Kernel(dense_descent)}

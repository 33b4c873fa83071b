"""Sparse products summed in double precision, on the caller's own arrays in either format."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import checking_indices, compressed, kernels
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget


def _product(X: Array, B: Array, twice: bool, out: Array) -> Array:
    transposed, index = X.format == "csc", np.result_type(X.indices, X.indptr, np.int32)
    arrays = compressed(X, X.dtype, index)
    dense = np.require(B, np.float64, ("A", "E"))
    with checking_indices():
        kernels().sparse_product(
            *arrays, X.shape[not transposed], transposed, twice, dense, out, thread_budget()
        )
    return out


def sparse_product(X: Array, B: Array) -> Array:
    return _product(X, B, False, np.empty((X.shape[0], B.shape[1]), np.result_type(X.dtype, B)))


def sparse_gram_product(X: Array, B: Array) -> Array:
    return _product(X, B, True, np.empty(B.shape))


KERNELS = {"sparse_product": Kernel(sparse_product), "sparse_gram_product": Kernel(sparse_gram_product)}

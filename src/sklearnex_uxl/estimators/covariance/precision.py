"""The precision of a covariance matrix, and a square root of that."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from sklearnex_uxl.estimators.roots import cholesky
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite


def finite(array: Array) -> Array:
    if not np.isfinite(array).all():
        raise NotFinite
    return array


def pseudo_inverse(covariance: Array) -> Array:
    """As SciPy's ``pinvh``, which drops eigenvalues under the largest times the size times epsilon."""
    matrix, eps = covariance.astype(np.float64, copy=False), np.finfo(covariance.dtype).eps
    factor, condition = cholesky(matrix)
    if condition > max(10 * len(matrix), 256) * eps:
        upper = lapack.dpotri(factor, overwrite_c=True)[0]
        inverse = np.add(upper, upper.T, order="C")
        np.fill_diagonal(inverse, upper.diagonal())
        return inverse
    del factor
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    kept = np.abs(values) > len(matrix) * eps * np.abs(values).max()
    values, vectors = values[kept], vectors[:, kept]
    if (values < 64 * eps * np.einsum("i,ij,ij->j", matrix.diagonal(), vectors, vectors)).any():
        raise Declined("the rank of the covariance matrix depends on rounding")
    return blas.dgemm(1.0, vectors / values, vectors, trans_b=True).T


def precision_root(precision: Any, columns: int) -> Array:
    """R such that the precision is R'R."""
    if (
        not isinstance(precision, np.ndarray)
        or precision.shape != (columns, columns)
        or precision.dtype.kind != "f"
    ):
        raise Declined("the precision is not a square array of floats")
    symmetric = finite(np.add(precision, precision.T, dtype=np.float64) / 2)
    factor, condition = cholesky(symmetric)
    if condition:
        return factor
    # At a unit diagonal every entry has the same rounding, which may leave a zero eigenvalue negative.
    scales = np.sqrt(np.abs(symmetric.diagonal()))
    scales[scales == 0] = 1
    values, vectors = linalg.eigh(symmetric / scales / scales[:, None], driver="evd", check_finite=False)
    if values[0] < -columns * np.finfo(precision.dtype).eps * values[-1]:
        raise Declined("the precision has a negative eigenvalue")
    return (vectors * np.sqrt(np.maximum(values, 0))).T * scales

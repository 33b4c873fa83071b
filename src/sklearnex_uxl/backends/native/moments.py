"""Moments and projections, each in one read of the data, with no copy of it."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.native.library import kernels, packed, row_weights
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.moments import ColumnMoments, Moments


def moments(X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool) -> Moments:
    targets = np.empty((len(X), 0)) if Y is None else np.require(Y, np.float64, ("A", "E"))
    factors = row_weights(weights)

    def cross_products(shift: Array) -> Array:
        out = np.empty((len(shift) + 1, len(shift) + 1))
        kernels().cross_products(X, targets, factors, shift, in_double, out, thread_budget())
        return out

    return shifting.shifted_moments(
        cross_products, X, targets, weights, centre, np.float64 if in_double else X.dtype
    )


def column_moments(X: Array, weights: Array | None) -> ColumnMoments:
    factors = row_weights(weights)

    def column_sums(shift: Array) -> Array:
        sums = np.empty((6, X.shape[1]))
        kernels().column_sums(X, factors, shift, sums, thread_budget())
        return sums

    return shifting.shifted_column_moments(column_sums, X, weights)


def project(X: Array, origin: Array | None, directions: Array, bias: Array | None) -> Array:
    dtype = np.result_type(X, directions)
    out = np.empty((len(X), len(directions)), dtype)
    origin = np.zeros(X.shape[1], dtype) if origin is None else packed(origin, dtype)
    bias = np.zeros(len(directions), dtype) if bias is None else packed(bias, dtype)
    if not kernels().project(X, packed(directions, dtype), origin, bias, out, thread_budget()):
        raise NotFinite
    return out


KERNELS = {"moments": Kernel(moments), "column_moments": Kernel(column_moments), "project": Kernel(project)}

"""Extremes and rescaling, each with one read of the data."""

from __future__ import annotations

import functools

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.scaling import Extremes


def _contiguous_extremes(X: Array) -> Extremes:
    found = np.empty((2, X.shape[1]), X.dtype)
    kernels().column_extremes(X.ravel("K"), not X.flags.c_contiguous, *found, thread_budget())
    return Extremes(*found)


def column_extremes(X: Array) -> Extremes:
    if X.flags.forc:
        return _contiguous_extremes(X)
    blocks = (X[rows].copy(order="K") for rows in row_blocks(*X.shape))
    return functools.reduce(Extremes.merge, map(_contiguous_extremes, blocks))


def rescale(
    X: Array, shift: Array, scale: Array, bounds: tuple[float, float], *, divide: bool, in_place: bool
) -> Array:
    if X.flags.forc:
        out = X if in_place else np.empty_like(X)
    elif in_place:
        raise Declined("X is to be changed in place, and is not contiguous")
    else:
        X = out = X.copy(order="K")
    dtype, values = np.result_type(X, scale), X.ravel("K")
    factors = not X.flags.c_contiguous, packed(shift, dtype), packed(scale, dtype), divide, *bounds
    # A trial that writes nothing comes before any change to the caller's array.
    for target in (values[:0], values) if in_place else (out.ravel("K"),):
        if not kernels().rescale(values, *factors, target, thread_budget()):
            raise NotFinite
    return out


KERNELS = {"column_extremes": Kernel(column_extremes), "rescale": Kernel(rescale)}

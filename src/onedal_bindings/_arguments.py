"""Checks that stand between a caller and a kernel: oneDAL hangs or crashes on some bad input."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]

# Several kernels count rows in 32 bits.
MOST_ROWS = 2**31 - 1


def matrix(name: str, array: Floats, *, like: Floats | None = None) -> Floats:
    """`array` as oneDAL can read it: copied only if strided, unaligned, or of another dtype than `like`."""
    if not isinstance(array, np.ndarray) or array.dtype.type not in (np.float32, np.float64):
        raise TypeError(f"{name} must be a NumPy array of float32 or float64")
    if array.ndim != 2 or not array.size or max(array.shape) > MOST_ROWS:
        raise ValueError(f"{name} must have two axes, each of 1 to {MOST_ROWS}, not the shape {array.shape}")
    if like is not None and array.shape[1] != like.shape[1]:
        raise ValueError(f"{name} has {array.shape[1]} columns, and X has {like.shape[1]}")
    dtype = (array if like is None else like).dtype.type
    with np.errstate(over="ignore"):
        return np.require(array, dtype, ["F" if array.flags.f_contiguous else "C", "A", "E"])


def column(name: str, values: NDArray[Any], length: int, dtype: np.dtype[Any]) -> Floats:
    """A finite vector as a matrix of one column."""
    if np.shape(values) != (length,):
        raise ValueError(f"{name} must have the shape {(length,)}, not {np.shape(values)}")
    with np.errstate(over="ignore"):
        converted = np.require(values, dtype, ["C", "A", "E"])[:, None]
    if not np.isfinite(converted).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return converted


def largest_square(name: str, array: Floats) -> float:
    """A bound on the squared norm of any row. Raises unless distances between rows stay finite."""
    with np.errstate(over="ignore"):
        bound = float(np.square(np.maximum(array.max(), -array.min()), dtype=float) * array.shape[1])
    if not bound < float(np.finfo(array.dtype).max) / 16:
        raise ValueError(f"{name} holds NaN, infinity, or a value too large to square")
    return bound

"""What an override's check learns about its input, in a microsecond or two and without reading it."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl._dispatch import settings
from sklearnex_uxl._operations.contract import BadInput, Declined, Task
from sklearnex_uxl._operations.resident import Resident, is_foreign

_FRAME_LIBRARIES = ("pandas", "polars")
# Kernels index rows and columns in 32 bits, and an SVM has two variables for a row.
_LONGEST_AXIS = 2**30 - 1


def _is_frame(X: Any) -> bool:
    return any(isinstance(X, getattr(sys.modules.get(name), "DataFrame", ())) for name in _FRAME_LIBRARIES)


def shape_of(X: Any, *, sparse: bool = False) -> tuple[int, int]:
    """The rows and columns of a host array, data frame or nested list, or, if allowed, sparse matrix."""
    if isinstance(X, np.ndarray) or _is_frame(X) or isinstance(X, Resident):
        shape = X.shape
    elif issparse(X):
        if not sparse:
            raise Declined("sparse input is not supported")
        shape = X.shape
    elif isinstance(X, list | tuple):
        shape = (len(X), len(X[0])) if X and hasattr(X[0], "__len__") else ()
    elif is_foreign(X):
        raise Declined("stock computes this where the array lives")
    elif hasattr(X, "__array__") and not hasattr(X, "shape"):
        worth(False, "only converting X would tell its size")
        shape = np.asarray(X).shape
    else:
        raise Declined(f"input of type {type(X).__name__} is not supported")
    if len(shape) != 2 or not shape[0] or not shape[1]:
        raise BadInput("X is not a matrix with rows and columns")
    if shape[0] > _LONGEST_AXIS or shape[1] > _LONGEST_AXIS:
        raise Declined(f"X has more than {_LONGEST_AXIS} rows or columns")
    return shape


def worth(wins: bool, otherwise: str = "the input is too small to gain") -> None:
    """Decline unless the call `wins`, or the policy is to take every call."""
    if not wins and settings.current().policy == "auto":
        raise Declined(otherwise)


def _is_single(frame: Any) -> bool:
    dtypes = frame.dtypes
    dtypes = dtypes if isinstance(dtypes, list) else dtypes.tolist()
    # Counting compares by identity, which on thousands of columns is far quicker than hashing.
    kinds = dtypes[:1] if dtypes and dtypes.count(dtypes[0]) == len(dtypes) else set(dtypes)
    return all(str(dtype).lower() == "float32" for dtype in kinds)


def task(operation: str, X: Any, **traits: Any) -> Task:
    """The task of running `operation` on X, as X will be once validated."""
    if isinstance(X, np.ndarray):
        single = X.dtype == np.float32
        layout = "C" if X.flags.c_contiguous else "F" if X.flags.f_contiguous else "strided"
    elif isinstance(X, Resident):
        single, layout = X.dtype == np.float32, "resident"
    elif issparse(X):
        single, layout = X.dtype == np.float32, "sparse"
    elif _is_frame(X):
        single, layout = _is_single(X), "F"
    else:
        single, layout = False, "C"
    rows, columns = X.shape if hasattr(X, "shape") else shape_of(X)
    return Task(operation, rows, columns, "float32" if single else "float64", layout, traits)

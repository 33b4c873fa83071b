"""Loads the compiled kernels for this CPU, and puts arrays in the form that they take."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import CURRENT_CALL, Array, Declined, P, R

# For tests and benchmarks: a narrower build than this CPU's widest.
WIDTH_VARIABLE = "_SKLEARNEX_UXL_WIDTH"


def widths() -> list[str]:
    """The builds that are installed and that this CPU runs, widest first."""
    if importlib.util.find_spec(f"{__package__}._cpu") is None:
        return []
    runnable = importlib.import_module(f"{__package__}._cpu").widths()
    return [name for name in runnable if importlib.util.find_spec(f"{__package__}._kernels_{name}")]


@functools.cache
def width() -> str:
    if not (available := widths()):
        raise ImportError("this package was built without kernels for this CPU")
    if (chosen := os.environ.get(WIDTH_VARIABLE) or available[0]) not in available:
        raise ImportError(f"{WIDTH_VARIABLE} must be one of {', '.join(available)}, not {chosen!r}")
    return chosen


@functools.cache
def has_widest_vectors() -> bool:
    try:
        return width() == "avx512"
    except ImportError:
        return False


@functools.cache
def kernels() -> Any:
    module = importlib.import_module(f"{__package__}._kernels_{width()}")
    module._report_progress_to(progress.from_kernel)
    return module


def logging_if_verbose(solver: Callable[P, R]) -> Callable[P, R]:
    """Its kernels then print what the library that they stand in for prints."""

    @functools.wraps(solver)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if not getattr(CURRENT_CALL.get(), "is_verbose", False):
            return solver(*args, **kwargs)
        kernels()._set_verbose(True)
        try:
            return solver(*args, **kwargs)
        finally:
            kernels()._set_verbose(False)

    return run


def packed(array: Array, dtype: Any = np.float64) -> Array:
    """C-contiguous, aligned and of `dtype`: copied only if it is not."""
    if type(array) is np.ndarray and array.dtype == dtype and array.flags.carray:
        return array  # np.require takes ten times as long to say so
    return np.require(array, dtype, ("C", "A", "E"))


@contextmanager
def checking_indices() -> Iterator[None]:
    """Leave to stock a sparse matrix whose structure a kernel refuses."""
    try:
        yield
    except ValueError as error:
        raise Declined(str(error)) from error


def compressed(X: Array, dtype: Any, index: Any = np.int32) -> tuple[Array, Array, Array]:
    """The values, indices and offsets of a CSR or CSC matrix."""
    if X.indptr[-1] > np.iinfo(index).max:
        raise Declined("X has over two billion entries")
    with np.errstate(over="ignore"):
        return packed(X.data, dtype), packed(X.indices, index), packed(X.indptr, index)


def row_weights(weights: Array | None) -> Array:
    """Kernels take an empty array for a weight of one on every row."""
    return np.empty(0) if weights is None else packed(weights)

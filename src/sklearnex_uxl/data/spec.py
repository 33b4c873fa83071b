"""What an input is, found in a microsecond or two and without reading it."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data import columns
from sklearnex_uxl.data.chunks import ChunkedArray
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.devices.device import is_device_input
from sklearnex_uxl.operations.contract import CURRENT_CALL, DECLARATIONS, BadInput, Declined, Task

# Sets of kinds, for an override to accept.
DENSE = frozenset({"dense", "frame"})
MATRICES = DENSE | {"sparse"}
VECTORS = frozenset({"vector"})
LABELS = VECTORS | {"text"}
ANY_KIND = MATRICES | LABELS

# Chunks that have not been counted are taken to hold this many rows. The check runs again once they have.
UNCOUNTED_ROWS = 2**40
# Kernels index rows and columns in 32 bits, and an SVM has two variables for a row.
_LONGEST_AXIS = 2**30 - 1
# By what pandas, Arrow and polars call a column's type, in lower case.
_NUMBERS = {
    **{np.dtype(code).name: np.dtype(code) for code in "?bhilBHILefd"},
    **{"boolean": np.dtype(bool), "float": np.dtype(np.float32), "double": np.dtype(np.float64)},
}


class DataSpec:
    """The description of one input.

    Attributes
    ----------
    kind : {"dense", "sparse", "frame", "vector", "text"}
        Text is a vector of strings.
    container : {"numpy", "list", "pandas", "polars", "sparse", "device", "chunks"}
    shape : tuple of int
    nnz : int
        The stored values of sparse input.
    device : str
    """

    __slots__ = ("_data", "container", "device", "kind", "nnz", "shape")

    def __init__(self, data: Any, kind: str, container: str, shape: tuple[int, ...]) -> None:
        self._data, self.kind, self.container, self.shape = data, kind, container, shape
        self.nnz = data.nnz if container == "sparse" else 0
        self.device = data.device.name if container == "device" else "cpu"

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the array that holds it all. A list's is that of its first row."""
        data = self._data
        if self.container == "list":
            return np.asarray(data[:1]).dtype
        if self.kind != "frame":
            return data.dtype if isinstance(data.dtype, np.dtype) else _column_dtype(data.dtype)
        dtypes = columns.dtypes(data)
        # Counting compares by identity, which on thousands of columns is far quicker than hashing.
        distinct = dtypes[:1] if dtypes.count(dtypes[0]) == len(dtypes) else set(dtypes)
        if self.container == "pandas" and not all(isinstance(each, np.dtype) for each in distinct):
            distinct = {*distinct, np.dtype(np.float64)}  # as stock reads nullable columns
        return np.result_type(*map(_column_dtype, distinct))

    @property
    def layout(self) -> str:
        """As it will be once validated."""
        if self.container == "numpy":
            flags = self._data.flags
            return "C" if flags.c_contiguous else "F" if flags.f_contiguous else "strided"
        return (
            self.container if self.container in ("sparse", "device") else "F" if self.kind == "frame" else "C"
        )

    def require(self, kinds: frozenset[str]) -> DataSpec:
        """Decline any other kind, and a matrix that the kernels cannot index."""
        shape, is_matrix = self.shape, self.kind in MATRICES
        if self.kind == "sparse" and "sparse" not in kinds:
            raise Declined("sparse input is not supported")
        if kinds <= MATRICES and not (is_matrix and len(shape) == 2 and shape[0] and shape[1]):
            raise BadInput("X is not a matrix with rows and columns")
        if self.kind not in kinds:
            raise Declined(f"{'a matrix' if is_matrix else f'{self.kind} input'} is not supported here")
        if is_matrix and self.container != "chunks" and max(shape, default=0) > _LONGEST_AXIS:
            raise Declined(f"X has more than {_LONGEST_AXIS} rows or columns")
        return self

    def task(self, operation: str, **traits: Any) -> Task:
        """The task of running `operation` on it. If that needs floats, all but float32 is float64."""
        rows, *rest = self.shape
        if operation in DECLARATIONS and DECLARATIONS[operation].any_dtype:
            name = self.dtype.name
        else:
            name = "float32" if self.container != "list" and self.dtype == np.float32 else "float64"
        return Task(operation, rows, math.prod(rest), name, self.layout, traits, self.container, self.nnz)


def _column_dtype(dtype: Any) -> np.dtype[Any]:
    if isinstance(dtype, np.dtype):
        return dtype if dtype.kind in "biuf" else np.dtype(object)
    return _NUMBERS.get(str(dtype).lower().removesuffix("[pyarrow]"), np.dtype(object))


def frame_library(cls: type, name: str = "DataFrame") -> str | None:
    """The library whose class of that name `cls` derives from."""
    for library in ("pandas", "polars"):
        if issubclass(cls, getattr(sys.modules.get(library), name, ())):
            return library
    return None


def _vector_kind(items: Any) -> str:
    return "text" if len(items) and isinstance(items[0], str | bytes) else "vector"


def spec_of(X: Any) -> DataSpec:
    """Raises `Declined` for a type that is not known."""
    if isinstance(X, np.ndarray):
        return DataSpec(X, _vector_kind(X) if X.ndim == 1 else "dense", "numpy", X.shape)
    if library := frame_library(type(X)):
        return DataSpec(X, "frame", library, X.shape)
    if issparse(X):
        return DataSpec(X, "sparse", "sparse", X.shape)
    if isinstance(X, DeviceArray):
        return DataSpec(X, "vector" if X.ndim == 1 else "dense", "device", X.shape)
    if isinstance(X, ChunkedArray):
        form = spec_of(X.form)
        rows = UNCOUNTED_ROWS if X.lengths is None else len(X)
        return DataSpec(X.form, form.kind, "chunks", (rows, *form.shape[1:]))
    if isinstance(X, list | tuple):
        if X and hasattr(X[0], "__len__") and _vector_kind(X) != "text":
            return DataSpec(X, "dense", "list", (len(X), len(X[0])))
        return DataSpec(X, _vector_kind(X), "list", (len(X),))
    if library := frame_library(type(X), "Series"):
        return DataSpec(X, _vector_kind(getattr(X, "array", X)), library, X.shape)
    if is_device_input(X):
        raise Declined("stock computes this where the array lives")
    if not hasattr(X, "__array__") or hasattr(X, "shape"):
        raise Declined(f"input of type {type(X).__name__} is not supported")
    if getattr(CURRENT_CALL.get(), "must_gain", False):
        raise Declined("only converting X would tell its size")
    return spec_of(np.asarray(X))


def shape_of(X: Any) -> tuple[int, ...]:
    return spec_of(X).shape


def task(operation: str, X: Any, /, **traits: Any) -> Task:
    return spec_of(X).task(operation, **traits)


def auxiliary_task(X: Any, /, **traits: Any) -> Task:
    """Auxiliary work has no main operation, and no backend to choose by dtype or layout."""
    spec = spec_of(X)
    return Task("", spec.shape[0], math.prod(spec.shape[1:]), "", "", traits, spec.container, spec.nnz)

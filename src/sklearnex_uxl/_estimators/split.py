"""train_test_split. Stock's function chooses the rows, and only their copying is replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from sklearnex_uxl._dispatch.outline import worth
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._estimators import frames
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.rows import take_rows
from sklearnex_uxl._stock import split as stock

# Set by `python -m benchmarks.sweep -k train_test_split`.
SMALLEST = 1_000_000  # bytes


def _is_plain(array: Any) -> bool:
    return (
        type(array) is np.ndarray
        and array.dtype.kind in "biuf"
        and array.flags.c_contiguous
        and array.ndim > 0
        and array.size > 0
    )


def _check(
    *arrays: Any,
    test_size: Any = None,
    train_size: Any = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Any = None,
) -> Task:
    if not arrays:
        raise BadInput("there is nothing to split")
    plain = [part for array in arrays for part in ([array] if _is_plain(array) else frames.matrices(array))]
    if not plain:
        raise Declined("only row-major NumPy arrays of numbers, and pandas 3 frames of them, are supported")
    worth(sum(array.nbytes for array in plain) >= SMALLEST)
    return Task("take_rows", len(plain[0]), plain[0].size // len(plain[0]), "float64", "C")


def _lists_rows(key: Any, key_dtype: Any, axis: int) -> bool:
    return type(key) is np.ndarray and key_dtype == "int" and axis == 0


def _take(array: Any, key: Array, key_dtype: Any, axis: int) -> Any:
    if not (_is_plain(array) and _lists_rows(key, key_dtype, axis)):
        return stock.index_array(array, key, key_dtype, axis)
    return take_rows(array, key)


def _take_from_frame(X: Any, key: Array, key_dtype: Any, axis: int) -> Any:
    if not (_lists_rows(key, key_dtype, axis) and (parts := frames.matrices(X))):
        return stock.index_frame(X, key, key_dtype, axis)
    return frames.taken(X, key, [take_rows(part, key) for part in parts])


_SEAMS = Seam(stock.INDEXING, _take), Seam(stock.FRAME_INDEXING, _take_from_frame)

OVERRIDES = (Override(train_test_split, "__call__", _check, seams=_SEAMS),)

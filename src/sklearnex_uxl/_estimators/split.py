"""train_test_split. Stock's function chooses the rows, and only their copying is replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from sklearnex_uxl._dispatch.outline import worth
from sklearnex_uxl._dispatch.override import Override, Seam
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
    plain = [array for array in arrays if _is_plain(array)]
    if not plain:
        raise Declined("only row-major NumPy arrays of numbers are supported")
    worth(sum(array.nbytes for array in plain) >= SMALLEST)
    return Task("take_rows", len(plain[0]), plain[0].size // len(plain[0]), "float64", "C")


def _take(array: Any, key: Array, key_dtype: Any, axis: int) -> Any:
    if not (_is_plain(array) and type(key) is np.ndarray and key_dtype == "int" and axis == 0):
        return stock.index_array(array, key, key_dtype, axis)
    return take_rows(array, key)


OVERRIDES = (Override(train_test_split, "__call__", _check, seams=(Seam(stock.INDEXING, _take),)),)

"""train_test_split. Stock's function runs, with a seeded shuffle and the copying of rows replaced."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from sklearnex_uxl._dispatch import settings
from sklearnex_uxl._dispatch.outline import worth
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._estimators import frames
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.rows import shuffle, take_rows
from sklearnex_uxl._stock import split as stock

# Set by `python -m benchmarks.sweep -k train_test_split`.
SMALLEST = 1_000_000  # bytes, unless the shuffle is ours
# A frame may be stored a column at a time, and each of its matrices must repay a call of the kernel.
FEW_MATRICES, SMALLEST_MATRIX = 4, 100_000  # bytes


def _is_plain(array: Any) -> bool:
    if not (frames.is_contiguous_numbers(array) and array.ndim > 0):
        return False
    return array.flags.c_contiguous or (array.flags.aligned and array.ndim == 2 and array.itemsize in (4, 8))


def _is_seed(random_state: Any) -> bool:
    return isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32


def _matrices(frame: Any) -> list[Array]:
    count = frames.count_matrices(frame)
    is_scattered = count > FEW_MATRICES and 8 * frame.size < count * SMALLEST_MATRIX
    return [] if is_scattered and settings.current().policy == "auto" else frames.matrices(frame)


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
    plain = [part for array in arrays for part in ([array] if _is_plain(array) else _matrices(array))]
    if not plain:
        worth(
            not any(map(frames.count_matrices, arrays)), "the frame is stored in small or unsupported pieces"
        )
        raise Declined("only contiguous NumPy arrays of numbers, and pandas 3 frames of them, are supported")
    draws = shuffle and stratify is None and _is_seed(random_state)
    worth(draws or sum(array.nbytes for array in plain) >= SMALLEST)
    return Task("take_rows", len(plain[0]), plain[0].size // len(plain[0]), "float64", "C")


def _draw(splitter: Any, X: Any, y: Any = None, groups: Any = None) -> Any:
    rows, train, test = sizes = getattr(X, "shape", (0,))[0], splitter.train_size, splitter.test_size
    are_counts = all(type(size) is int and size > 0 for size in sizes) and train + test <= rows < 2**32
    if not (are_counts and _is_seed(splitter.random_state)):
        return stock.draw(splitter, X, y, groups)
    order = np.arange(rows, dtype=np.int64)
    shuffle(order[:, None], int(splitter.random_state))
    return iter([(order[test : test + train], order[:test])])


def _lists_rows(key: Any, key_dtype: Any, axis: int) -> bool:
    return type(key) is np.ndarray and key_dtype == "int" and axis == 0


def _take(array: Any, key: Array, key_dtype: Any, axis: int) -> Any:
    if not (_is_plain(array) and _lists_rows(key, key_dtype, axis)):
        return stock.index_array(array, key, key_dtype, axis)
    return take_rows(array, key, row_major=True)


def _take_from_frame(X: Any, key: Array, key_dtype: Any, axis: int) -> Any:
    if not (_lists_rows(key, key_dtype, axis) and (parts := _matrices(X))):
        return stock.index_frame(X, key, key_dtype, axis)
    return frames.taken(X, key, [take_rows(part, key, row_major=False) for part in parts])


_SEAMS = (
    Seam(stock.DRAWING, _draw),
    Seam(stock.INDEXING, _take),
    Seam(stock.FRAME_INDEXING, _take_from_frame),
)

OVERRIDES = (Override(train_test_split, "__call__", _check, seams=_SEAMS),)

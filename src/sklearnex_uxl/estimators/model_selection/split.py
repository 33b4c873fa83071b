"""train_test_split. Stock's function runs, with the draw and the copying of rows replaced."""

from __future__ import annotations

import itertools
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from sklearnex_uxl.data.spec import ANY_KIND, task
from sklearnex_uxl.dispatch.call import require_gain
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.model_selection import frames, stratified
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.rows import shuffle, take_rows
from sklearnex_uxl.stock import split as stock


def _is_plain(array: Any) -> bool:
    if not (frames.is_contiguous_numbers(array) and array.ndim > 0):
        return False
    return array.flags.c_contiguous or (array.flags.aligned and array.ndim == 2 and array.itemsize in (4, 8))


def _is_seed(random_state: Any) -> bool:
    return isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32


def _matrices(frame: Any) -> list[Array]:
    if count := frames.count_matrices(frame):
        try:
            require_gain("take_from_frame", frame, matrices=count)
        except Declined:
            return []
    return frames.matrices(frame)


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
        for frame in filter(frames.count_matrices, arrays):
            require_gain("take_from_frame", frame, matrices=frames.count_matrices(frame))
        raise Declined("only contiguous NumPy arrays of numbers, and pandas 3 frames of them, are supported")
    draws = shuffle and (
        _is_seed(random_state) if stratify is None else len(plain[0]) >= stratified.FEWEST_ROWS
    )
    return task("take_rows", plain[0], draws=draws, bytes=sum(array.nbytes for array in plain))


def _draw(splitter: Any, X: Any, y: Any = None, groups: Any = None) -> Any:
    rows, train, test = sizes = getattr(X, "shape", (0,))[0], splitter.train_size, splitter.test_size
    are_counts = all(type(size) is int and size > 0 for size in sizes) and train + test <= rows < 2**32
    if not (are_counts and splitter.n_splits > 0 and _is_seed(splitter.random_state)):
        return stock.draw(splitter, X, y, groups)
    order = np.arange(rows, dtype=np.int64)
    shuffle(order, int(splitter.random_state))
    later = itertools.islice(stock.draw(splitter, X, y, groups), 1, None)  # a scorer's splitter may want more
    return itertools.chain([(order[test : test + train], order[:test])], later)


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


DRAWS = (Seam(stock.DRAWING, _draw), Seam(stock.STRATIFIED_DRAWING, stratified.draw))
_SEAMS = (*DRAWS, Seam(stock.INDEXING, _take), Seam(stock.FRAME_INDEXING, _take_from_frame))

OVERRIDES = (Override(train_test_split, "__call__", _check, seams=_SEAMS, accepts=ANY_KIND),)

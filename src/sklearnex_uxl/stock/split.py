"""The private steps through which train_test_split draws rows, and picks those of an array or a frame."""

from __future__ import annotations

import inspect
from typing import Any

from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit
from sklearn.utils import _indexing
from sklearn.utils.extmath import _approximate_mode

DRAWING = "sklearn.model_selection._split:ShuffleSplit._iter_indices"
STRATIFIED_DRAWING = "sklearn.model_selection._split:StratifiedShuffleSplit._iter_indices"
INDEXING = "sklearn.utils._indexing:_array_indexing"
FRAME_INDEXING = "sklearn.utils._indexing:_pandas_indexing"


def draw(splitter: Any, X: Any, y: Any, groups: Any) -> Any:
    """Stock's own step, beneath the seam."""
    return inspect.unwrap(ShuffleSplit._iter_indices)(splitter, X, y, groups)


def draw_stratified(splitter: Any, X: Any, y: Any, groups: Any) -> Any:
    return inspect.unwrap(StratifiedShuffleSplit._iter_indices)(splitter, X, y, groups)


def shares_of_classes(counts: Any, rows: int, source: Any) -> Any:
    """How many of so many rows each class gets."""
    return _approximate_mode(counts, rows, source)


def index_array(array: Any, key: Any, key_dtype: Any, axis: int) -> Any:
    return inspect.unwrap(_indexing._array_indexing)(array, key, key_dtype, axis)


def index_frame(X: Any, key: Any, key_dtype: Any, axis: int) -> Any:
    return inspect.unwrap(_indexing._pandas_indexing)(X, key, key_dtype, axis)

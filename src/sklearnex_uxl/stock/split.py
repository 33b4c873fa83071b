"""The private steps through which train_test_split draws rows, and picks those of an array or a frame."""

from __future__ import annotations

import inspect
from typing import Any

from sklearn.model_selection import ShuffleSplit
from sklearn.utils import _indexing

DRAWING = "sklearn.model_selection._split:ShuffleSplit._iter_indices"
INDEXING = "sklearn.utils._indexing:_array_indexing"
FRAME_INDEXING = "sklearn.utils._indexing:_pandas_indexing"


def draw(splitter: Any, X: Any, y: Any, groups: Any) -> Any:
    """Stock's own step, beneath the seam."""
    return inspect.unwrap(ShuffleSplit._iter_indices)(splitter, X, y, groups)


def index_array(array: Any, key: Any, key_dtype: Any, axis: int) -> Any:
    return inspect.unwrap(_indexing._array_indexing)(array, key, key_dtype, axis)


def index_frame(X: Any, key: Any, key_dtype: Any, axis: int) -> Any:
    return inspect.unwrap(_indexing._pandas_indexing)(X, key, key_dtype, axis)

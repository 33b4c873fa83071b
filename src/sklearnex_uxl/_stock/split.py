"""The private steps through which train_test_split picks the rows of an array and of a pandas frame."""

from __future__ import annotations

import inspect
from typing import Any

from sklearn.utils import _indexing

INDEXING = "sklearn.utils._indexing:_array_indexing"
FRAME_INDEXING = "sklearn.utils._indexing:_pandas_indexing"


def index_array(array: Any, key: Any, key_dtype: Any, axis: int) -> Any:
    """Stock's own step, beneath the seam."""
    return inspect.unwrap(_indexing._array_indexing)(array, key, key_dtype, axis)


def index_frame(X: Any, key: Any, key_dtype: Any, axis: int) -> Any:
    return inspect.unwrap(_indexing._pandas_indexing)(X, key, key_dtype, axis)

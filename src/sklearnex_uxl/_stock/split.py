"""The private step through which train_test_split picks an array's rows."""

from __future__ import annotations

import inspect
from typing import Any

from sklearn.utils import _indexing

INDEXING = "sklearn.utils._indexing:_array_indexing"


def index_array(array: Any, key: Any, key_dtype: Any, axis: int) -> Any:
    """Stock's own step, beneath the seam."""
    return inspect.unwrap(_indexing._array_indexing)(array, key, key_dtype, axis)

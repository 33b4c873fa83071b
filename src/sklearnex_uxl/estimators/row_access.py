"""Steps that NumPy would take on a host copy, for data that may be on a device."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import squared_distance_to_centre


def squared_lengths(X: Array) -> Array:
    """Each row's, in a NumPy array."""
    if not isinstance(X, DeviceArray):
        return np.einsum("ij,ij->i", X, X)
    zeros = np.zeros((1, X.shape[1]), X.dtype)
    return squared_distance_to_centre(X, zeros[0], zeros, np.zeros(len(X), np.int32))


def host_copy(X: Array) -> Array:
    """For a model that must hold its training data."""
    return X.device.to_host(X.array) if isinstance(X, DeviceArray) else X


def some_rows(X: Any, rows: Any) -> Any:
    """In the caller's own container."""
    return _safe_indexing(X, np.asarray(rows, np.intp))

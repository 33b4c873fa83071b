"""Steps that NumPy would take on a host copy, for data that may be on a device."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl._operations.contract import Array
from sklearnex_uxl._operations.kmeans import own_squares
from sklearnex_uxl._operations.resident import Resident


def rows_of(X: Array, rows: Array) -> Array:
    """``X[rows]``, where X lives."""
    if not isinstance(X, Resident):
        return X[rows]
    return Resident(X.home.xp.take(X.array, X.home.take_in(rows), axis=0), X.home)


def squared_lengths(X: Array) -> Array:
    """Each row's, in a NumPy array."""
    if not isinstance(X, Resident):
        return np.einsum("ij,ij->i", X, X)
    zeros = np.zeros((1, X.shape[1]), X.dtype)
    return own_squares(X, zeros[0], zeros, np.zeros(len(X), np.int32))


def host_copy(X: Array) -> Array:
    """For a model that must hold its training data."""
    return X.home.hand_out(X.array) if isinstance(X, Resident) else X

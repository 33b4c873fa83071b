"""The assignment step of k-means."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from onedal_bindings._arguments import Floats, largest_square, matrix
from onedal_bindings._library import extension, target


def kmeans_assign(X: Floats, centres: Floats, *, threads: int | None = None) -> NDArray[np.int32]:
    """The index of each row's nearest centre. Both matrices must be finite."""
    X = matrix("X", X)
    centres = matrix("centres", centres, like=X)
    largest_square("X", X)
    largest_square("centres", centres)
    labels = np.empty((len(X), 1), np.int32)
    extension().kmeans_assign(target(threads), X, centres, labels)
    return labels[:, 0]

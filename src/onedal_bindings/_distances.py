"""Cosine and correlation distances."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from onedal_bindings._arguments import Floats, largest_square, matrix
from onedal_bindings._library import extension, target


def _distances(kernel: Callable[..., None], X: Floats, threads: int | None) -> Floats:
    X = np.ascontiguousarray(matrix("X", X))
    largest_square("X", X)
    out = np.empty((len(X), len(X)), X.dtype)
    kernel(target(threads), X, out)
    return out


def cosine_distances(X: Floats, *, threads: int | None = None) -> Floats:
    """One less the cosine between each two rows of the finite X. That of a row of zeros is not defined."""
    return _distances(extension().cosine_distances, X, threads)


def correlation_distances(X: Floats, *, threads: int | None = None) -> Floats:
    """One less the correlation between each two rows of the finite X. A constant row's is not defined."""
    return _distances(extension().correlation_distances, X, threads)

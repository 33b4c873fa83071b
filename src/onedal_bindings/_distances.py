"""Cosine and correlation distances."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from onedal_bindings._arguments import Floats, largest_square, matrix
from onedal_bindings._library import extension, target


def _distances(kernel: Callable[..., None], X: Floats, Y: Floats, threads: int | None) -> Floats:
    X = matrix("X", X)
    Y = matrix("Y", Y, like=X)
    largest_square("X", X)
    largest_square("Y", Y)
    out = np.empty((len(X), len(Y)), X.dtype)
    kernel(target(threads), X, Y, out)
    return out


def cosine_distances(X: Floats, Y: Floats, *, threads: int | None = None) -> Floats:
    """One less the cosine between each row of X and each row of Y, in the dtype of X.

    Both must be finite. The distances from a row of zeros are not defined.
    """
    return _distances(extension().cosine_distances, X, Y, threads)


def correlation_distances(X: Floats, Y: Floats, *, threads: int | None = None) -> Floats:
    """One less the correlation between each row of X and each row of Y, in the dtype of X.

    Both must be finite. The distances from a constant row are not defined.
    """
    return _distances(extension().correlation_distances, X, Y, threads)

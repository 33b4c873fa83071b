"""Nearest neighbours by brute force."""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onedal_bindings._arguments import Floats, largest_square, matrix
from onedal_bindings._library import extension, target

# Beyond its shortest block of rows, oneDAL leaves some of the indices unwritten.
MOST_NEIGHBOURS = 128


class Neighbours(NamedTuple):
    distances: Floats
    indices: NDArray[np.int32]


def nearest_neighbours(X: Floats, queries: Floats, k: int, *, threads: int | None = None) -> Neighbours:
    """The k rows of X nearest to each query, nearest first. Both matrices must be finite.

    The Euclidean distances come from a matrix product, so their error grows with the rows' norms.
    """
    X = matrix("X", X)
    queries = matrix("queries", queries, like=X)
    if not 1 <= operator.index(k) <= min(len(X), MOST_NEIGHBOURS):
        raise ValueError(f"k must be from 1 to {min(len(X), MOST_NEIGHBOURS)}, not {k}")
    largest_square("X", X)
    largest_square("queries", queries)
    found = Neighbours(np.empty((len(queries), k), X.dtype), np.empty((len(queries), k), np.int32))
    extension().nearest_neighbours(target(threads), X, queries, *found)
    return found

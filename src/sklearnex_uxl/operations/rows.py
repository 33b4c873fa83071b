"""Shuffling and picking rows, and counting them by rank."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.operations.contract import Array, operation, operation_on_any_dtype


@operation_on_any_dtype
def shuffle(order: Array, source: int | np.random.RandomState) -> None:
    """``source.shuffle(order)``, for a contiguous vector of int64. A number seeds a new generator."""


@operation_on_any_dtype
def take_rows(X: Array, rows: Array, *, row_major: bool) -> Array:
    """``X[rows]``, for numbers, and distinct indices that are not negative.

    X is row-major and of any shape, or a column-major matrix. The result is laid out likewise, or else
    `row_major`, for which a column-major X must be aligned and have 4 or 8 bytes in a value.
    """


@operation
def roc_corners(scores: Array, positive: Array) -> Array:
    """Two rows of float64: the negatives, and the positives, that score at least each falling threshold.

    `scores` is a vector, and `positive` is a mask with both values. The counts start at zero. After that,
    a point is left out where the steps to it and from it are equal. Raises `NotFinite`.
    """

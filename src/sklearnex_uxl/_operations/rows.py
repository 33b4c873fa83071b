"""Picking rows, and counting them by rank."""

from __future__ import annotations

from sklearnex_uxl._operations.contract import Array, operation


@operation
def take_rows(X: Array, rows: Array) -> Array:
    """``X[rows]``, for a row-major array of numbers of any shape, and indices that are not negative."""


@operation
def roc_corners(scores: Array, positive: Array) -> Array:
    """Two rows of float64: the negatives, and the positives, that score at least each falling threshold.

    `scores` has one column, and `positive` is a mask with both values. The counts start at zero. After that,
    a point is left out where the steps to it and from it are equal. Raises `NotFinite`.
    """

"""Covariance and column statistics."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from onedal_bindings._arguments import Floats, matrix
from onedal_bindings._library import extension, target


class Covariance(NamedTuple):
    means: Floats
    matrix: Floats


class ColumnStatistics(NamedTuple):
    means: Floats
    scatter: Floats
    lowest: Floats
    highest: Floats


def covariance(X: Floats, *, assume_centered: bool = False, threads: int | None = None) -> Covariance:
    """The columns' means, and their covariance matrix, divided by the number of rows.

    With `assume_centered` the means are taken to be zero. NaN and infinity spread to the result.
    """
    X = matrix("X", X)
    columns = X.shape[1]
    means, result = np.zeros((1, columns), X.dtype), np.empty((columns, columns), X.dtype)
    extension().covariance(target(threads), X, bool(assume_centered), means, result)
    return Covariance(means[0], result)


def column_statistics(X: Floats, *, threads: int | None = None) -> ColumnStatistics:
    """Each column's mean, sum of squared deviations, minimum and maximum.

    A column that holds NaN or infinity has a mean that is not finite, and no other valid result.
    """
    X = matrix("X", X)
    results = np.empty((4, 1, X.shape[1]), X.dtype)
    extension().column_statistics(target(threads), X, *results)
    return ColumnStatistics(*results[:, 0])

"""Screens k-means labels in NumPy, for a backend that brings only the matrix product."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, NotFinite
from sklearnex_uxl.operations.kmeans import score_rounding


@np.errstate(over="ignore", invalid="ignore")
def screen(
    product: Callable[[Array, Array], Array], X: Array, origin: Array | None, centres: Array
) -> tuple[Array, Array]:
    """The labels, and the rows in doubt. ``product(A, B)`` is ``A @ B.T``."""
    labels, doubtful = np.empty(len(X), np.int32), np.empty(len(X), bool)
    norms, limits = np.einsum("ij,ij->i", centres, centres), np.finfo(X.dtype)
    rate, longest = score_rounding(X.shape[1], X.dtype), np.sqrt(norms.max())
    for rows in row_blocks(len(X), sum(centres.shape)):
        block = np.ascontiguousarray(X[rows] if origin is None else X[rows] - origin)
        lengths = np.einsum("ij,ij->i", block, block)
        if not lengths.max() + norms.max() < limits.max / 8:
            raise NotFinite
        scores = product(-2 * centres, block)
        scores += norms[:, None]
        best = scores.min(axis=0)
        # The second term allows for distances that are taken by differences, as Elkan's method takes them.
        error = rate * (longest * (longest + 2 * np.sqrt(lengths)) + np.abs(lengths + best))
        np.less_equal(scores, best + 4 * (error + (X.shape[1] + 8) * limits.tiny), out=scores)
        rivals, places = np.vstack([np.ones(len(centres)), np.arange(len(centres))]).astype(X.dtype) @ scores
        doubtful[rows] = rivals != 1
        labels[rows] = np.where(rivals == 1, places, 0)
    return labels, np.flatnonzero(doubtful)

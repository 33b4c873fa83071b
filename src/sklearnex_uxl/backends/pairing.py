"""What every backend subtracts from rows before it multiplies them in pairs."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.pairwise import Measure


def precision(X: Array, measure: Measure) -> np.dtype[np.floating]:
    return X.dtype if measure.base in ("product", "cosine") else np.dtype(np.float64)


def nearest_corner(X: Array, Y: Array) -> Array:
    """The point nearest to zero in the box around the smaller matrix.

    It takes away a common offset, keeps whole numbers whole, and lengthens none of that matrix's rows,
    so a distance from norms and a product is never less accurate about it than about zero.
    """
    rows = min(X, Y, key=len)
    sample = rows[:: len(rows) // 32 + 1]
    if not np.clip(0, sample.min(axis=0), sample.max(axis=0)).any():
        return np.zeros(rows.shape[1])
    return np.clip(0, rows.min(axis=0), rows.max(axis=0)).astype(np.float64)


@np.errstate(over="ignore", invalid="ignore")
def row_means(X: Array) -> Array:
    """Rounded as SciPy rounds them, which decides whether a constant row's correlations are NaN."""
    return np.ascontiguousarray(X, np.float64).mean(axis=1)

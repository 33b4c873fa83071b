"""For a dense matrix that is mostly zeros, such as dummies or counts."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array, issparse

from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array


def as_csr(X: Array) -> Array:
    """Several times quicker than SciPy's own conversion."""
    if issparse(X):
        return X.tocsr()
    values, columns, counts = [], [], []
    for rows in row_blocks(*X.shape):
        block = np.ascontiguousarray(X[rows])
        places = np.flatnonzero(block != 0)
        values.append(block.ravel()[places])
        columns.append((places % X.shape[1]).astype(np.int32))
        counts.append(np.diff(places.searchsorted(np.arange(len(block) + 1) * X.shape[1])))
    starts = np.concatenate([[0], *counts]).cumsum()
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return csr_array((np.concatenate(values), np.concatenate(columns), starts), X.shape)


def compacted(X: Array, most_share: float) -> Array:
    """X as CSR if, in a sample of its rows, no more than that share is other than zero."""
    if issparse(X):
        return X
    return as_csr(X) if np.mean(X[:: len(X) // 100 | 1] != 0) <= most_share else X

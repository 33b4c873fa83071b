"""Moments, from the stored values alone."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import checking_indices, compressed, kernels, row_weights
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.moments import Moments

# Below this share of its sum of squares, a column's scatter has lost too many digits.
_LEAST_SHARE = 1e-6


def sparse_moments(X: Array, Y: Array, weights: Array | None, *, centre: bool) -> Moments:
    (rows, columns), arrays = X.shape, compressed(X, np.float64)
    shift, counts = np.zeros(columns + Y.shape[1]), np.empty(columns, np.int64)
    shift[columns:] = np.average(Y, axis=0, weights=weights) if centre else 0
    targets, out = Y - shift[columns:], np.empty((len(shift) + 1, len(shift) + 1))

    def find() -> Moments:
        with checking_indices():
            given = targets, row_weights(weights), shift[:columns]
            kernels().sparse_cross_products(*arrays, *given, out, counts, thread_budget())
        if not np.isfinite(out).all():
            raise NotFinite
        means = out[-1, :-1] / out[-1, -1] * centre
        return Moments(out[-1, -1], shift + means, out[:-1, :-1] - out[-1, -1] * np.outer(means, means))

    found = find()
    # A column that is stored in every row, such as a year, can be shifted without filling it.
    is_lost = (found.scatter.diagonal() < _LEAST_SHARE * out.diagonal()[:-1])[:columns] & (counts == rows)
    if not is_lost.any():
        return found
    if not X.has_canonical_format and not X.tocsc().has_canonical_format:
        raise Declined("a column lies far from zero, and X holds duplicate entries")
    shift[:columns][is_lost] = X[[0 if weights is None else weights.argmax()]].toarray()[0, is_lost]
    return find()


KERNELS = {"sparse_moments": Kernel(sparse_moments)}

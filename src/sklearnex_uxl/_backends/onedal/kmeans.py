"""k-means on oneDAL's assignment kernel. Its training has no weights, and other rules for empty clusters."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

import onedal_bindings as dal
from sklearnex_uxl._backends.onedal.calling import because, call, finite, offsets
from sklearnex_uxl._backends.shifting import middle
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Kernel
from sklearnex_uxl._operations.kmeans import ClusterSums


class AssigningLloydRun:
    def __init__(self, X: Array, weights: Array | None, origin: Array) -> None:
        self._X = offsets(X, origin, X.dtype)
        self._weights = np.ones(len(X)) if weights is None else weights.astype(np.float64)
        self.labels: Array = np.full(len(X), -1, np.int32)
        self._sums: Array = None

    def step(self, centres: Array) -> ClusterSums:
        before, self.labels = self.labels, call(dal.kmeans_assign, self._X, centres)
        moved = np.flatnonzero(before != self.labels)
        changes = [(self.labels, 1)] if self._sums is None else [(self.labels, 1), (before, -1)]
        sums = np.zeros(centres.shape) if self._sums is None else self._sums
        for block in row_blocks(len(moved), centres.shape[1]):
            rows = moved[block]
            values, starts = self._X[rows].astype(np.float64, copy=False), np.arange(len(rows) + 1)
            for labels, sign in changes:
                members = csr_array(
                    (sign * self._weights[rows], labels[rows], starts), (len(rows), len(centres))
                )
                sums += members.T @ values
        weights = np.bincount(self.labels, self._weights, len(centres))
        sums[weights == 0] = 0
        self._sums = sums
        return ClusterSums(sums.copy(), weights, len(moved))


def nearest_centres(X: Array, centres: Array) -> Array:
    origin, labels = middle(centres).astype(X.dtype), np.empty(len(X), np.int32)
    for rows in row_blocks(*X.shape):
        labels[rows] = call(dal.kmeans_assign, offsets(X[rows], origin, X.dtype), centres - origin)
    return labels


@np.errstate(over="ignore")
def centre_distances(X: Array, centres: Array) -> Array:
    origin, out = middle(centres), np.empty((len(X), len(centres)), X.dtype)
    points = offsets(centres, origin, np.float64)
    for rows in row_blocks(len(X), X.shape[1] + len(centres)):
        block = offsets(X[rows], origin, np.float64)
        squares = call(dal.kernel_matrix, block, -2 * points, kernel="linear")
        squares += np.einsum("ij,ij->i", block, block)[:, None]
        squares += np.einsum("ij,ij->i", points, points)
        np.sqrt(np.maximum(squares, 0, out=squares), out=out[rows])
    return finite(out)


# Set by `python -m benchmarks.sweep`.
_NO_COPY = because("the native kernel needs no centred copy, which is faster")

KERNELS = {
    "lloyd": Kernel(
        AssigningLloydRun, should_run=because("the native kernel skips the rows that cannot move")
    ),
    "nearest_centres": Kernel(nearest_centres, should_run=_NO_COPY),
    "centre_distances": Kernel(centre_distances, should_run=_NO_COPY),
}

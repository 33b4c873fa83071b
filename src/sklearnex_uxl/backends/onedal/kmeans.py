"""k-means on oneDAL's assignment kernel. Its training has no weights, and other rules for empty clusters."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

import onedal_bindings as dal
from sklearnex_uxl.backends.onedal.calling import call, finite, is_near_zero, offsets
from sklearnex_uxl.backends.onedal.screen import Screen
from sklearnex_uxl.backends.shifting import middle
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.kmeans import ClusterSums


def _product(A: Array, B: Array) -> Array:
    return call(dal.kernel_matrix, A, B, kernel="linear")


class AssigningLloydRun:
    def __init__(self, X: Array, weights: Array | None, origin: Array) -> None:
        self._given = X, origin
        self._weights = np.ones(len(X)) if weights is None else weights.astype(np.float64)
        self.labels: Array = np.full(len(X), -1, np.int32)
        self._sums: Array = None
        self._offsets: Array = None
        self._screen: Screen | None = None

    @property
    def _X(self) -> Array:
        if self._offsets is None:
            self._offsets = offsets(*self._given, self._given[0].dtype)
        return self._offsets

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

    def screen(self, centres: Array) -> Array:
        """The assignment kernel does not tell how near a row's second centre is, so this takes products."""
        if self._screen is None:
            X, origin = self._given
            is_near = is_near_zero(X, origin, as_a_whole=True)
            self._screen = Screen(X, origin) if is_near else Screen(self._X, np.zeros_like(origin))
        return self._screen.step(centres, self.labels)


def screen_centres(X: Array, centres: Array) -> tuple[Array, Array]:
    labels = np.empty(len(X), np.int32)
    return labels, Screen(X, np.zeros(X.shape[1]), keeps_bounds=False).step(centres, labels)


def nearest_centres(X: Array, centres: Array) -> Array:
    origin, labels = middle(centres).astype(X.dtype), np.empty(len(X), np.int32)
    if is_near_zero(centres, origin, as_a_whole=True):
        return call(dal.kmeans_assign, X, centres)
    for rows in row_blocks(*X.shape):
        labels[rows] = call(dal.kmeans_assign, offsets(X[rows], origin, X.dtype), centres - origin)
    return labels


@np.errstate(over="ignore")
def centre_distances(X: Array, centres: Array) -> Array:
    origin, out = middle(centres), np.empty((len(X), len(centres)), X.dtype)
    points = offsets(centres, origin, np.float64)
    for rows in row_blocks(len(X), X.shape[1] + len(centres)):
        block = offsets(X[rows], origin, np.float64)
        squares = _product(block, -2 * points)
        squares += np.einsum("ij,ij->i", block, block)[:, None]
        squares += np.einsum("ij,ij->i", points, points)
        np.sqrt(np.maximum(squares, 0, out=squares), out=out[rows])
    return finite(out)


KERNELS = {
    "lloyd": Kernel(AssigningLloydRun),
    "screen_centres": Kernel(screen_centres),
    "nearest_centres": Kernel(nearest_centres),
    "centre_distances": Kernel(centre_distances),
}

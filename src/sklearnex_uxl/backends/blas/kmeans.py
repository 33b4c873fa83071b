"""k-means in float64. A product proposes each row's centre, and differences settle any doubt."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist

from sklearnex_uxl.backends import screened_labels, shifting
from sklearnex_uxl.backends.blas import blocks
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.kmeans import ClusterSums


def _nearest(offsets: Array, centres: Array) -> Array:
    """The centre nearest to each column of `offsets`, and the first of those that tie."""
    norms = blocks.column_squares(centres.T)
    scores = (-2 * centres) @ offsets
    scores += norms[:, None]
    best, lengths = scores.min(axis=0), blocks.column_squares(offsets)
    # A centre at squared distance s has a squared norm below 2 (length + s), which bounds the rounding.
    rounding = 8 * (len(offsets) + 2) * np.finfo(np.float64).eps
    ceiling = blocks.finite(best + rounding * (2 * lengths + np.abs(best)))
    np.less_equal(scores, ceiling, out=scores)
    rivals, labels = np.vstack([np.ones(len(centres)), np.arange(len(centres))]) @ scores
    if (unsure := np.flatnonzero(rivals != 1)).size:
        labels[unsure] = cdist(offsets[:, unsure].T, centres, "sqeuclidean").argmin(axis=1)
    return labels.astype(np.int32)


class ProductLloydRun:
    def __init__(self, X: Array, weights: Array | None, origin: Array) -> None:
        self._X, self._weights, self._origin = X, weights, origin
        self.labels: Array = np.full(len(X), -1, np.int32)

    @blocks.quietly
    def step(self, centres: Array) -> ClusterSums:
        X, before = self._X, self.labels
        labels, sums = np.empty_like(before), np.zeros(centres.shape)
        for rows in blocks.spans(len(X), sum(centres.shape)):
            offsets = blocks.offsets(X[rows], self._origin)
            labels[rows], count = _nearest(offsets, centres), offsets.shape[1]
            factors = np.ones(count) if self._weights is None else self._weights[rows]
            starts = np.arange(count + 1, dtype=np.int32)
            sums += csc_array((factors, labels[rows], starts), (len(centres), count)) @ offsets.T
        self.labels = labels
        weights = np.bincount(labels, self._weights, len(centres)).astype(np.float64)
        return ClusterSums(sums, weights, int(np.count_nonzero(labels != before)))

    def screen(self, centres: Array) -> Array:
        self.labels, doubtful = screened_labels.screen(np.inner, self._X, self._origin, centres)
        return doubtful


class OrderedSums:
    """SciPy's product of a sparse and a dense matrix adds the dense rows in order."""

    def __init__(self, X: Array, weights: Array | None, origin: Array, count: int, edges: Array) -> None:
        self._terms = np.ones((len(X), X.shape[1] + 1), X.dtype)
        np.subtract(X, origin, out=self._terms[:, :-1])
        if weights is not None:
            self._terms *= weights[:, None]
        self._count, self._edges, self._labels = count, edges, np.full(len(X), -1, np.int32)

    def __call__(self, labels: Array) -> ClusterSums:
        sums = np.zeros((self._count, self._terms.shape[1]), self._terms.dtype)
        for begin, end in pairwise(self._edges):
            members = np.ones(end - begin, sums.dtype), labels[begin:end], np.arange(end - begin + 1)
            sums += csc_array(members, (self._count, end - begin)) @ self._terms[begin:end]
        moved, self._labels = int(np.count_nonzero(labels != self._labels)), labels.copy()
        return ClusterSums(sums[:, :-1].copy(), sums[:, -1].copy(), moved)


def screen_centres(X: Array, centres: Array) -> tuple[Array, Array]:
    return screened_labels.screen(np.inner, X, None, centres)


@blocks.quietly
def nearest_centres(X: Array, centres: Array) -> Array:
    origin, labels = shifting.middle(centres), np.empty(len(X), np.int32)
    for rows in blocks.spans(len(X), sum(centres.shape)):
        labels[rows] = _nearest(blocks.offsets(X[rows], origin), centres - origin)
    return labels


# Stock's own steps are compiled, and use every thread.
KERNELS = {
    "lloyd": Kernel(ProductLloydRun),
    "ordered_sums": Kernel(OrderedSums),
    "screen_centres": Kernel(screen_centres),
    "nearest_centres": Kernel(nearest_centres),
}

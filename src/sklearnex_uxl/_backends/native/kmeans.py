"""k-means with exact labels. Bounds spare a Lloyd step the rows that cannot change cluster."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl._backends.native.library import kernels, packed, row_weights
from sklearnex_uxl._backends.shifting import middle
from sklearnex_uxl._operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl._operations.kmeans import ClusterSums


class BoundedLloydRun:
    def __init__(self, X: Array, weights: Array | None, origin: Array) -> None:
        self._data = X, row_weights(weights), packed(origin, X.dtype)
        self.labels: Array = np.full(len(X), -1, np.int32)
        self._margins = np.zeros(len(X), X.dtype)
        self._centres: Array = None

    def step(self, centres: Array) -> ClusterSums:
        before, after = self._centres, np.array(centres, np.float64, order="C")
        if before is None:
            before, self._sums = after, np.zeros((len(after), after.shape[1] + 2))
        state = self.labels, self._margins, self._sums
        if (moved := kernels().lloyd_step(*self._data, before, after, *state, thread_budget())) < 0:
            raise NotFinite
        self._centres = after
        return ClusterSums(self._sums[:, :-2].copy(), self._sums[:, -2].copy(), moved)


def seed_centres(X: Array, weights: Array | None, first: int, draws: Array) -> Array:
    chosen = np.full(len(draws) + 1, first, np.int64)
    kernels().seed_centres(X, row_weights(weights), packed(draws), chosen, thread_budget())
    return chosen


def own_squares(X: Array, origin: Array, centres: Array, labels: Array) -> Array:
    out = np.empty(len(X))
    kernels().own_squares(X, packed(origin, X.dtype), packed(centres), labels, out, thread_budget())
    return out


def nearest_centres(X: Array, centres: Array) -> Array:
    origin, labels = packed(middle(centres), X.dtype), np.empty(len(X), np.int32)
    if not kernels().nearest_centres(X, origin, packed(centres - origin), labels, thread_budget()):
        raise NotFinite
    return labels


def centre_distances(X: Array, centres: Array) -> Array:
    origin, out = packed(middle(centres)), np.empty((len(X), len(centres)), X.dtype)
    if not kernels().distances(X, packed(centres - origin), origin, out, thread_budget()):
        raise NotFinite
    return out


KERNELS = {
    "lloyd": Kernel(BoundedLloydRun),
    "seed_centres": Kernel(seed_centres),
    "own_squares": Kernel(own_squares),
    "nearest_centres": Kernel(nearest_centres),
    "centre_distances": Kernel(centre_distances),
}

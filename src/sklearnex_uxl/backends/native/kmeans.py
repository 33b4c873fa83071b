"""k-means, exact or screened. Bounds spare a Lloyd step the rows that cannot change cluster."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from sklearnex_uxl.backends.native.library import checking_indices, compressed, kernels, packed, row_weights
from sklearnex_uxl.backends.shifting import middle
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.kmeans import ClusterSums, PlainSteps, Update, score_rounding

_SAMPLED_CENTRES = 16
_MOST_FOR_PLAIN_STEPS = 2**20  # values in a step. Ctrl-C waits for a hundred of them.
# So few rows are measured directly against so many values, which is quicker than preparing those.
_FEW_ROWS, _MANY_VALUES = 4, 10_000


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

    def screen(self, centres: Array) -> Array:
        X, _, origin = self._data
        after, doubtful = np.array(centres, X.dtype, order="C"), np.empty(len(X), np.uint8)
        before, rate = after if self._centres is None else self._centres, score_rounding(X.shape[1], X.dtype)
        state = self.labels, self._margins, doubtful
        if not kernels().screen_step(X, origin, before, after, rate, *state, thread_budget()):
            raise NotFinite
        self._centres = after
        return doubtful.view(bool).nonzero()[0]

    def plain_steps(
        self, summing: Any, before: Array, centres: Array, most: int, least_shift: float
    ) -> PlainSteps:
        X = self._data[0]
        if not isinstance(summing, OrderedSums) or X.size + len(X) * len(centres) > _MOST_FOR_PLAIN_STEPS:
            return PlainSteps(0, 0, before, centres)
        before, centres = before.copy(), centres.copy()
        self._centres = centres.copy() if self._centres is None else self._centres
        (edges, *sums), rate = summing.state, score_rounding(X.shape[1], X.dtype)
        limits, state = (
            (rate, least_shift, min(most, 100)),
            (self._centres, before, centres, self.labels, self._margins),
        )
        steps, moved = kernels().plain_steps(*summing.data, edges, *limits, *state, *sums, thread_budget())
        return PlainSteps(steps, moved, before, centres)


class OrderedSums:
    def __init__(self, X: Array, weights: Array | None, origin: Array, count: int, edges: Array) -> None:
        self.data = X, packed(np.empty(0) if weights is None else weights, X.dtype), packed(origin, X.dtype)
        parts = np.zeros((len(edges) - 1, count, X.shape[1] + 1), X.dtype)
        self.state = packed(edges, np.int64), np.full(len(X), -1, np.int32), parts

    def __call__(self, labels: Array) -> ClusterSums:
        moved = kernels().ordered_sums(*self.data, labels, *self.state, thread_budget())
        sums = np.add.reduce(self.state[-1])
        return ClusterSums(sums[:, :-1].copy(), sums[:, -1].copy(), moved)


def seed_unless_tied(
    X: Array, weights: Array | None, first: int, draws: Array, noise: float, rate: float
) -> Array | None:
    chosen, given = np.full(len(draws) + 1, first, np.int64), (X, row_weights(weights), packed(draws))
    return chosen if kernels().seed_unless_tied(*given, noise, rate, chosen, thread_budget()) else None


def candidate_squares(X: Array, origin: Array, candidates: Array, closest: Array, out: Array) -> None:
    kernels().candidate_squares(X, origin, packed(candidates), closest, out, thread_budget())


def squares_from_products(products: Array, candidate_norms: Array, norms: Array, closest: Array) -> None:
    kernels().squares_from_products(candidate_norms, norms, closest, products, thread_budget())


def screen_centres(X: Array, centres: Array) -> tuple[Array, Array]:
    labels, doubtful = np.empty(len(X), np.int32), np.empty(len(X), np.uint8)
    rate = score_rounding(X.shape[1], X.dtype)
    if not kernels().screen_rows(X, packed(centres, X.dtype), rate, labels, doubtful, thread_budget()):
        raise NotFinite
    return labels, doubtful.view(bool).nonzero()[0]


def seed_centres(X: Array, weights: Array | None, first: int, draws: Array) -> Array:
    chosen = np.full(len(draws) + 1, first, np.int64)
    kernels().seed_centres(X, row_weights(weights), packed(draws), chosen, thread_budget())
    return chosen


def squared_distance_to_centre(X: Array, origin: Array, centres: Array, labels: Array) -> Array:
    out = np.empty(len(X))
    kernels().squared_distance_to_centre(
        X, packed(origin, X.dtype), packed(centres), labels, out, thread_budget()
    )
    return out


def _among(centres: Array) -> Array:
    return middle(centres[:: 1 + len(centres) // _SAMPLED_CENTRES])


def _direct_squares(X: Array, centres: Array) -> Array | None:
    if len(X) > _FEW_ROWS or centres.size < _MANY_VALUES:
        return None
    squares = cdist(X, centres, "sqeuclidean")
    return squares if squares.max(initial=0) < np.finfo(X.dtype).max / 64 else None


def nearest_centres(X: Array, centres: Array) -> Array:
    if (squares := _direct_squares(X, centres)) is not None:
        reach = squares.min(axis=1, keepdims=True) * (1 + 8 * score_rounding(X.shape[1], np.float64))
        if np.count_nonzero(squares <= reach) == len(X):
            return squares.argmin(axis=1).astype(np.int32)
    origin, labels = packed(_among(centres), X.dtype), np.empty(len(X), np.int32)
    if not kernels().nearest_centres(X, origin, packed(centres - origin), labels, thread_budget()):
        raise NotFinite
    return labels


def centre_distances(X: Array, centres: Array) -> Array:
    if (squares := _direct_squares(X, centres)) is not None:
        return np.sqrt(squares).astype(X.dtype, copy=False)
    origin, out = packed(_among(centres)), np.empty((len(X), len(centres)), X.dtype)
    if not kernels().distances(X, packed(centres - origin), origin, out, thread_budget()):
        raise NotFinite
    return out


class _SparseLloyd:
    def __init__(self, X: Array, count: int, edges: Array) -> None:
        self._arrays, self._edges, columns = compressed(X, X.dtype), packed(edges, np.int64), X.shape[1]
        lanes = kernels().vector_bytes // X.dtype.itemsize
        pitch = 1 << (count - 1).bit_length() if count < lanes else -(-2 * count // lanes) * lanes // 2
        self._table = np.zeros((columns + lanes, pitch), X.dtype)
        self._parts = np.zeros((len(edges) - 2, count, columns), X.dtype)
        self._no_update = Update(np.empty((0, 0), X.dtype), np.empty(0, X.dtype), np.empty(0, X.dtype))

    def step(
        self, weights: Array, centres: Array, norms: Array, labels: Array, update: Update | None
    ) -> bool:
        given, room = (*self._arrays, weights, centres, norms, self._edges), (self._table, self._parts)
        with checking_indices():
            return kernels().sparse_lloyd_step(
                *given, *room, labels, *(update or self._no_update), thread_budget()
            )


def batch_inertia(X: Array, weights: Array, centres: Array, labels: Array, parts: int) -> float:
    return kernels().batch_inertia(X, weights, centres, labels, parts, thread_budget())


def minibatch_update(
    X: Array, weights: Array, centres: Array, labels: Array, updated: Array, counts: Array
) -> None:
    kernels().minibatch_update(X, weights, centres, labels, updated, counts, thread_budget())


KERNELS = {
    "batch_inertia": Kernel(batch_inertia),
    "minibatch_update": Kernel(minibatch_update),
    "sparse_lloyd": Kernel(_SparseLloyd),
    "lloyd": Kernel(BoundedLloydRun),
    "seed_centres": Kernel(seed_centres),
    "seed_unless_tied": Kernel(seed_unless_tied),
    "candidate_squares": Kernel(candidate_squares),
    "squares_from_products": Kernel(squares_from_products),
    "ordered_sums": Kernel(OrderedSums),
    "screen_centres": Kernel(screen_centres),
    "squared_distance_to_centre": Kernel(squared_distance_to_centre),
    "nearest_centres": Kernel(nearest_centres),
    "centre_distances": Kernel(centre_distances),
}

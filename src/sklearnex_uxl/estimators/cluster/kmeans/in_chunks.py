"""A run at a pass for each step. Workers keep nothing between steps, so any of them may be lost."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.estimators.cluster.kmeans import exact, seeding_in_chunks
from sklearnex_uxl.estimators.cluster.kmeans.conditioning import noise_in_fit
from sklearnex_uxl.estimators.cluster.kmeans.exact import Clustering, Rows
from sklearnex_uxl.estimators.cluster.kmeans.seeding import given_centres
from sklearnex_uxl.estimators.cluster.kmeans.seeding_in_chunks import Leaders, nearest, weights_of
from sklearnex_uxl.estimators.cluster.kmeans.ties import ElkanTies, Part, settle_by_products
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import ClusterSums, lloyd, ordered_sums
from sklearnex_uxl.operations.moments import ColumnMoments


def origin_of(columns: ColumnMoments, X: Array) -> Array:
    """The mean. Sums of whole numbers are exact in any order, and then it has the bits of stock's."""
    sums, spans = columns.mean * len(X), columns.highest - columns.lowest
    is_whole = np.abs(sums - sums.round()) <= 2**-46 * len(X) * (spans + np.abs(columns.mean))
    return np.where(is_whole & (spans >= 1), sums.round() / len(X), columns.mean).astype(X.dtype)


def _step(X: Array, weights: Array | None, origin: Array, centres: Array) -> ClusterSums:
    return lloyd(X, weights, origin).step(centres)


def _first_step(
    X: Array, weights: Array | None, origin: Array, centres: Array, by_elkan: bool, part: Part
) -> ClusterSums:
    """Centres that are rows tie for many others, which go where stock would send them."""
    X, centres = np.ascontiguousarray(X), np.ascontiguousarray(centres)
    run: Any = lloyd(X, weights, origin)
    if not hasattr(run, "screen"):
        return run.step(centres)
    doubtful = run.screen(centres)
    if by_elkan:
        ElkanTies(X, origin).settle(centres, doubtful, run.labels)
    else:
        settle_by_products(X, origin, centres, doubtful, run.labels, part)
    return ordered_sums(X, weights, origin, len(centres), np.array([0, len(X)]))(run.labels)


def _sums(data: Rows, centres: Array, model: Any, is_first: bool) -> ClusterSums:
    """Stock's later centres, and in float32 its first, hang on sums that only one thread could repeat."""
    X, *rest = data
    if not is_first or X.dtype != np.float64 or noise_in_fit(centres) > 1:
        return X.reduce(_step, *rest, centres)
    parts = {index: (Part(start, len(X)),) for index, start in X.starts().items()}
    return X.reduce(_first_step, *rest, centres, model.algorithm == "elkan" and len(centres) > 1, each=parts)


def _furthest(X: Array, weights: Array | None, origin: Array, centres: Array, count: int) -> Leaders:
    labels, squares = nearest(X, origin, centres)
    return Leaders.of(count, squares, X, labels, weights_of(X, weights))


def _labelled(X: Array, weights: Array | None, origin: Array, centres: Array) -> tuple[Array, float]:
    labels, squares = nearest(X, origin, centres)
    return labels, float((squares * weights_of(X, weights)).sum())


def descend(data: Rows, centres: Array, model: Any, tolerance: float) -> tuple[Array, int]:
    """The last centres, and the steps. When no row moves, no centre does either."""
    for steps in range(1, model.max_iter + 1):
        sums = _sums(data, centres, model, steps == 1)
        if empty := int(np.count_nonzero(sums.weights == 0)):
            far = data.X.reduce(_furthest, *data[1:], centres, empty)
            exact.refill(Rows(far.rows, far.weights, data.origin), centres, far.labels, sums)
        before, centres = centres, exact.means_of(sums)
        shift = np.square(centres - before).sum()
        if model.verbose:
            print(f"Iteration {steps - 1}, center shift {shift}, tolerance {tolerance}.")
        if shift <= tolerance:
            break
    return centres, steps


def run(model: Any, data: Rows, random: np.random.RandomState, tolerance: float) -> Clustering:
    if isinstance(model.init, str):
        choose = seeding_in_chunks.random_rows if model.init == "random" else seeding_in_chunks.spread_centres
        start = choose(data, model.n_clusters, random)
    else:
        start = given_centres(model, data.X).astype(np.float64)
    centres, steps = descend(data, start - data.origin, model, tolerance)
    labels, inertias = zip(*data.X.collect(_labelled, *data[1:], centres).values(), strict=True)
    return Clustering(centres, np.concatenate(labels), sum(inertias), steps)

"""A run with exact labels and float64 centres: for devices, and where stock's rounding spoils its own."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sklearnex_uxl.estimators.cluster.kmeans.step_log import announce_end, announce_step
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import ClusterSums, LloydRun, squared_distance_to_centre


class Rows(NamedTuple):
    X: Array
    weights: Array | None
    origin: Array  # centres are kept relative to it


class Clustering(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    steps: int


def every_weight(data: Rows) -> Array:
    return np.ones(len(data.X), data.X.dtype) if data.weights is None else data.weights


def refill(data: Rows, centres: Array, labels: Array, sums: ClusterSums) -> None:
    """As in stock, each empty cluster in `sums` takes a row that is far from its centre."""
    offsets, weights = sums.offsets, sums.weights
    empty, squares = (
        np.flatnonzero(weights == 0),
        squared_distance_to_centre(data.X, data.origin, centres, labels),
    )
    furthest = np.argpartition(squares, -len(empty))[::-1] if squares.any() else ()
    for cluster, row in zip(empty, furthest, strict=False):
        weight = 1.0 if data.weights is None else float(data.weights[row])
        offset = weight * (data.X[row].astype(np.float64) - data.origin)
        offsets[labels[row]] -= offset
        offsets[cluster], weights[cluster] = offset, weight
        weights[labels[row]] -= weight


def means_of(sums: ClusterSums) -> Array:
    offsets, weights = sums.offsets, sums.weights
    if weights.min() > 0:
        return offsets * (1 / weights)[:, None]  # which rounds as stock does
    means, heaviest = offsets * (1 / np.where(weights > 0, weights, 1))[:, None], weights.argmax()
    # One that stays empty copies the heaviest, which stock has averaged by then only if it comes earlier.
    for cluster in np.flatnonzero(weights <= 0):
        means[cluster] = (means if heaviest < cluster else offsets)[heaviest]
    return means


def inertia(data: Rows, centres: Array, labels: Array) -> float:
    squares = squared_distance_to_centre(data.X, data.origin, centres, labels)
    return float((squares if data.weights is None else squares * data.weights).sum())


def descend(run: LloydRun, data: Rows, centres: Array, max_steps: int, tolerance: float) -> Clustering:
    steps, settled = 0, False
    while steps < max_steps and not settled:
        sums = run.step(centres)
        if not sums.weights.all():
            refill(data, centres, run.labels, sums)
        before, centres = centres, means_of(sums)
        settled = not sums.moved or np.square(centres - before).sum() <= tolerance
        steps += 1
        announce_step(steps, lambda old=before: inertia(data, old, run.labels))  # type: ignore[misc]
    announce_end(steps, sums.moved, before, centres, lambda: tolerance)
    if sums.moved:
        run.step(centres)
    labels = run.labels
    return Clustering(centres, labels, inertia(data, centres, labels), steps)

"""KMeans, at a pass for each step. Workers keep nothing between steps, so any of them may be lost."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from sklearnex_uxl._estimators import inputs, kmeans
from sklearnex_uxl._estimators.chunked import seeding
from sklearnex_uxl._estimators.chunked.data import Chunk, Data
from sklearnex_uxl._estimators.chunked.queries import lazily
from sklearnex_uxl._estimators.chunked.seeding import Leaders, nearest, weights_of
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, NotFinite
from sklearnex_uxl._operations.kmeans import ClusterSums, lloyd
from sklearnex_uxl._operations.moments import ColumnMoments, column_moments
from sklearnex_uxl._stock import kmeans as stock


def survey(chunk: Chunk) -> ColumnMoments:
    """The first pass, which also finds NaN."""
    if (found := column_moments(chunk.X, None)).missing.any():
        raise NotFinite
    return found


def _step(origin: Array, centres: Array, chunk: Chunk) -> ClusterSums:
    return lloyd(chunk.X, chunk.weights, origin).step(centres)


def _furthest(origin: Array, centres: Array, count: int, chunk: Chunk) -> Leaders:
    labels, squares = nearest(chunk.X, origin, centres)
    return Leaders.of(count, squares, chunk.X, labels, weights_of(chunk))


def _labelled(origin: Array, centres: Array, chunk: Chunk) -> tuple[Array, float]:
    labels, squares = nearest(chunk.X, origin, centres)
    return labels, float((squares * weights_of(chunk)).sum())


def descend(data: Data, origin: Array, centres: Array, model: Any, tolerance: float) -> tuple[Array, int]:
    """The last centres, relative to `origin`, and the steps. When no row moves, no centre does either."""
    for steps in range(1, model.max_iter + 1):
        sums = data.reduce(functools.partial(_step, origin, centres))
        if empty := int(np.count_nonzero(sums.weights == 0)):
            far = data.reduce(functools.partial(_furthest, origin, centres, empty))
            kmeans.refill(kmeans.Rows(far.rows, far.weights, origin), centres, far.labels, sums)
        before, centres = centres, kmeans.means_of(sums)
        shift = np.square(centres - before).sum()
        if model.verbose:
            print(f"Iteration {steps - 1}, center shift {shift}, tolerance {tolerance}.")
        if shift <= tolerance:
            break
    return centres, steps


def _start(model: Any, data: Data, random: np.random.RandomState) -> Array:
    if not isinstance(model.init, str):
        return kmeans.given_centres(model, data.outline()).astype(np.float64)
    choose = seeding.random_rows if model.init == "random" else seeding.spread_centres
    return choose(data, model.n_clusters, random)


def _fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    data = Data.for_fit(model, X, sample_weight=sample_weight)
    columns = data.reduce(survey)
    if len(data) < model.n_clusters:
        raise BadInput("there are more clusters than rows")
    variance, origin = kmeans.mean_variance(columns, data.outline()), columns.mean.astype(data.dtype)
    runs, tolerance = stock.settle_parameters(model, data.outline(), variance)
    random = inputs.random_source(model.random_state)

    def attempt() -> kmeans.Clustering:
        centres, steps = descend(data, origin, _start(model, data, random) - origin, model, tolerance)
        labels, inertias = zip(
            *data.collect(functools.partial(_labelled, origin, centres)).values(), strict=True
        )
        return kmeans.Clustering(centres, np.concatenate(labels), sum(inertias), steps)

    return kmeans.keep_best(model, origin, runs, attempt)


def _fit_then(method: str, model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    return lazily(KMeans, method, model.fit(X, sample_weight=sample_weight), X)


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    if callable(model.init):
        raise Declined("a callable init is given the whole data")
    return _fit if method == "fit" else functools.partial(_fit_then, method.removeprefix("fit_"))

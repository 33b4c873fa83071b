"""KMeans. Both of stock's algorithms take Lloyd's steps, and so does this, from the same start."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from sklearnex_uxl._dispatch.call import CALLER_LEVEL
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, Seam, declining, declining_below
from sklearnex_uxl._estimators import inputs, queries
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl._operations.kmeans import (
    ClusterSums,
    centre_distances,
    lloyd,
    nearest_centres,
    own_squares,
    seed_centres,
)
from sklearnex_uxl._operations.moments import ColumnMoments, column_moments
from sklearnex_uxl._stock import kmeans as stock

# Set by `python -m benchmarks.sweep -k KMeans`.
WIDE = 1_024  # columns
SMALLEST_FIT = 1_000  # values of X
WIDE = 200  # columns, above which a fit needs FEWEST_WIDE_ROWS
FEWEST_WIDE_ROWS = 500


class Rows(NamedTuple):
    X: Array
    weights: Array | None
    origin: Array  # centres are kept relative to it


class Clustering(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    steps: int


@declining_below(values=SMALLEST_FIT)
def _check_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    rows, columns = shape_of(X)
    worth(rows * columns >= SMALLEST_FIT and (columns <= WIDE or rows >= FEWEST_WIDE_ROWS))
    if model.verbose:
        raise Declined("verbose prints the inertia of every step")
    if rows < model.n_clusters:
        raise BadInput("there are more clusters than rows")
    return task("lloyd", X)


def _every_weight(data: Rows) -> Array:
    return np.ones(len(data.X), data.X.dtype) if data.weights is None else data.weights


def given_centres(model: Any, X: Array) -> Array:
    centres = check_array(model.init, dtype=X.dtype)
    stock.check_centre_shape(model, X, centres)
    return centres


def greedy_rows(data: Rows, count: int, random: np.random.RandomState) -> Array:
    """The rows that k-means++ picks."""
    weights = _every_weight(data)
    first = random.choice(len(data.X), p=weights / weights.sum())
    draws = random.uniform(size=(count - 1, 2 + int(np.log(count))))
    return data.X[seed_centres(data.X, data.weights, int(first), draws)]


def _start(model: Any, data: Rows, random: np.random.RandomState) -> Array:
    X, _, origin = data
    if callable(model.init):
        return stock.stock_start(model, X - origin, random, _every_weight(data)).astype(np.float64)
    with inputs.validating():
        if not isinstance(model.init, str):
            centres = given_centres(model, X)
        elif model.init == "random":
            centres = stock.stock_start(model, X, random, _every_weight(data))
        else:
            centres = greedy_rows(data, model.n_clusters, random)
    return centres.astype(np.float64) - origin


def refill(data: Rows, centres: Array, labels: Array, sums: ClusterSums) -> None:
    """As in stock, each empty cluster in `sums` takes a row that is far from its centre."""
    offsets, weights = sums.offsets, sums.weights
    empty, squares = np.flatnonzero(weights == 0), own_squares(data.X, data.origin, centres, labels)
    furthest = np.argpartition(squares, -len(empty))[::-1] if squares.any() else ()
    for cluster, row in zip(empty, furthest, strict=False):
        weight = 1.0 if data.weights is None else float(data.weights[row])
        offset = weight * (data.X[row].astype(np.float64) - data.origin)
        offsets[labels[row]] -= offset
        offsets[cluster], weights[cluster] = offset, weight
        weights[labels[row]] -= weight


def means_of(sums: ClusterSums) -> Array:
    offsets, weights = sums.offsets, sums.weights
    means, heaviest = offsets / np.where(weights > 0, weights, 1)[:, None], weights.argmax()
    # One that stays empty copies the heaviest, which stock has averaged by then only if it comes earlier.
    for cluster in np.flatnonzero(weights <= 0):
        means[cluster] = (means if heaviest < cluster else offsets)[heaviest]
    return means


def _inertia(data: Rows, centres: Array, labels: Array) -> float:
    squares = own_squares(data.X, data.origin, centres, labels)
    return float((squares if data.weights is None else squares * data.weights).sum())


def descend(data: Rows, centres: Array, max_steps: int, tolerance: float) -> Clustering:
    run, steps, settled = lloyd(*data), 0, False
    while steps < max_steps and not settled:
        sums = run.step(centres)
        if not sums.weights.all():
            refill(data, centres, run.labels, sums)
        before, centres = centres, means_of(sums)
        settled = not sums.moved or np.square(centres - before).sum() <= tolerance
        steps += 1
    if sums.moved:
        run.step(centres)
    labels = run.labels
    return Clustering(centres, labels, _inertia(data, centres, labels), steps)


def mean_variance(columns: ColumnMoments, X: Array) -> Any:
    """In the dtype of X, whose values it does not read. Declines those that distances cannot be taken of."""
    variance, limits = columns.scatter.mean() / len(X), np.finfo(X.dtype)
    if columns.missing.any() or not columns.scatter.sum() < limits.max / 16:
        raise NotFinite
    if variance < limits.tiny / limits.eps and (columns.lowest < columns.highest).any():
        raise Declined("the values are too close together to square their differences")
    return X.dtype.type(variance)


def _fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    X = inputs.training_matrix(model, X, order="C")
    columns = column_moments(X, None)
    variance = mean_variance(columns, X)
    data = Rows(X, inputs.row_weights(sample_weight, X), columns.mean.astype(X.dtype))
    runs, tolerance = stock.settle_parameters(model, inputs.outline(X), variance)
    random = inputs.random_source(model.random_state)
    return keep_best(
        model,
        data.origin,
        runs,
        lambda: descend(data, _start(model, data, random), model.max_iter, tolerance),
    )


def keep_best(model: Any, origin: Array, runs: int, attempt: Callable[[], Clustering]) -> Any:
    """Set the attributes from the best of some attempts. `origin` has the dtype of X."""
    best = attempt()
    for _ in range(runs - 1):
        found = attempt()
        if found.inertia < best.inertia and not stock.is_same_clustering(
            found.labels, best.labels, model.n_clusters
        ):
            best = found

    blocks = row_blocks(len(best.labels), 1)
    sizes = sum(np.bincount(best.labels[rows], minlength=model.n_clusters) for rows in blocks)
    if (distinct := int(np.count_nonzero(sizes))) < model.n_clusters:
        message = stock.too_few_clusters(distinct, model.n_clusters)
        warnings.warn(message, ConvergenceWarning, stacklevel=CALLER_LEVEL + 1)
    model.cluster_centers_ = (best.centres + origin).astype(origin.dtype)
    stock.set_output_width(model, len(best.centres))
    model.labels_, model.inertia_, model.n_iter_ = best.labels, best.inertia, best.steps
    return model


def _check_query(model: Any, X: Any, operation: str) -> Task:
    rows, columns = queries.shape_worth_a_query(X)
    queries.worth_preparing(rows, inputs.fitted_array(model, "cluster_centers_", None, columns).size)
    worth(rows >= columns or columns <= WIDE, "with so few rows, preparing the model is most of the work")
    return task(operation, X)


def _query(model: Any, X: Any) -> tuple[Array, Array]:
    centres = model.cluster_centers_
    if not np.isfinite(centres).all():
        raise NotFinite
    return inputs.query_matrix(X, centres.shape[1]), centres.astype(np.float64)


def _labelled(model: Any, X: Any) -> tuple[Array, Array, Array]:
    X, centres = _query(model, X)
    if X.dtype != model.cluster_centers_.dtype:
        raise BadInput("X and the centres differ in dtype")
    if not model.cluster_centers_.flags.c_contiguous:
        raise BadInput("the centres are not row-major")
    return X, centres, nearest_centres(X, centres)


@declining(queries.is_small_or_sparse)
def _check_predict(model: Any, X: Any) -> Task:
    return _check_query(model, X, "nearest_centres")


def _predict(model: Any, X: Any) -> Array:
    labels = _labelled(model, X)[2]
    inputs.check_columns(model, X)
    return labels


@declining(queries.is_small_or_sparse)
def _check_score(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    return _check_predict(model, X)


def _score(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
    matrix, centres, labels = _labelled(model, X)
    data = Rows(matrix, inputs.row_weights(sample_weight, matrix), np.zeros(matrix.shape[1], matrix.dtype))
    inputs.check_columns(model, X)
    return -_inertia(data, centres, labels)


@declining(queries.is_small_or_sparse)
def _check_transform(model: Any, X: Any) -> Task:
    return _check_query(model, X, "centre_distances")


def _distances(model: Any, X: Any) -> Array:
    matrix, centres = _query(model, X)
    return centre_distances(
        matrix.astype(np.result_type(matrix, model.cluster_centers_), copy=False), centres
    )


def _transform(model: Any, X: Any) -> Array:
    distances = _distances(model, X)
    inputs.check_columns(model, X)
    return distances


# Stock's `fit_transform` calls `fit`, and then this step.
_DISTANCES = (Seam(stock.DISTANCES, _distances),)

OVERRIDES = (
    Override(KMeans, "fit", _check_fit, _fit, skips=stock.FIT_SKIPS, serves=("fit_predict",)),
    Override(KMeans, "fit_transform", _check_fit, seams=_DISTANCES),
    Override(KMeans, "predict", _check_predict, _predict, skips=stock.PREDICT_SKIPS),
    Override(KMeans, "score", _check_score, _score, skips=stock.PREDICT_SKIPS),
    Override(KMeans, "transform", _check_transform, _transform, skips=stock.TRANSFORM_SKIPS),
)

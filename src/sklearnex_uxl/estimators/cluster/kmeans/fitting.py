"""KMeans. Both of stock's algorithms take Lloyd's steps, and so does this, from the same start."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from sklearnex_uxl.data.chunks import is_chunked
from sklearnex_uxl.data.spec import MATRICES, shape_of, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.cluster.kmeans import (
    conditioning,
    exact,
    in_chunks,
    predictions,
    seeding,
    sparse,
)
from sklearnex_uxl.estimators.cluster.kmeans.conditioning import spoils_distances, spoils_labels
from sklearnex_uxl.estimators.cluster.kmeans.exact import Clustering, Rows
from sklearnex_uxl.estimators.cluster.kmeans.like_stock import StockFit
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task, current_router
from sklearnex_uxl.operations.kmeans import lloyd
from sklearnex_uxl.operations.moments import ColumnMoments, column_moments
from sklearnex_uxl.stock import kmeans as stock
from sklearnex_uxl.stock.frames import warn

# Random rows crowd where the data is dense, so such a start overstates the noise of a fit by up to this.
_CROWDING = 16


def _check_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    if callable(model.init):
        inputs.require_whole(X, "a callable init is given the whole data")
    if shape_of(X)[0] < model.n_clusters:
        raise BadInput("there are more clusters than rows")
    if issparse(X):
        if model.algorithm != "lloyd":
            raise Declined("Elkan's algorithm is not supported on sparse input")
        return sparse.step_task(X, int(model.n_clusters))
    return task("lloyd", X, clusters=int(model.n_clusters))


def _mean_variance(columns: ColumnMoments, X: Array) -> Any:
    """In the dtype of X, whose values it does not read. Declines those that distances cannot be taken of."""
    variance, limits = columns.scatter.mean() / len(X), np.finfo(X.dtype)
    if columns.missing.any() or not columns.scatter.sum() < limits.max / 16:
        raise NotFinite
    if variance < limits.tiny / limits.eps and (columns.lowest < columns.highest).any():
        raise Declined("the values are too close together to square their differences")
    return X.dtype.type(variance)


def _exact_run(model: Any, data: Rows, start: Array, tolerance: float) -> Clustering:
    return exact.descend(lloyd(*data), data, start, model.max_iter, tolerance)


def _host_run(fit: StockFit, random: np.random.RandomState, tolerance: float) -> Clustering:
    """Stock's own run, unless its rounding would spoil it."""
    model, data = fit.model, fit.data
    if seeding.is_greedy(model):
        start, draws = seeding.stocks_greedy_centres(fit, random)
    else:
        start, draws = seeding.start(model, data, random), None
    rounded = start.astype(data.X.dtype, order="C")
    noise = conditioning.noise_in_fit(rounded)
    if fit.can_count() and noise <= (_CROWDING if draws is None else 1):
        run: Any = lloyd(*data)
        if hasattr(run, "screen") and (found := fit.descend(run, rounded, noise > 1)) is not None:
            return found
    return _exact_run(model, data, start if draws is None else seeding.greedy_centres(data, draws), tolerance)


def _fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    if issparse(X):
        return current_call().as_stock()
    X = inputs.training_matrix(model, X, order="C")
    weights, columns = inputs.row_weights(sample_weight, X), column_moments(X, None)
    runs, tolerance = stock.settle_parameters(model, X, _mean_variance(columns, X))
    random = inputs.random_source(model.random_state)
    if is_chunked(X):
        data = Rows(X, weights, in_chunks.origin_of(columns, X))
        return _keep_best(model, data.origin, runs, lambda: in_chunks.run(model, data, random, tolerance))
    if isinstance(X, np.ndarray) and current_router().device == "cpu":
        fit = StockFit(model, X, weights, columns)
        return _keep_best(
            model, fit.data.origin, runs, lambda: _host_run(fit, random, tolerance), fit.is_lower
        )
    data = Rows(X, weights, columns.mean.astype(X.dtype))
    return _keep_best(
        model,
        data.origin,
        runs,
        lambda: _exact_run(model, data, seeding.start(model, data, random), tolerance),
    )


def _keep_best(
    model: Any,
    origin: Array,
    runs: int,
    attempt: Callable[[], Clustering],
    is_lower: Callable[[Clustering, Clustering], bool] = lambda found, best: found.inertia < best.inertia,
) -> Any:
    """Set the attributes from the best of some attempts. `origin` has the dtype of X."""
    best = attempt()
    for _ in range(runs - 1):
        found = attempt()
        if not stock.is_same_clustering(found.labels, best.labels, model.n_clusters) and is_lower(
            found, best
        ):
            best = found

    blocks = row_blocks(len(best.labels), 1)
    sizes = sum(np.bincount(best.labels[rows], minlength=model.n_clusters) for rows in blocks)
    if (distinct := int(np.count_nonzero(sizes))) < model.n_clusters:
        message = stock.too_few_clusters(distinct, model.n_clusters)
        warn(message, ConvergenceWarning, stacklevel=2)
    model.cluster_centers_ = (best.centres + origin).astype(origin.dtype)
    stock.set_output_width(model, len(best.centres))
    model.labels_, model.inertia_, model.n_iter_ = best.labels, best.inertia, best.steps
    return model


# Stock's `fit_transform` calls `fit`, and then this step.
_DISTANCES = (Seam(stock.DISTANCES, predictions.distances_of_fit, wraps=True),)

_fitting = functools.partial(Override, KMeans, check=_check_fit, accepts=MATRICES, run_in_chunks=_fit)
_labelling = functools.partial(
    Override, KMeans, seams=(sparse.STEP,), accepts=MATRICES, required=spoils_labels
)

OVERRIDES = (
    _fitting("fit", run=_fit, seams=(sparse.STEP, sparse.SEEDING), entry_methods=("fit_predict",)),
    _fitting("fit_transform", seams=_DISTANCES),
    _labelling("predict", predictions.check_predict, predictions.predict),
    _labelling("score", predictions.check_score, predictions.score),
    Override(
        KMeans, "transform", predictions.check_transform, predictions.transform, required=spoils_distances
    ),
)

"""MiniBatchKMeans. Stock's methods run, with our labels, sums and draws, equal to the last bit."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import MiniBatchKMeans

from sklearnex_uxl.data.spec import MATRICES, shape_of, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.cluster.kmeans import predictions, seeding, sparse
from sklearnex_uxl.estimators.cluster.kmeans.conditioning import spoils_distances, spoils_labels
from sklearnex_uxl.estimators.cluster.kmeans.exact import Rows
from sklearnex_uxl.estimators.cluster.kmeans.ties import settle_by_products
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.kmeans import batch_inertia, minibatch_update, screen_centres
from sklearnex_uxl.stock import kmeans as stock


class _Draws(np.random.RandomState):
    """Draws what `source` would, but adds up the rows' shares once, and not for each batch."""

    def __init__(self, source: np.random.RandomState) -> None:
        super().__init__(source._bit_generator)
        self._shares: Array = None
        self._running: Array = None

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        if p is not None and p is self._shares:
            return self._places(self.random_sample(size))
        drawn = super().choice(a, size, replace, p)
        if p is not None and replace and size is not None:
            self._shares, self._running = p, np.cumsum(p, dtype=np.float64)
            self._running /= self._running[-1]
        return drawn

    def _places(self, uniforms: Array) -> Array:
        """With equal shares, a draw all but gives its place."""
        running, places = self._running, (uniforms * len(self._running)).astype(np.intp)
        missed = np.flatnonzero((running[places] <= uniforms) | (running[places - 1] > uniforms))
        places[missed] = running.searchsorted(uniforms[missed], side="right")
        return places


def _check(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    if callable(model.init):
        raise Declined("a callable init is not supported")
    if issparse(X):
        return sparse.step_task(X, int(model.n_clusters))
    return task("minibatch_update", X, clusters=int(model.n_clusters))


def _require_plain(X: Array, *others: Array) -> None:
    if not all(type(each) is np.ndarray and each.flags.carray and each.dtype == X.dtype for each in others):
        raise BadInput("the centres or the weights do not match X")


def _labels_and_inertia(
    step: Callable[..., Any], X: Any, weights: Array, centres: Array, n_threads: int, return_inertia: bool
) -> Any:
    if issparse(X) or not return_inertia:  # the second is the call that settles ties
        return step(X, weights, centres, n_threads=n_threads, return_inertia=return_inertia)
    _require_plain(X, centres)
    if centres.shape[1:] != X.shape[1:] or not len(centres):
        raise BadInput("the centres do not match X")
    labels, doubtful = screen_centres(X := inputs.as_floats(X), centres)
    if len(doubtful):
        settle_by_products(X, None, centres, doubtful, labels)
    return labels, batch_inertia(X, np.require(weights, X.dtype, ("C", "A")), centres, labels, n_threads)


def _update(
    X: Array, weights: Array, centres: Array, updated: Array, counts: Array, labels: Array, n_threads: int
) -> None:
    _require_plain(X, centres, updated, counts)
    if counts.shape != centres.shape[:1] or updated.shape != centres.shape:
        raise BadInput("the counts do not match the centres")
    progress.advance("batches")
    minibatch_update(
        inputs.as_floats(X), np.require(weights, X.dtype, ("C", "A")), centres, labels, updated, counts
    )


def _seed(
    step: Callable[..., Any], X: Any, count: int, norms: Array, weights: Array, random: Any, **rest: Any
) -> Any:
    if not issparse(X):
        data, state = (
            Rows(X := inputs.as_floats(X), weights, np.zeros(X.shape[1], X.dtype)),
            random.get_state(legacy=False),
        )
        with np.errstate(all="ignore"):
            total = float(weights @ norms)
        draws = seeding.draw(data, count, random)
        rows = (
            seeding.stocks_rows(data, draws, total, lambda: X) if total < np.finfo(X.dtype).max / 16 else None
        )
        if rows is not None:
            return X[rows], np.asarray(rows)
        random.set_state(state)
    return step(X, count, norms, weights, random, **rest)


def _sparse_step(step: Callable[..., None], X: Any, *rest: Any, **named: Any) -> None:
    """A batch does not repay preparing the centres."""
    is_whole = X.shape[0] == shape_of(current_call().args[1])[0]
    sparse.STEP.replacement(step, X, *rest, **named) if is_whole else step(X, *rest, **named)


def _fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    given = model.random_state
    model.random_state = _Draws(inputs.random_source(given))
    try:
        return current_call().as_stock()
    finally:
        model.random_state = given


_SEAMS = (
    Seam(stock.LABELS_AND_INERTIA, _labels_and_inertia, wraps=True),
    Seam(stock.MINIBATCH_UPDATE, _update),
    Seam(stock.SEEDING, _seed, wraps=True),
    Seam(stock.SPARSE_STEP, _sparse_step, wraps=True),
    sparse.SEEDING,
)
_override = functools.partial(Override, MiniBatchKMeans, accepts=MATRICES)
_labelling = functools.partial(_override, seams=(sparse.STEP,), required=spoils_labels)

OVERRIDES = (
    _override("fit", _check, _fit, _SEAMS, entry_methods=("fit_predict", "fit_transform")),
    Override(MiniBatchKMeans, "partial_fit", _check, seams=_SEAMS),
    _labelling("predict", predictions.check_predict, predictions.predict),
    _labelling("score", predictions.check_score, predictions.score),
    Override(
        MiniBatchKMeans,
        "transform",
        predictions.check_transform,
        predictions.transform,
        required=spoils_distances,
    ),
)

"""KMeans's private steps and attributes."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import _k_means_common, _k_means_elkan, _kmeans
from sklearn.cluster._k_means_common import _is_same_clustering as is_same_clustering
from sklearn.metrics.pairwise import _euclidean_distances
from sklearn.utils.extmath import row_norms

from sklearnex_uxl import system
from sklearnex_uxl.stock.threads import thread_limit
from sklearnex_uxl.stock.version import RELEASE

__all__ = ["is_same_clustering"]

DISTANCES = "sklearn.cluster._kmeans:KMeans._transform"
SPARSE_STEP = "sklearn.cluster._kmeans:lloyd_iter_chunked_sparse"
SEEDING = "sklearn.cluster._kmeans:_kmeans_plusplus"
LABELS_AND_INERTIA = "sklearn.cluster._kmeans:_labels_inertia"
MINIBATCH_UPDATE = "sklearn.cluster._kmeans:_minibatch_update_dense"
STEP_OUTPUTS = "centers_new", "weight_in_clusters", "labels", "center_shift", "n_threads"
SEEDING_DISTANCES = "sklearn.metrics.pairwise:_euclidean_distances"

CHUNK_ROWS: int = _k_means_common.CHUNK_SIZE
# Whether k-means++ takes its distances in float64 and its sums with NumPy. Since 1.10 it is compiled.
SEEDS_WITH_NUMPY = RELEASE < (1, 10)

# Two threads that lowered BLAS's limit in turn could each put back the other's.
_blas_limit_lock = threading.Lock()


def _unlock_in_child() -> None:
    global _blas_limit_lock
    _blas_limit_lock = threading.Lock()


system.register_at_fork(after_in_child=_unlock_in_child)


def settle_parameters(model: Any, X: Any, mean_variance: Any) -> tuple[int, float]:
    """Let stock check the parameters and warn. Returns the number of runs, and the tolerance."""
    own, model.tol = model.tol, 0  # with which it reads only the shape of X
    try:
        model._check_params_vs_input(X)
    finally:
        model.tol = own
    model._tol = mean_variance * model.tol if model.tol or RELEASE >= (1, 10) else 0
    model._n_threads = thread_limit()
    return model._n_init, model._tol


def check_centre_shape(model: Any, X: Any, centres: Any) -> None:
    model._validate_center_shape(X, centres)


def stock_start(model: Any, X: Any, random_state: Any, weights: Any) -> Any:
    """The starting centres for a random or callable `init`."""
    return model._init_centroids(
        X, x_squared_norms=None, init=model.init, random_state=random_state, sample_weight=weights
    )


def greedy_start(model: Any, centred: Any, random_state: Any, weights: Any) -> Any:
    norms = row_norms(centred, squared=True)
    return model._init_centroids(
        centred, x_squared_norms=norms, init="k-means++", random_state=random_state, sample_weight=weights
    )


def running_sum_dtype(dtype: Any) -> Any:
    """That of the running sum by which k-means++ draws its candidates."""
    return np.float64 if RELEASE < (1, 8) else dtype


def threads_and_tolerance(model: Any) -> tuple[int, float]:
    """As `settle_parameters` left them."""
    return model._n_threads, float(model._tol)


def uses_elkan(model: Any) -> bool:
    return model._algorithm == "elkan"


def tolerance(X: Any, centred: Callable[[], Any], tol: float) -> Any:
    """With stock's rounding. Since 1.10 the variance comes from the centred rows' norms."""
    if RELEASE < (1, 10):
        return _kmeans._tolerance(X, tol)
    return tol * row_norms(centred(), squared=True).mean() / X.shape[1]


def thread_ranges(rows: int, threads: int) -> Any:
    """The edges of the rows that each thread adds up. OpenMP gives the first threads the spare chunks."""
    chunks = -(-rows // CHUNK_ROWS)
    threads = min(threads, chunks)
    each, spare = divmod(chunks, threads)
    return np.array([min(rows, (at * each + min(at, spare)) * CHUNK_ROWS) for at in range(threads + 1)])


def product_labels(X: Any, centres: Any, threads: int) -> Any:
    """The labels of a Lloyd step, and of `predict`. BLAS is on one thread, or it rounds otherwise."""
    weights = np.ones(len(X), X.dtype)
    with _blas_limit_lock:
        return _kmeans._labels_inertia_threadpool_limit(X, weights, centres, threads, return_inertia=False)


def relocate(centred: Any, weights: Any, centres: Any, sums: Any, sizes: Any, labels: Any) -> None:
    """Give each empty cluster a far row, in `sums` and `sizes`."""
    _k_means_common._relocate_empty_clusters_dense(centred, weights, centres, sums, sizes, labels)


def centre_shifts(before: Any, after: Any) -> Any:
    distance = _k_means_common._euclidean_dense_dense_wrapper
    return np.array([distance(new, old, False) for new, old in zip(after, before, strict=True)], after.dtype)


def inertia(centred: Any, weights: Any, centres: Any, labels: Any, threads: int) -> float:
    return _k_means_common._inertia_dense(centred, weights, centres, labels, threads)


def single_run(model: Any, centred: Any, weights: Any, centres: Any, steps: int, tol: Any) -> tuple[Any, ...]:
    """The rest of a run that has taken `steps`: its labels, inertia, centres and further steps."""
    run = _kmeans._kmeans_single_elkan if uses_elkan(model) else _kmeans._kmeans_single_lloyd
    return run(
        centred,
        weights,
        centres.copy(),
        max_iter=int(model.max_iter) - steps,
        tol=tol,
        n_threads=model._n_threads,
    )


class ElkanStep(NamedTuple):
    centres: Any
    shifts: Any  # since the step before
    half_distances: Any
    nearest_half: Any


def elkan_step(before: Any, centres: Any) -> ElkanStep:
    halves = _euclidean_distances(centres, centres) / 2
    return ElkanStep(centres, centre_shifts(before, centres), halves, np.sort(halves, axis=0)[1].copy())


class ElkanBounds:
    """Some centred rows, with the labels and bounds that stock's Elkan steps keep for them."""

    def __init__(self, rows: Any, first: ElkanStep) -> None:
        self._rows, self._weights = rows, np.ones(len(rows), rows.dtype)
        self.labels = np.zeros(len(rows), np.int32)
        self._upper = np.zeros(len(rows), rows.dtype)
        self._lower = np.zeros((len(rows), len(first.centres)), rows.dtype)
        _k_means_elkan.init_bounds_dense(
            rows, first.centres, first.half_distances, self.labels, self._upper, self._lower, 1
        )

    def advance(self, step: ElkanStep) -> None:
        centres, shifts, halves, nearest = step
        self._upper += shifts[self.labels]
        np.maximum(self._lower - shifts, 0, out=self._lower)
        # Without an update, the new centres, their weights and their shifts are not touched.
        given = self._rows, self._weights, centres, centres, shifts, halves, nearest
        _k_means_elkan.elkan_iter_chunked_dense(
            *given, self._upper, self._lower, self.labels, shifts, 1, False
        )


def set_output_width(model: Any, width: int) -> None:
    model._n_features_out = width


def too_few_clusters(distinct: int, wanted: int) -> str:
    """The warning's text, which users' filters match."""
    return (
        f"Number of distinct clusters ({distinct}) found smaller than n_clusters ({wanted}). "
        "Possibly due to duplicate points in X."
    )

"""Stock's own routines for finding neighbours, for the queries whose ties only they can settle."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import pairwise_distances_chunked
from sklearn.metrics._pairwise_distances_reduction import ArgKmin, RadiusNeighbors
from sklearn.neighbors._base import KNeighborsMixin
from sklearn.neighbors._kd_tree import simultaneous_sort

from sklearnex_uxl.stock.threads import thread_limit

# The reductions take this metric from norms and a product, and its synonym "l2" from differences.
PRODUCT_METRIC = "euclidean"
DISTANCE_CHUNKS = "sklearn.metrics.pairwise:pairwise_distances_chunked"
_CHUNKS_PER_THREAD = 4


def sort_lists(distances: Any, indices: Any) -> None:
    """Sort each row in place, as the trees and reductions do. The order of equals differs by release."""
    simultaneous_sort(distances, indices)


def chosen_strategy(queries: int, rows: int) -> str:
    """How the reductions share out a search among threads, which sways their choice among ties."""
    many = _CHUNKS_PER_THREAD * get_config()["pairwise_dist_chunk_size"] * thread_limit()
    return "parallel_on_X" if queries > min(rows, many) else "parallel_on_Y"


def heap_starts(strategy: str, rows: int) -> Any:
    """The first of each thread's rows, where each thread fills a heap of its own."""
    if strategy == "parallel_on_X":
        return np.empty(0, np.int64)
    size = get_config()["pairwise_dist_chunk_size"]
    chunks = -(-rows // size)
    threads = np.arange(min(chunks, thread_limit()))
    each, spare = divmod(chunks, len(threads))
    return size * (each * threads + np.minimum(threads, spare))


def nearest_by_heaps(X: Any, queries: Any, k: int, metric: str, options: Any, strategy: str) -> Any:
    return ArgKmin.compute(
        queries, X, k, metric, metric_kwargs=options, strategy=strategy, return_distance=True
    )


def within_by_reduction(
    X: Any, queries: Any, radius: float, metric: str, options: Any, *, distances: bool, by_distance: bool
) -> Any:
    return RadiusNeighbors.compute(
        queries, X, radius, metric, metric_kwargs=options, return_distance=distances, sort_results=by_distance
    )


def distance_rows(X: Any, queries: Any, metric: str, options: Any) -> Any:
    """What the searches outside the reductions select from. For `PRODUCT_METRIC` it is squared."""
    options = {"squared": True} if metric == PRODUCT_METRIC else options or {}
    whole = 8 * len(X) * len(queries) // 2**20 + 1
    return next(pairwise_distances_chunked(queries, X, metric=metric, working_memory=whole, **options))


def select_nearest(rows: Any, k: int, metric: str) -> Any:
    """The distances and indices that those searches take from `distance_rows`."""
    model = SimpleNamespace(effective_metric_=metric)
    return KNeighborsMixin._kneighbors_reduce_func(model, rows, 0, k, True)


def neighbours_wanted(reduce: Any) -> tuple[int, bool] | None:
    """The k of a function that `kneighbors` gives to `DISTANCE_CHUNKS`, and whether it returns distances."""
    given = getattr(reduce, "keywords", {})
    return (int(given["n_neighbors"]), given["return_distance"]) if "n_neighbors" in given else None


def queries_per_chunk(rows: int, megabytes: float | None = None) -> int:
    """How many of `distance_rows` stock holds at once."""
    megabytes = get_config()["working_memory"] if megabytes is None else megabytes
    return max(1, int(megabytes * 2**20 // (8 * rows)))

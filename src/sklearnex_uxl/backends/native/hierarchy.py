"""The nearest-neighbour chain: on centroids for Ward's method, and otherwise on rows of distances."""

from __future__ import annotations

import functools
from typing import get_args

import numpy as np
from scipy.cluster.hierarchy import linkage

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.backends.native.neighbours import nearest_others, unit_frame
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, thread_budget
from sklearnex_uxl.operations.hierarchy import Method, MetricName

METHODS = get_args(Method)
METRICS = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "paired cosine")
_LISTED = 16
# Up to this width, measuring a point's row when it is needed is as fast as storing all the rows.
_MOST_COLUMNS_ON_DEMAND = 16
# Once ties have cost this share of all pairs, whole rows of distances are the quicker way to settle them.
_TIE_BUDGET = 1 / 8


@functools.cache
def _scipys_metric(method: Method, metric: str) -> int | None:
    """The kernels' metric that rounds as the installed SciPy does, which its compiler has a say in."""
    X, merges = np.random.default_rng(0).normal(size=(24, 11)), np.empty((23, 3))
    heights = linkage(X, method, metric)[:, 2]
    for number in (at for at, name in enumerate(METRICS) if name.split()[-1] == metric):
        kernels().link_points(X, number, METHODS.index(method), False, merges, 1)
        if np.array_equal(np.sort(merges[:, 2]), heights):
            return number
    return None


def _by_centroids(X: Array, twins: Array, cut: float, merges: Array) -> bool:
    distances, near = nearest_others(X, min(_LISTED, len(X)))
    lists, budget = (near, packed(distances[:, -1])), _TIE_BUDGET * len(X) ** 2 * (X.shape[1] + 8) + 1e6
    return kernels().link_centroids(
        X, *unit_frame(X), packed(twins, np.int64), *lists, cut, budget, merges, thread_budget()
    )


def agglomerate(X: Array, method: Method, metric: MetricName, twins: Array, cut: float) -> Array:
    X, merges = packed(X), np.empty((len(X) - 1, 3))
    if (number := _scipys_metric(method, "chebyshev" if metric == "precomputed" else metric)) is None:
        raise Declined("this build of SciPy rounds its distances in another way, which decides its ties")
    try:
        if metric == "precomputed":
            kernels().link_matrix(X, METHODS.index(method), merges, thread_budget())
        elif method != "ward" or not _by_centroids(X, twins, cut, merges):
            choices = number, METHODS.index(method), X.shape[1] > _MOST_COLUMNS_ON_DEMAND
            kernels().link_points(X, *choices, merges, thread_budget())
    except OverflowError as error:
        raise Declined(str(error)) from None
    return merges


def merge_edges(sources: Array, targets: Array) -> Array:
    merges = np.empty((len(sources), 3), np.int64)
    kernels().merge_edges(packed(sources, np.int64), packed(targets, np.int64), merges)
    return merges


KERNELS = {"agglomerate": Kernel(agglomerate), "merge_edges": Kernel(merge_edges)}

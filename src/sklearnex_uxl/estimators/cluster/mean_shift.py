"""MeanShift. Seeds climb together, with stock's lists and order of sums. Those that meet go on as one."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.cluster import MeanShift, estimate_bandwidth
from sklearn.neighbors import NearestNeighbors

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, validators
from sklearnex_uxl.estimators.neighbors import rounding, space
from sklearnex_uxl.estimators.neighbors.index import Index, index_of
from sklearnex_uxl.estimators.neighbors.within import within
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.density import core_distances
from sklearnex_uxl.stock import neighbours as stock

_STOCKS_BATCH = 500  # of the distances that it adds up for a bandwidth
_LISTED_AT_ONCE = 1 << 21
_LAST_MOVE = 1e-3  # of the bandwidth


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    has_tree = stock.chosen_method("auto", rows, columns, 5, cosine=False) != "brute"
    return inputs.on_host(task("within_in_tree" if has_tree else "rows_within", X))


def _check_bandwidth(X: Any, *, quantile: Any, n_samples: Any, random_state: Any, n_jobs: Any) -> Task:
    found = task("core_distances", X)
    return found._replace(rows=min(found.rows, n_samples or found.rows))


def _bandwidth(X: Array, quantile: float = 0.3) -> Any:
    distances = core_distances(space.finite_points(X), None, max(1, int(len(X) * quantile)), 2.0)
    batches = np.split(distances, range(_STOCKS_BATCH, len(X), _STOCKS_BATCH))
    return sum(batch.sum() for batch in batches) / len(X)


def _estimate_bandwidth(X: Any, *, quantile: Any, n_samples: Any, random_state: Any, n_jobs: Any) -> Any:
    with inputs.validating():
        X = space.finite_points(inputs.as_floats(validators.matrix(X)))
    random = inputs.random_source(random_state)
    return _bandwidth(X if n_samples is None else X[random.permutation(len(X))[:n_samples]], quantile)


def _seeds(model: Any, X: Array, bandwidth: Any) -> Array:
    if model.seeds is not None:
        with inputs.validating():
            return inputs.query_matrix(model.seeds, X.shape[1])
    if not model.bin_seeding:
        return X
    firsts, places = rounding.distinct(bins := np.round(X / bandwidth))
    seeds = bins[firsts[np.bincount(places) >= model.min_bin_freq]].astype(np.float32) * bandwidth
    if not 0 < len(seeds) < len(X):
        raise Declined("binning leaves no seed, or a seed for each row")
    return seeds


def _means(X: Array, lists: Array) -> Array:
    """Each list's mean, summed as NumPy sums it: row after row, or by pairs if there is one column."""
    sizes = np.fromiter(map(len, lists), np.intp, len(lists))
    if X.shape[1] == 1:
        sums = np.array([X[each].sum(axis=0) for each in lists])
    else:
        starts = np.concatenate([[0], np.cumsum(sizes)])
        members = np.ones(starts[-1], X.dtype), np.concatenate(lists), starts
        sums = csr_matrix(members, (len(lists), len(X))) @ X
    return (sums / sizes[:, None]).astype(X.dtype)


def _shifted(index: Index, X: Array, points: Array, bandwidth: float) -> tuple[Array, Array]:
    """The number of rows near each point, and their mean if there are any."""
    sizes, means, first, step = np.empty(len(points), np.intp), np.zeros(points.shape, X.dtype), 0, 64
    while first < len(points):
        part = slice(first, first := first + step)
        lists = within(index, points[part], bandwidth, distances=False, by_distance=False).indices
        sizes[part] = np.fromiter(map(len, lists), np.intp, len(lists))
        if len(used := np.flatnonzero(sizes[part])):
            means[part][used] = _means(X, lists[used])
        step = min(8 * step, max(16, _LISTED_AT_ONCE // (1 + sizes[part].max())))
    return sizes, means


def _climb(model: Any, X: Array, seeds: Array, bandwidth: Any) -> tuple[Array, int]:
    """The distinct peaks, by falling number of rows and then by falling coordinates, and the most steps."""
    index, peaks, weights = index_of(NearestNeighbors(radius=bandwidth).fit(X)), [], []
    for steps in range(model.max_iter + 1):
        progress.reached(steps, model.max_iter)
        seeds = seeds[rounding.distinct(seeds)[0]]
        sizes, means = _shifted(index, X, seeds, bandwidth)
        has_settled = np.linalg.norm(means - seeds, axis=1) <= _LAST_MOVE * bandwidth
        has_settled |= steps == model.max_iter
        peaks.append(means[has_settled & (sizes > 0)])
        weights.append(sizes[has_settled & (sizes > 0)])
        if not len(seeds := means[~has_settled & (sizes > 0)]):
            break
    found, counts = np.concatenate(peaks), np.concatenate(weights)
    if not len(found):
        raise BadInput("no row is near any seed")
    firsts, places = rounding.distinct(found)
    if (counts != counts[firsts][places]).any():
        raise Declined("different sets of rows have the same mean, so the order of the seeds matters")
    found, counts = found[firsts], counts[firsts]
    return found[np.lexsort((*found.T[::-1], counts))[::-1]], steps


def _unshadowed(peaks: Array, bandwidth: Any) -> Array:
    """Each peak that is left, from the highest, takes out those within the bandwidth."""
    index, is_kept = index_of(NearestNeighbors(radius=bandwidth).fit(peaks)), np.ones(len(peaks), bool)
    for block in row_blocks(len(peaks), len(peaks), fewest=256):
        if len(rows := block.start + np.flatnonzero(is_kept[block])):
            lists = within(index, peaks[rows], bandwidth, distances=False, by_distance=False).indices
            for row, near in zip(rows.tolist(), lists, strict=True):
                if is_kept[row]:
                    is_kept[near] = False
                    is_kept[row] = True
    return peaks[is_kept]


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    X = space.finite_points(inputs.as_floats(inputs.unconverted_matrix(model, X)))
    # Stock searches for one seed at a time, so even our slowest kind of search gains.
    current_call().n_jobs, current_call().must_gain = None, False
    bandwidth = _bandwidth(X) if model.bandwidth is None else model.bandwidth
    if not bandwidth:
        raise Declined("the bandwidth is zero")
    peaks, steps = _climb(model, X, _seeds(model, X, bandwidth), bandwidth)
    centres = _unshadowed(peaks, bandwidth)
    distances, labels = (each[:, 0] for each in NearestNeighbors(n_neighbors=1).fit(centres).kneighbors(X))
    model.n_iter_, model.cluster_centers_ = steps, centres
    model.labels_ = np.where((distances <= bandwidth) | model.cluster_all, labels, -1)
    return model


OVERRIDES = (
    Override(MeanShift, "fit", _check_fit, _fit, entry_methods=("fit_predict",)),
    Override(estimate_bandwidth, "__call__", _check_bandwidth, _estimate_bandwidth),
)

"""Brute force on sparse rows. Stock's searches run, with our distances and, as a rule, our selection.

The distances are stock's to the last bit. So a query without equal ones has stock's neighbours, and for the
others stock's own selection is given the whole row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from sklearn.metrics.pairwise import check_pairwise_arrays

from sklearnex_uxl.data.spec import spec_of
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.neighbors import rounding, space
from sklearnex_uxl.estimators.parallel import in_threads
from sklearnex_uxl.estimators.sparse_pairs import Comparer, Rows
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.pairwise import Measure
from sklearnex_uxl.stock import neighbours as stock
from sklearnex_uxl.stock import searches

# Stock compares squared Euclidean distances.
_MEASURES = {searches.PRODUCT_METRIC: Measure("expansion"), "cosine": Measure("cosine", "clip", -1.0, 1.0)}
_VALUES_PER_BLOCK, _FEWEST_IN_BLOCK = 1 << 19, 8
_PROBES, _MOST_TIED_SHARE = 16, 0.6
_ROWS_PER_SELECTED = 16  # with fewer, stock's selection is as fast


def holds_sparse(model: Any) -> bool:
    return stock.is_fitted(model) and issparse(stock.training_rows(model))


def search_task(data: Any, queries: Any, metric: Any, options: Any) -> Task:
    if not issparse(queries) or not issparse(data):
        raise Declined("one of the model's rows and the queries is sparse, and the other is not")
    if not isinstance(metric, str) or metric not in _MEASURES or options:
        raise Declined("on sparse input only the Euclidean and cosine distances are supported")
    return spec_of(data).task("sparse_pairs", others=queries.shape[0])


def _reduced(
    comparer: Comparer, rows: Rows, own: Array | None, reduce: Callable[[Array, int], Any]
) -> list[Any]:
    def work(block: slice) -> Any:
        return reduce(comparer.matrix(rows.take(block), None if own is None else own[block], 1), block.start)

    step = max(_FEWEST_IN_BLOCK, _VALUES_PER_BLOCK // comparer.Y.shape[0])
    return in_threads(work, rows.X.shape[0], step)


def _nearest(comparer: Comparer, rows: Rows, own: Array | None, k: int, metric: str) -> tuple[Array, Array]:
    def search(chosen: Any) -> tuple[Array, Array, Array]:
        some = rows if isinstance(chosen, slice) else rows.take(chosen)
        values, indices = comparer.nearest(some, None if own is None else own[chosen], k + 1)
        return values[:, :k].copy(), indices[:, :k].copy(), (values[:, 1:] == values[:, :-1]).any(axis=1)

    def as_stock(chosen: Any) -> tuple[Array, Array]:
        selected = rows.take(chosen), None if own is None else own[chosen]
        parts = _reduced(comparer, *selected, lambda block, _: searches.select_nearest(block, k, metric))
        distances, indices = map(np.concatenate, zip(*parts, strict=True))
        return distances, indices

    count = rows.X.shape[0]
    if k * _ROWS_PER_SELECTED >= comparer.Y.shape[0] or (
        count >= 8 * _PROBES and search(rounding.spread_rows(count, _PROBES))[2].mean() > _MOST_TIED_SHARE
    ):
        return as_stock(slice(None))
    distances, indices, ties = search(slice(None))
    if metric == searches.PRODUCT_METRIC:
        np.sqrt(distances, out=distances)
    if len(tied := np.flatnonzero(ties)):
        distances[tied], indices[tied] = as_stock(tied)
    return distances, indices


def _chunks(step: Callable[..., Any], X: Any, **options: Any) -> Iterator[Any]:
    Y, reduce, metric = options["Y"], options["reduce_func"], options["metric"]
    if not (issparse(X) and issparse(Y) and reduce and isinstance(metric, str) and metric in _MEASURES):
        return step(X, **options)
    space.ignore_n_jobs()
    rows, is_whole = X.shape[0], effective_n_jobs(options["n_jobs"]) == 1
    sees_own = X is Y and (metric != "cosine" or (is_whole and rows <= searches.queries_per_chunk(rows)))
    with inputs.validating():
        X, Y = check_pairwise_arrays(X, Y, ensure_all_finite=False)
    comparer, own = Comparer(Y, _MEASURES[metric], rows), np.arange(rows) if sees_own else None
    if (wanted := searches.neighbours_wanted(reduce)) is None:
        return iter(_reduced(comparer, comparer.rows(X), own, reduce))
    distances, indices = _nearest(comparer, comparer.rows(X), own, wanted[0], metric)
    return iter([(distances, indices) if wanted[1] else indices])


SEAMS = (Seam(searches.DISTANCE_CHUNKS, _chunks, wraps=True),)

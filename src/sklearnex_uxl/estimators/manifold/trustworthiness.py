"""`trustworthiness`, a block of rows at a time. Ranks are counted, and only rows with ties are sorted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.manifold import trustworthiness
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from sklearnex_uxl.data.spec import MATRICES, shape_of
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.metrics.pairwise import functions
from sklearnex_uxl.estimators.metrics.pairwise.request import check_request, result_dtype, validated
from sklearnex_uxl.estimators.neighbors import rounding, space
from sklearnex_uxl.estimators.parallel import in_threads
from sklearnex_uxl.estimators.sparse_pairs import Comparer
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.neighbours import Metric
from sklearnex_uxl.operations.pairwise import Measure, pair_matrix
from sklearnex_uxl.operations.scores import count_ranks

Rows = Callable[[Array], Array]  # the distances from some rows to all

_SORTED_AT_ONCE = 16
_MARGINS = {"float64": 1e-11, "float32": 2e-7}


def _check(X: Any, X_embedded: Any, *, n_neighbors: Any, metric: Any) -> Task:
    found = check_request("pair_matrix", functions.pairwise_distances(X, None, metric))
    if not 2 * n_neighbors < found.rows == shape_of(X_embedded)[0]:
        raise BadInput("there are too many neighbours, or the embedding has other rows")
    if found.traits["measure"].base == "correlation":
        raise Declined("the metric 'correlation' is not supported")
    return found._replace(operation="count_ranks")


def _own_rows(X: Any, measure: Measure) -> Rows:
    if issparse(X):
        comparer = Comparer(X, measure, X.shape[0])
        return lambda rows: comparer.matrix(comparer.rows(X).take(rows), None)
    return lambda rows: pair_matrix(X[rows], X, measure, result_dtype(measure, X.dtype))


def _rounds_otherwise(X: Any, measure: Measure) -> bool:
    """Whether stock's products put ties in an order that our distances do not."""
    if issparse(X) or measure.base not in ("cosine", "expansion"):
        return False
    return not rounding.are_exact(Metric(2.0, cosine=measure.base == "cosine"), np.float64, X)


def _blocks(X: Any, distances_of: Rows, rows: Array) -> Iterator[tuple[Array, Array]]:
    for block in row_blocks(len(rows), X.shape[0], fewest=min(32 + 4 * X.shape[1], 256)):
        distances = distances_of(own := rows[block])
        distances[np.arange(len(own)), own] = np.inf
        yield own, distances


def _sorted_ranks(distances: Array, neighbours: Array) -> Array:
    """Among equal distances they are those of NumPy's sort."""
    ranks, places = np.empty_like(neighbours), np.arange(distances.shape[1])

    def sort(part: slice) -> None:
        inverse = np.empty_like(places)
        for row in range(len(ranks))[part]:
            inverse[distances[row].argsort()] = places
            ranks[row] = inverse[neighbours[row]]

    in_threads(sort, len(ranks), _SORTED_AT_ONCE)
    return ranks


def _trustworthiness(X: Any, X_embedded: Any, *, n_neighbors: int, metric: str) -> Any:
    request = functions.pairwise_distances(X, None, metric)
    X = validated(request)[0]
    X, count, k = X if issparse(X) else space.finite_points(X), X.shape[0], int(n_neighbors)
    with inputs.validating():
        neighbours = NearestNeighbors(n_neighbors=k).fit(X_embedded).kneighbors(return_distance=False)
    distances_of, is_rounded = _own_rows(X, request.measure), _rounds_otherwise(X, request.measure)
    ranks, equal = np.empty((2, count, k), np.int64)
    for rows, distances in _blocks(X, distances_of, np.arange(count)):
        ranks[rows], equal[rows] = count_ranks(
            distances, neighbours[rows], is_rounded * _MARGINS[X.dtype.name]
        )
    if is_rounded:
        distances_of = lambda rows: pairwise_distances(X[rows], X, metric)  # noqa: E731
    tied = np.flatnonzero(((equal > 1) & (ranks + equal > k)).any(axis=1))
    for rows, distances in _blocks(X, distances_of, tied):
        ranks[rows] = _sorted_ranks(distances, neighbours[rows])
    return 1.0 - np.maximum(ranks + 1 - k, 0).sum() * (2.0 / (count * k * (2.0 * count - 3.0 * k - 1.0)))


OVERRIDES = (Override(trustworthiness, "__call__", _check, _trustworthiness, accepts=MATRICES),)

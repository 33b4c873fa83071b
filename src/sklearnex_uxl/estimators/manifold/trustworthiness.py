"""`trustworthiness`, a block of rows at a time. Ranks are counted, and only rows with ties are sorted."""

from __future__ import annotations

from collections.abc import Callable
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

_SORTED_AT_ONCE = 16


def _check(X: Any, X_embedded: Any, *, n_neighbors: Any, metric: Any) -> Task:
    found = check_request("pair_matrix", functions.pairwise_distances(X, None, metric))
    if not 2 * n_neighbors < found.rows == shape_of(X_embedded)[0]:
        raise BadInput("there are too many neighbours, or the embedding has other rows")
    if found.traits["measure"].base == "correlation":
        raise Declined("the metric 'correlation' is not supported")
    return found._replace(operation="count_ranks")


def _distance_rows(X: Any, metric: str, measure: Measure) -> Callable[[slice], Array]:
    if issparse(X):
        comparer = Comparer(X, measure, X.shape[0])
        return lambda rows: comparer.matrix(comparer.rows(X).take(rows), None)
    X = space.finite_points(X)
    sample, kind = rounding.sample(X), Metric(2.0, cosine=measure.base == "cosine")
    by_product = measure.base in ("cosine", "expansion")
    if by_product and rounding.lie_on_grid(sample) and not rounding.are_exact(kind, np.float64, sample):
        return lambda rows: pairwise_distances(X[rows], X, metric)  # its rounding puts the ties in order
    return lambda rows: pair_matrix(X[rows], X, measure, result_dtype(measure, X.dtype))


def _ranks(distances: Array, neighbours: Array) -> Array:
    """From zero. Among equal distances they are those of NumPy's sort, where that changes the score."""
    ranks, equal = count_ranks(distances, neighbours)
    tied = np.flatnonzero(((equal > 1) & (ranks + equal > neighbours.shape[1])).any(axis=1))
    places = np.arange(distances.shape[1])

    def sort(part: slice) -> None:
        inverse = np.empty_like(places)
        for row in tied[part]:
            inverse[distances[row].argsort()] = places
            ranks[row] = inverse[neighbours[row]]

    if len(tied):
        in_threads(sort, len(tied), _SORTED_AT_ONCE)
    return ranks


def _trustworthiness(X: Any, X_embedded: Any, *, n_neighbors: int, metric: str) -> Any:
    request = functions.pairwise_distances(X, None, metric)
    X = validated(request)[0]
    distance_rows, count, k = _distance_rows(X, metric, request.measure), X.shape[0], int(n_neighbors)
    with inputs.validating():
        neighbours = NearestNeighbors(n_neighbors=k).fit(X_embedded).kneighbors(return_distance=False)
    excess = np.int64(0)
    for rows in row_blocks(count, count, fewest=min(32 + 4 * X.shape[1], 256)):
        distances = distance_rows(rows)
        np.fill_diagonal(distances[:, rows], np.inf)
        excess += np.maximum(_ranks(distances, neighbours[rows]) + 1 - k, 0).sum()
    return 1.0 - excess * (2.0 / (count * k * (2.0 * count - 3.0 * k - 1.0)))


OVERRIDES = (Override(trustworthiness, "__call__", _check, _trustworthiness, accepts=MATRICES),)

"""Silhouettes with no matrix of all pairs. Cosines and squared distances need only each cluster's sums."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.sparse import csr_matrix, issparse

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.backends.native.pairwise import BASES, FEW_COLUMNS, SparsePairs, pair_matrix
from sklearnex_uxl.backends.shifting import middle, sample_rows
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.pairwise import Measure

_VALUES_PER_BLOCK = 1 << 18
_ROUNDING = 4e-15  # of a mean cosine distance


def _squared_lengths(X: Array) -> Array:
    return np.asarray(X.multiply(X).sum(axis=1)).ravel() if issparse(X) else np.einsum("ij,ij->i", X, X)


def _cluster_sums(X: Array, starts: Array) -> Array:
    return csr_matrix((np.ones(starts[-1]), np.arange(starts[-1]), starts)) @ X


def _from_totals(
    totals_of: Callable[[slice], Array], starts: Array, width: int, threads: int = 1
) -> tuple[Array, Array]:
    """`totals_of` gives some rows' total distances to each cluster, and holds `width` values for a row."""
    sizes, step = np.diff(starts), max(8, _VALUES_PER_BLOCK // width)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    own, nearest = np.empty((2, len(labels)))

    def reduce(rows: slice) -> None:
        totals = totals_of(rows)
        places = np.arange(len(totals)), labels[rows]
        own[rows], totals[places] = totals[places], np.inf
        nearest[rows] = np.divide(totals, sizes, out=totals).min(axis=1)

    with ThreadPoolExecutor(threads) as pool:
        blocks = (slice(first, first + step) for first in range(0, len(labels), step))
        list((map if threads == 1 else pool.map)(reduce, blocks))
    return own, nearest


def _by_angle(X: Array, starts: Array, least_length: float) -> tuple[Array, Array]:
    lengths, sizes = np.sqrt(_squared_lengths(X)), np.diff(starts)
    scales = 1 / np.where(lengths > least_length, lengths, 1)
    X = X.multiply(scales[:, None]).tocsr() if issparse(X) else X * scales[:, None]
    sums = _cluster_sums(X, starts).T
    if issparse(sums):
        sums = sums.toarray("C") if np.prod(sums.shape) <= 8 * X.nnz else sums.tocsr()

    def totals(rows: slice) -> Array:
        products = X[rows] @ sums
        return sizes - (products.toarray() if issparse(products) else products)

    own, nearest = _from_totals(totals, starts, len(sizes))
    own -= 1 - np.square(lengths * scales)  # a row of zeros is not at a distance of zero from itself
    return np.where(own > _ROUNDING * np.repeat(sizes, sizes), own, 0), np.where(
        nearest > _ROUNDING, nearest, 0
    )


def _by_squares(X: Array, starts: Array) -> tuple[Array, Array]:
    sizes, firsts = np.diff(starts), X[starts[:-1]]
    # About a row of the cluster, so that equal rows have exactly their mean.
    offsets = X - np.repeat(firsts, sizes, axis=0)
    moves = _cluster_sums(offsets, starts) / sizes[:, None]
    spreads = _cluster_sums(_squared_lengths(offsets - np.repeat(moves, sizes, axis=0)), starts)

    def totals(rows: slice) -> Array:
        return pair_matrix(X[rows], firsts + moves, Measure("squares"), np.float64) * sizes + spreads

    return _from_totals(totals, starts, len(sizes))


def _by_sparse_pairs(X: Array, starts: Array, measure: Measure) -> tuple[Array, Array]:
    X.sum_duplicates()
    norms = _squared_lengths(X) if measure.base == "expansion" else None
    pairs, places = SparsePairs(X, norms, measure, X.shape[0]), np.arange(X.shape[0])

    def totals(rows: slice) -> Array:
        given = None if norms is None else norms[rows]
        return np.add.reduceat(
            pairs.matrix(X[rows], given, None if norms is None else places[rows], np.float64, 1),
            starts[:-1],
            axis=1,
        )

    return _from_totals(totals, starts, X.shape[0], thread_budget())


def cluster_distances(X: Array, starts: Array, measure: Measure) -> tuple[Array, Array]:
    base, limits, values = measure.base, np.finfo(X.dtype), X.data if issparse(X) else X
    if not max(values.max(initial=0), -values.min(initial=0)) < (limits.max / 16 / X.shape[1]) ** 0.5:
        raise NotFinite
    X = X.astype(np.float64, copy=False)
    if base == "cosine":
        return _by_angle(X, starts, 0.0 if issparse(X) else 10 * float(limits.eps))
    if issparse(X):
        return _by_sparse_pairs(X, starts, measure)
    if base == "correlation":
        if not np.ptp(X, axis=1).all():
            raise Declined("a constant row has no correlation")
        return _by_angle(X - X.mean(axis=1, keepdims=True), starts, 0.0)
    X = packed(X - middle(sample_rows(X)))
    if base in ("squares", "expansion") and measure.finish == "none":
        return _by_squares(X, starts)
    own, nearest = np.empty((2, len(X)))
    base = "squares" if base == "expansion" and X.shape[1] < FEW_COLUMNS else base
    kernels().cluster_distances(X, packed(starts, np.int64), BASES.index(base), own, nearest, thread_budget())
    return own, nearest


def count_ranks(values: Array, places: Array, margin: float) -> tuple[Array, Array]:
    below, equal = np.empty((2, *places.shape), np.int64)
    kernels().count_ranks(
        packed(values, values.dtype), packed(places, np.int64), margin, below, equal, thread_budget()
    )
    return below, equal


KERNELS = {"cluster_distances": Kernel(cluster_distances), "count_ranks": Kernel(count_ranks)}

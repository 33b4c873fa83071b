"""Keeps one-pass sums accurate far from zero, by taking them about a point inside the data."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sklearnex_uxl.operations.contract import Array, Declined, NotFinite
from sklearnex_uxl.operations.moments import ColumnMoments, Moments

_SAMPLED_ROWS = 15
# Sums are taken again, about the mean, where the shift has cost more than about a digit.
_MOST_CANCELLATION = 16


def sample_rows(X: Array, weights: Array | None = None) -> Array:
    """A few rows that have weight, from all over X."""
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    count = len(X) if rows is None else len(rows)
    picks = np.linspace(0, count - 1, min(count, _SAMPLED_ROWS)).astype(np.intp)
    return X[picks if rows is None else rows[picks]]


def middle(sample: Array) -> Array:
    """A middle value of each column, which is one of its own, or zero if none is finite."""
    if not len(sample):
        return np.zeros(sample.shape[1], sample.dtype)
    ordered = np.sort(sample, axis=0)
    places = np.maximum((ordered == ordered).sum(axis=0) - 1, 0) // 2
    values = ordered[places, np.arange(sample.shape[1])]
    return np.where(np.isfinite(values), values, 0)


def lost_digits(squares: Array, scatter: Array) -> bool:
    """Whether a scatter is so much less than the squares that it came from that it should be redone."""
    return bool((squares / _MOST_CANCELLATION > scatter).any())


def check_products(products: Array, varies: Array, dtype: Array) -> None:
    """Raise unless sums of products in `dtype` are usable. `varies` marks columns known not to be zero."""
    if not np.isfinite(products).all():
        raise NotFinite
    limits = np.finfo(dtype)
    if (varies & (products.diagonal()[: len(varies)] < limits.tiny / limits.eps**1.5)).any():
        raise Declined("a column's values are too small to square")


def shifted_moments(
    cross_products: Callable[[Array], Array],
    X: Array,
    Y: Array,
    weights: Array | None,
    centre: bool,
    dtype: Array,
) -> Moments:
    """Moments from ``cross_products(shift)``: Z'Z for ``Z = sqrt(weights) [[X, Y] - shift, 1]``.

    The shift is float64, and its part for X can be held in the dtype of X.
    """
    sample = np.hstack([sample_rows(X, weights), sample_rows(Y, weights)], dtype=np.float64)
    shift = middle(sample) if centre else np.zeros(sample.shape[1])
    for last in (False, True):
        products = cross_products(shift)
        weight, sums, scatter = float(products[-1, -1]), products[-1, :-1], products[:-1, :-1]
        check_products(products, (sums != 0) | (sample != shift).any(axis=0), dtype)
        if not centre or not weight:
            return Moments(weight, shift, scatter)
        squares, scaled = scatter.diagonal().copy(), sums / np.sqrt(weight)
        scatter -= scaled[:, None] * scaled
        mean = shift + sums / weight
        if last or not lost_digits(squares, scatter.diagonal()):
            break
        shift = np.concatenate([mean[: X.shape[1]].astype(X.dtype), mean[X.shape[1] :]])
    return Moments(weight, mean, scatter)


def shifted_column_moments(
    column_sums: Callable[[Array], Array], X: Array, weights: Array | None
) -> ColumnMoments:
    """Column statistics from ``column_sums(shift)``, which skips NaN and returns six rows.

    They are the weight, the count of NaN, weighted sums of ``X - shift`` and its square, and the extremes.
    """
    mean = middle(sample_rows(X, weights)).astype(np.float64)
    for _ in range(2):
        weight, missing, first, second, lowest, highest = sums = column_sums(mean)
        if not np.isfinite(sums[:4]).all():
            raise NotFinite
        offset = first / np.where(weight > 0, weight, 1)
        mean, scatter = np.where(weight > 0, mean + offset, 0), np.maximum(second - first * offset, 0)
        if not lost_digits(second, scatter):
            break
    return ColumnMoments(weight, missing, mean, scatter, lowest, highest)

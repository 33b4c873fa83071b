"""Whether stock's rounding can decide which rows are neighbours, judged from a sample of the rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from sklearnex_uxl.estimators.model_cache import remembered
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.neighbours import Metric

SAMPLED_ROWS = 128
_SAMPLED_COLUMNS = 24
_PROBES, _SEARCHED_ROWS = 16, 2_048
_SAME_ROW = 1e-30  # a squared distance, as a share of a squared length
# Multiples of one part in this many, such as half stars, are as exact as whole numbers.
_FINEST_STEP = 256
# Stock's rounding settles a tie if it moves a squared distance by less than this share. Beyond, it spoils it.
HARMLESS = {np.float64: 1e-9, np.float32: 1e-3}


def spread_rows(rows: int, count: int) -> Array:
    """Up to `count` row numbers from all over a matrix."""
    count = min(rows, count)
    return (2 * np.arange(count) + 1) * rows // (2 * count)


def sample(X: Array, count: int = SAMPLED_ROWS) -> Array:
    return X[spread_rows(len(X), count)].astype(np.float64, copy=False)


def _is_vectorised(metric: Metric) -> bool:
    """Whether kernels avoid calling ``pow`` for each value."""
    return metric.p == np.inf or (metric.p <= 16 and metric.p.is_integer())


def multiplies_powers(metric: Metric) -> bool:
    """Whether our kernels multiply where stock calls ``pow``, which rounds otherwise."""
    return _is_vectorised(metric) and metric.p not in (1, 2, math.inf)


def margin(metric: Metric, precision: Any, distances: Array) -> Array:
    """How far from each of these distances another may be, and yet tie with it in stock."""
    if metric.cosine:
        # Rows of unit length are rounded, which moves the chord between them by a few epsilons.
        return distances * HARMLESS[np.float64] + 2e-15 * np.sqrt(distances) + 1e-29
    return distances * (4e-7 if precision == np.float32 else HARMLESS[np.float64])


def product_error(metric: Metric, precision: Any, squared_lengths: Array) -> Array:
    """The usual error of a cosine distance, or a squared Euclidean one, that stock takes from a product."""
    if metric.cosine:
        return np.full_like(squared_lengths, 4 * np.finfo(precision).eps, np.float64)
    return 4 * np.finfo(np.float64).eps * squared_lengths


def are_exact(metric: Metric, precision: Any, *matrices: Array) -> bool:
    """Whether the values are such small whole numbers, or halves and quarters, that no sum is rounded."""
    if metric.cosine or not _is_vectorised(metric):
        return False
    if float(matrices[0][0, 0]) * _FINEST_STEP % 1:
        return False
    largest = max(max(float(X.max()), -float(X.min())) for X in matrices)
    for step in (1, _FINEST_STEP):
        power = 1 if metric.p == math.inf else metric.p
        if not 2 * step * largest < (2 / np.finfo(precision).eps / matrices[0].shape[1]) ** (1 / power):
            return False
        scaled = (X * step if step > 1 else X for X in matrices if X.dtype.kind == "f")
        if all((np.rint(X) == X).all() for X in scaled):
            return True
    return False


def distinct(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first occurs, and for each row the place of its own among those."""
    rows = rows + rows.dtype.type(0) if rows.dtype.kind == "f" else rows  # which drops the sign of a zero
    records = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    return np.unique(records, return_index=True, return_inverse=True)[1:]


def lie_on_grid(rows: Array) -> bool:
    """Whether each column repeats its values or its steps, so that different rows are often equally far."""
    rows = rows[:, :: -(-rows.shape[1] // _SAMPLED_COLUMNS)]
    shared = (rows == rows[0]).sum(axis=1)
    if rows.shape[1] >= 8 and len(rows) >= 32 and not (shared % rows.shape[1]).any():
        return False
    columns = np.sort(rows[distinct(rows)[0]].T.copy())
    if columns.shape[1] < 3:
        return columns.shape[1] > 1
    steps = np.sort(columns[:, 1:] - columns[:, :-1])
    repeats = (steps[:, 1:] - steps[:, :-1] <= 1e-9 * steps[:, 1:]).any(axis=1)
    return bool((repeats | (steps[:, 0] == 0)).all())


@np.errstate(over="ignore", invalid="ignore")
def lie_far_from_zero(metric: Metric, precision: Any, rows: Array) -> bool:
    """Whether the rows are so close together, for their length, that a product cannot tell them apart."""
    if metric.cosine:
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        rows = rows[lengths > 0] / lengths[lengths > 0, None]
    if len(rows) < 2:
        return False
    gaps = rows[1:] - rows[0]
    # Not by BLAS, whose threads would then spin against those of the search.
    spread, length = np.einsum("ij,ij->", gaps, gaps) / len(gaps), np.square(rows[0]).sum()
    return bool(0 < spread * HARMLESS[precision] < product_error(metric, precision, length))


def repeats_values(X: Array) -> bool:
    """Whether the first rows share a value, as those on a grid nearly always do."""
    return bool((X[1:5] == X[0]).any())


@np.errstate(over="ignore", invalid="ignore")
def plainly_ties_by_rounding(X: Array, metric: Metric) -> bool:
    """A quick test for rows on a coarse grid, whose ties the kernels cannot settle as stock's products do."""
    if metric.p != 2 or X.dtype.kind not in "fiub" or not repeats_values(X):
        return False
    rows = X[:: len(X) // 16 + 1, :: X.shape[1] // 16 + 1]
    if X.dtype.kind == "f" and not metric.cosine and not (rows * _FINEST_STEP % 1).any():
        return False
    return bool((rows[1:] == rows[0]).any(axis=0).mean() >= 0.75)


def _crowding(rows: Array, squared_length: float) -> float:
    """A squared length over the usual squared distance from a row to the nearest different one."""
    gaps = cdist(rows[spread_rows(len(rows), _PROBES)], rows, "sqeuclidean")
    nearest = gaps.min(axis=1, initial=np.inf, where=gaps > _SAME_ROW * squared_length)
    return float(squared_length / np.median(nearest)) if len(rows) else 0.0


@remembered
@np.errstate(all="ignore")
def _crowding_of_rows(X: Array) -> float:
    """The length is the greatest of all, since a sentinel may be rare."""
    longest = np.einsum("ij,ij->i", X, X, dtype=np.float64, casting="unsafe").max()
    return _crowding(sample(X, _SEARCHED_ROWS), longest)


@remembered
@np.errstate(all="ignore")
def _crowding_of_directions(X: Array) -> float:
    lengths = np.linalg.norm(rows := sample(X, _SEARCHED_ROWS), axis=1)
    return _crowding(rows[lengths > 0] / lengths[lengths > 0, None], 1.0)


def spoils_products(X: Array, metric: Metric) -> bool:
    """Whether a product may fail to tell some rows from their neighbours. It is quick, for small calls."""
    if metric.p != 2 or X.dtype.kind not in "fiu":
        return False
    precision = np.float32 if metric.cosine and X.dtype == np.float32 else np.float64
    crowding = (_crowding_of_directions if metric.cosine else _crowding_of_rows)(X)
    return 4 * float(np.finfo(precision).eps) * crowding > HARMLESS[precision]


def tied_share(distances: Array) -> float:
    """The share of these distances that are within rounding of another."""
    ordered = np.sort(distances)
    return float(np.mean(np.diff(ordered) <= 1e-12 * ordered[..., 1:])) if ordered.shape[-1] > 1 else 0.0

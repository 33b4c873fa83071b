"""Distances and kernel values, in one pass over the result."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.backends.native.library import checking_indices, compressed, kernels, packed
from sklearnex_uxl.backends.pairing import nearest_corner, precision, row_means
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.pairwise import Measure

BASES = ("product", "cosine", "expansion", "squares", "manhattan", "chebyshev")
FINISHES = ("none", "root", "clip", "exp", "tanh", "power")

# Set by `python -m benchmarks sweep -k distances`. Below this, writing the result costs more than any sum.
FEW_COLUMNS = 16


def _operands(X: Array, Y: Array, measure: Measure) -> tuple[Any, ...]:
    """X and Y, the means of their rows, the origin, the kernel's base, and the least norm that is scaled."""
    base, dtype = measure.base, precision(X, measure)
    X_means = Y_means = origin = np.empty(0, dtype)
    if base == "expansion" and X.shape[1] < FEW_COLUMNS:
        base = "squares"
    elif base == "expansion" and (corner := nearest_corner(X, Y)).any():
        origin = corner
    elif base == "correlation":
        X_means = row_means(X)
        Y_means = X_means if Y is X else row_means(Y)
    least_norm = 10 * float(np.finfo(dtype).eps) if base == "cosine" else 0.0
    return (
        X,
        Y,
        X_means,
        Y_means,
        origin,
        BASES.index("cosine" if base == "correlation" else base),
        least_norm,
    )


def pair_matrix(X: Array, Y: Array, measure: Measure, dtype: Any) -> Array:
    out, mirror = np.empty((len(X), len(Y)), dtype), Y is X and X.shape[1] >= FEW_COLUMNS
    formula = FINISHES.index(measure.finish), measure.scale, measure.shift, measure.degree
    if not kernels().pair_matrix(*_operands(X, Y, measure), *formula, mirror, out, thread_budget()):
        raise NotFinite
    return out


def closest_rows(X: Array, Y: Array, measure: Measure) -> tuple[Array, Array, Array]:
    indices, values = np.empty(len(X), np.int64), np.empty(len(X), precision(X, measure))
    found = indices, values, np.empty_like(values)
    if not kernels().closest_rows(*_operands(X, Y, measure), int(measure.scale), *found, thread_budget()):
        raise NotFinite
    for each in found[1:]:
        if measure.finish == "clip":
            np.clip(each + measure.shift, 0, 2, out=each, where=each < np.inf)
        elif measure.finish == "root":
            np.sqrt(each, out=each)
    return found


class SparsePairs:
    def __init__(self, Y: Array, norms: Array | None, measure: Measure, queries: int) -> None:
        self._dtype, self._others = Y.dtype, Y.shape[0]
        kind = kernels().SingleSparsePairs if Y.dtype == np.float32 else kernels().DoubleSparsePairs
        formula = BASES.index(measure.base), FINISHES.index(measure.finish), *measure[2:]
        with checking_indices():
            self._own = kind(
                *compressed(Y.tocsc(), Y.dtype), Y.shape[0], self._vector(norms), *formula, queries
            )

    def _vector(self, values: Array | None, dtype: Any = None) -> Array:
        return packed(() if values is None else values, dtype or self._dtype)

    def _rows(self, X: Array, norms: Array | None, own: Array | None) -> tuple[Array, ...]:
        return *compressed(X, self._dtype), self._vector(norms), self._vector(own, np.int64)

    def matrix(self, X: Array, norms: Array | None, own: Array | None, dtype: Any, threads: int) -> Array:
        out = np.empty((X.shape[0], self._others), dtype)
        with checking_indices():
            if not self._own.matrix(*self._rows(X, norms, own), out, threads):
                raise NotFinite
        return out

    def nearest(
        self, X: Array, norms: Array | None, own: Array | None, dtype: Any, k: int
    ) -> tuple[Array, Array]:
        found = np.empty((X.shape[0], k), dtype), np.empty((X.shape[0], k), np.int64)
        with checking_indices():
            self._own.nearest(*self._rows(X, norms, own), *found, thread_budget())
        return found


KERNELS = {
    "pair_matrix": Kernel(pair_matrix),
    "closest_rows": Kernel(closest_rows),
    "sparse_pairs": Kernel(SparsePairs),
}

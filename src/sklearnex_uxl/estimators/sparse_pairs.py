"""Distances and kernels between sparse rows, prepared by stock's own functions, so that they round alike."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from sklearnex_uxl.operations.contract import Array, Declined, NotFinite, thread_budget
from sklearnex_uxl.operations.pairwise import Measure, sparse_pairs

BASES = ("product", "cosine", "expansion", "manhattan")


class Rows(NamedTuple):
    X: Any
    norms: Array | None

    def take(self, chosen: Any) -> Rows:
        return Rows(self.X[chosen], None if self.norms is None else self.norms[chosen])


def _prepared(X: Any, base: str) -> Rows:
    if X.dtype not in (np.float32, np.float64):
        raise Declined(f"data of type {X.dtype} is not supported")
    # Stock warns of an overflow, and a NaN has no place among the nearest.
    if not max(X.data.max(initial=0), -X.data.min(initial=0)) < np.sqrt(
        np.finfo(X.dtype).max / (4 * X.nnz + 4)
    ):
        raise NotFinite
    if base in ("product", "cosine"):
        return Rows(normalize(X) if base == "cosine" else X, None)
    X = X.astype(np.float64, copy=False)
    if base == "manhattan":
        X.sum_duplicates()
    return Rows(X, row_norms(X, squared=True) if base == "expansion" else None)


class Comparer:
    """Compares validated CSR rows with those of Y, which has their dtype."""

    def __init__(self, Y: Any, measure: Measure, queries: int) -> None:
        self.Y, self._base, self._others = Y, measure.base, _prepared(Y, measure.base)
        self._dtype = np.float64 if measure.base == "manhattan" else Y.dtype
        plain = measure._replace(base="product") if measure.base == "cosine" else measure
        self._pairs = sparse_pairs(*self._others, plain, queries)

    def rows(self, X: Any) -> Rows:
        return self._others if X is self.Y else _prepared(X, self._base)

    def matrix(self, rows: Rows, own: Array | None, threads: int | None = None) -> Array:
        return self._pairs.matrix(*rows, own, self._dtype, threads or thread_budget())

    def nearest(self, rows: Rows, own: Array | None, k: int) -> tuple[Array, Array]:
        return self._pairs.nearest(*rows, own, self._dtype, k)

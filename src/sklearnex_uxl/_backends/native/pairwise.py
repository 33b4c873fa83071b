"""Distances and kernel values, in one pass over the result."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl._backends.native.library import kernels
from sklearnex_uxl._backends.pairing import nearest_corner, precision, row_means
from sklearnex_uxl._operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl._operations.pairwise import Measure

BASES = ("product", "cosine", "expansion", "squares", "manhattan", "chebyshev")
FINISHES = ("none", "root", "clip", "exp", "tanh", "power")

# Set by `python -m benchmarks.sweep -k distances`. Below this, writing the result costs more than any sum.
_FEW_COLUMNS = 16


def _operands(X: Array, Y: Array, measure: Measure) -> tuple[Any, ...]:
    """X and Y, the means of their rows, the origin, the kernel's base, and the least norm that is scaled."""
    base, dtype = measure.base, precision(X, measure)
    X_means = Y_means = origin = np.empty(0, dtype)
    if base == "expansion" and X.shape[1] < _FEW_COLUMNS:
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
    out, mirror = np.empty((len(X), len(Y)), dtype), Y is X and X.shape[1] >= _FEW_COLUMNS
    formula = FINISHES.index(measure.finish), measure.scale, measure.shift, measure.degree
    if not kernels().pair_matrix(*_operands(X, Y, measure), *formula, mirror, out, thread_budget()):
        raise NotFinite
    return out


def closest_rows(X: Array, Y: Array, measure: Measure) -> tuple[Array, Array]:
    indices, values = np.empty(len(X), np.int64), np.empty(len(X), precision(X, measure))
    if not kernels().closest_rows(
        *_operands(X, Y, measure), int(measure.scale), indices, values, thread_budget()
    ):
        raise NotFinite
    if measure.finish == "clip":
        np.clip(values + measure.shift, 0, 2, out=values)
    return indices, np.sqrt(values, out=values) if measure.finish == "root" else values


KERNELS = {"pair_matrix": Kernel(pair_matrix), "closest_rows": Kernel(closest_rows)}

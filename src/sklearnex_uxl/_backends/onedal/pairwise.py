"""Distances and kernel values from oneDAL's products and angles, a block of rows at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl._backends.onedal.calling import because, call, finite, offsets
from sklearnex_uxl._backends.pairing import nearest_corner, precision, row_means
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl._operations.pairwise import Measure

_ANGLES = {
    "cosine": dal.cosine_distances,
    "correlation": dal.correlation_distances,
}


def _prepared(X: Array, origin: Array, measure: Measure) -> tuple[Array, Array]:
    """The rows as oneDAL can take them, and their squared norms."""
    dtype = precision(X, measure)
    rows = offsets(X, row_means(X)[:, None] if measure.base == "correlation" else origin, dtype)
    squares = finite(np.einsum("ij,ij->i", rows, rows))
    if measure.base in _ANGLES and squares.min() < (10 * np.finfo(dtype).eps) ** 2:
        raise Declined("oneDAL has no angle for a row that is nearly zero, or constant")
    return rows, squares


def _finish(values: Array, measure: Measure) -> Array:
    values *= measure.scale
    values += measure.shift
    if measure.finish == "clip":
        return np.clip(values, 0, 2, out=values)
    if measure.finish == "power":
        return finite(np.power(values, measure.degree, out=values))
    return {"none": np.positive, "root": np.sqrt, "exp": np.exp, "tanh": np.tanh}[measure.finish](values)


@np.errstate(over="ignore")
def pair_matrix(X: Array, Y: Array, measure: Measure, dtype: Any) -> Array:
    origin = nearest_corner(X, Y) if measure.base == "expansion" else np.zeros(1)
    others, other_squares = _prepared(Y, origin, measure)
    out = np.empty((len(X), len(Y)), dtype)
    for rows in row_blocks(len(X), X.shape[1] + len(Y)):
        block, squares = _prepared(X[rows], origin, measure)
        if measure.base in _ANGLES:
            values = 1 - call(_ANGLES[measure.base], block, others)
        else:
            values = call(dal.kernel_matrix, block, others, kernel="linear")
        if measure.base == "expansion":
            values = np.maximum(squares[:, None] + other_squares - 2 * values, 0)
            if Y is X:
                np.fill_diagonal(values[:, rows], 0)
        out[rows] = _finish(values, measure)
        if Y is X:
            # The two triangles round differently, and callers rely on exact symmetry.
            out[rows, : rows.start] = out[: rows.start, rows].T
            out[rows, rows] = np.triu(out[rows, rows]) + np.triu(out[rows, rows], 1).T
    return out


def _from_products(task: Task) -> str | None:
    if task.traits["base"] in ("product", "expansion", *_ANGLES):
        return None
    return "it has no distance that is summed from differences"


# Set by `python -m benchmarks.sweep -k distances -k kernel`.
_ONE_PASS = because("the native kernel writes the result once, which is faster")

KERNELS = {"pair_matrix": Kernel(pair_matrix, _from_products, _ONE_PASS)}

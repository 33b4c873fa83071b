"""Distances and kernel values from oneDAL's products and angles, a block of rows at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl.backends.onedal.calling import call, finite, offsets
from sklearnex_uxl.backends.pairing import nearest_corner, precision, row_means
from sklearnex_uxl.backends.shifting import lost_digits
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl.operations.pairwise import Measure

_ANGLES = {"cosine": dal.cosine_distances, "correlation": dal.correlation_distances}
_MOST_AT_ONCE = 2**38  # products, since oneDAL cannot be interrupted


def _prepared(X: Array, origin: Array, measure: Measure) -> tuple[Array, Array]:
    """The rows as oneDAL can take them, which are a copy only if they must be, and their squared norms."""
    rows = np.ascontiguousarray(X - origin if origin.any() else X, precision(X, measure))
    squares = finite(np.einsum("ij,ij->i", rows, rows))
    if measure.base == "correlation":
        means = row_means(rows)
        scatter = squares - rows.shape[1] * means**2
        if lost_digits(squares, scatter):
            rows = offsets(rows, means[:, None], rows.dtype)
            scatter = np.einsum("ij,ij->i", rows, rows)
        squares = scatter
    if measure.base in _ANGLES and squares.min() < (10 * np.finfo(rows.dtype).eps) ** 2:
        raise Declined("oneDAL has no angle for a row that is nearly zero, or constant")
    return rows, squares


def _finish(values: Array, measure: Measure) -> Array:
    """In place."""
    scale, shift = measure.scale, measure.shift
    if scale != 1:
        values *= scale
    if shift:
        values += shift
    if measure.finish == "clip":
        return np.clip(values, 0, 2, out=values)
    if measure.finish == "power":
        return finite(np.power(values, measure.degree, out=values))
    function = {"root": np.sqrt, "exp": np.exp, "tanh": np.tanh}.get(measure.finish)
    return finite(values) if function is None else function(values, out=values)


@np.errstate(over="ignore", invalid="ignore")
def pair_matrix(X: Array, Y: Array, measure: Measure, dtype: Any) -> Array:
    origin = nearest_corner(X, Y) if measure.base == "expansion" else np.zeros(1)
    others, other_squares = _prepared(Y, origin, measure)
    if Y is X and measure.base in _ANGLES and others.dtype == dtype and others.size * len(X) < _MOST_AT_ONCE:
        from_distances = measure._replace(scale=-measure.scale, shift=measure.shift + measure.scale)
        return _finish(call(_ANGLES[measure.base], others), from_distances)
    if measure.base in _ANGLES:  # oneDAL's distances between two matrices are far slower than its products
        means = row_means(others)[:, None] if measure.base == "correlation" else 0
        others = (others - means) / np.sqrt(other_squares)[:, None]
    out = np.empty((len(X), len(Y)), dtype)
    for rows in row_blocks(len(X), X.shape[1] + len(Y)):
        block, squares = _prepared(X[rows], origin, measure)
        values = call(dal.kernel_matrix, block, others, kernel="linear")
        if measure.base in _ANGLES:
            values /= np.sqrt(squares)[:, None]
        if measure.base == "expansion":
            values *= -2
            values += squares[:, None]
            np.maximum(np.add(values, other_squares, out=values), 0, out=values)
            if Y is X:
                np.fill_diagonal(values[:, rows], 0)
        out[rows] = _finish(values, measure)
        if Y is X:
            # The two triangles round differently, and callers rely on exact symmetry.
            out[rows, : rows.start] = out[: rows.start, rows].T
            out[rows, rows] = np.triu(out[rows, rows]) + np.triu(out[rows, rows], 1).T
    return out


def _from_products(task: Task) -> str | None:
    if task.traits["measure"].base in ("product", "expansion", *_ANGLES):
        return None
    return "it has no distance that is summed from differences"


KERNELS = {"pair_matrix": Kernel(pair_matrix, _from_products)}

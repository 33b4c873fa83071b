"""Distances and kernel values between rows, a square tile at a time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.generic.neighbours import minkowski
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Declined, Kernel
from sklearnex_uxl.operations.pairwise import Measure

_ORDERS = {"manhattan": 1.0, "chebyshev": math.inf}


class _Tiles:
    def __init__(self, space: Workspace, X: Array, Y: Array, measure: Measure) -> None:
        self._space, self._X, self._Y, self._measure = space, X, Y, measure
        self._working = space.driver.exact(X.dtype if measure.base in ("product", "cosine") else np.float64)
        self._origin = space.doubles(shifting.middle(shifting.sample_rows(X)))
        depth = X.shape[1] if measure.base in ("squares", *_ORDERS) else 1
        # A band of tiles is as wide as Y, and differences take a value for each column.
        band = next(space.blocks(len(X), 16 * len(Y) + 16 * X.shape[1])).stop
        side = min(band, max(1, math.isqrt(next(space.blocks(2**62, 32 * depth)).stop)))
        width = (
            side
            if Y is X
            else max(side, next(space.blocks(len(Y), 32 * depth * side + 16 * X.shape[1])).stop)
        )
        self.rows, self.columns = (
            [slice(start, min(start + step, len(M))) for start in range(0, len(M), step)]
            for M, step in ((X, side), (Y, width))
        )

    def _prepared(self, M: Array, rows: slice) -> Array:
        space, xp, base = self._space, self._space.xp, self._measure.base
        block = space.finite(space.part(M, rows, self._working))
        if base == "expansion":
            return block - self._origin
        if base not in ("cosine", "correlation"):
            return block
        centred = block - xp.mean(block, axis=1, keepdims=True) if base == "correlation" else block
        lengths = xp.sqrt(space.finite(space.squares(centred)))[:, None]
        if base == "cosine":
            return block / xp.where(
                lengths < 10 * float(np.finfo(M.dtype).eps), xp.ones_like(lengths), lengths
            )
        if not xp.all(lengths > 1e-13 * xp.max(xp.abs(block), axis=1, keepdims=True)):
            raise Declined("whether a constant row's correlations are NaN depends on the order of a sum")
        return centred / lengths

    def _base(self, left: Array, right: Array) -> Array:
        space, base = self._space, self._measure.base
        if base == "squares":
            return space.squares(left[:, None, :] - right)
        if base in _ORDERS:
            return minkowski(space, left[:, None, :] - right, _ORDERS[base])
        if base != "expansion":
            return left @ right.T
        return space.xp.clip(
            left @ (-2 * right).T + space.squares(left)[:, None] + space.squares(right), min=0.0
        )

    def _finished(self, values: Array) -> Array:
        xp, (_, finish, scale, shift, degree) = self._space.xp, self._measure
        values = self._space.finite(
            values if (scale, shift) == (1, 0) else values * float(scale) + float(shift)
        )
        if finish == "clip":
            return xp.clip(values, 0.0, 2.0)
        if finish == "power":
            return values**degree
        return (
            values if finish == "none" else {"root": xp.sqrt, "exp": xp.exp, "tanh": xp.tanh}[finish](values)
        )

    def tile(self, rows: slice, columns: slice) -> Array:
        """Of X with itself, a tile is exactly its mirror image's transpose, as callers expect."""
        xp, same = self._space.xp, self._Y is self._X
        if same and columns.start < rows.start:
            return self.tile(columns, rows).T
        values = self._base(self._prepared(self._X, rows), self._prepared(self._Y, columns))
        if same and rows == columns:
            values = xp.triu(values, k=int(self._measure.base == "expansion")) + xp.triu(values, k=1).T
        return self._finished(values)


@on_device
def pair_matrix(space: Workspace, X: Array, Y: Array, measure: Measure, dtype: Any) -> Array:
    xp, tiles, final = space.xp, _Tiles(space, X, Y, measure), space.device.dtype(dtype)

    def band(rows: slice) -> Array:
        return space.finite(
            xp.concat(
                [xp.astype(tiles.tile(rows, each), final, copy=False) for each in tiles.columns], axis=1
            )
        )

    return space.gather(X, map(band, tiles.rows), dtype)


@on_device
def closest_rows(space: Workspace, X: Array, Y: Array, measure: Measure) -> tuple[Array, Array, Array]:
    xp, tiles = space.xp, _Tiles(space, X, Y, measure)
    places, least, second = np.zeros(len(X), np.int64), np.full(len(X), np.inf), np.full(len(X), np.inf)
    for rows in tiles.rows:
        for columns in tiles.columns:
            values = tiles.tile(rows, columns)
            place = xp.argmin(values, axis=1)
            chosen = xp.arange(values.shape[1], device=space.device.handle) == place[:, None]
            others = xp.where(chosen, xp.full_like(values[:1, :1], xp.inf), values)
            found, following = (space.get(xp.min(each, axis=1)) for each in (values, others))
            second[rows] = np.minimum.reduce([second[rows], following, np.maximum(found, least[rows])])
            places[rows] = np.where(found < least[rows], space.get(place) + columns.start, places[rows])
            least[rows] = np.minimum(found, least[rows])
    dtype = X.dtype if measure.base in ("product", "cosine") else np.float64
    return places, least.astype(dtype), second.astype(dtype)


KERNELS = {"pair_matrix": Kernel(pair_matrix), "closest_rows": Kernel(closest_rows)}

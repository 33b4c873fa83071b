"""Squared distances on the matrix units, with a bound on their error. They only ever rule points out.

float16 has the ten-bit fraction of TF32, and needs no global setting. Its narrow range is met by scaling.
"""

from __future__ import annotations

import math

import numpy as np

from sklearnex_uxl.devices.workspace import Workspace
from sklearnex_uxl.operations.contract import Array, NotFinite

# Scaled rows are at most this long, so that a score stays under float16's largest value, 65504.
_LONGEST = 128
_FAR = 65000.0
_ALIGNMENT = 16


class Screen:
    """``queries(q) @ points(p).T`` is about ``|p|**2 - 2 q @ p``, which ranks points as distance does.

    Rows are relative to an origin among them, and none is longer than `reach`. Scores, lengths and errors
    are in scaled units.
    """

    def __init__(self, space: Workspace, columns: int, reach: float, *, fast: bool = True) -> None:
        space.require_double()
        if not reach < math.sqrt(np.finfo(np.float64).max) / 8:
            raise NotFinite
        self._space, xp = space, space.xp
        self.scale = 2.0 ** min(math.floor(math.log2(_LONGEST / reach)), 500) if reach else 1.0
        self._padding = -(columns + 2) % _ALIGNMENT
        self.is_half = fast and space.driver.has_matrix_units()
        self.dtype = xp.float16 if self.is_half else space.driver.exact(np.float32 if fast else np.float64)
        self.bytes = xp.finfo(self.dtype).bits // 8
        self._rounding = float(xp.finfo(self.dtype).eps) / 2
        # Matrix units truncate as they add, and a library may round a few partial sums to float16.
        self._summing = (columns + 8) * (2.0**-22 if self.is_half else self._rounding)
        self._summing += self._rounding * (columns > 512)
        self._underflow = (
            8 * _LONGEST * math.sqrt(columns) * self._rounding * float(xp.finfo(self.dtype).smallest_normal)
        )

    def _packed(self, rows: Array, *extra: Array) -> Array:
        xp = self._space.xp
        padding = xp.zeros((rows.shape[0], self._padding), dtype=self.dtype, device=self._space.device.handle)
        return xp.concat([xp.astype(part, self.dtype) for part in (rows, *extra)] + [padding], axis=1)

    def queries(self, offsets: Array) -> Array:
        ones = self._space.xp.ones_like(offsets[:, :1])
        return self._packed(offsets * self.scale, ones, ones)

    def points(self, offsets: Array, count: int = 0) -> Array:
        """The norm travels in two columns: itself rounded, and what the rounding lost.

        Up to `count`, rows are added that score worse than any point.
        """
        xp, scaled = self._space.xp, offsets * self.scale
        norms = self._space.squares(scaled)[:, None]
        table = self._packed(-2 * scaled, norms, norms - xp.astype(xp.astype(norms, self.dtype), norms.dtype))
        if count <= table.shape[0]:
            return table
        far = self._space.driver.put(_FAR * (np.arange(table.shape[1]) == offsets.shape[1]), self.dtype)
        return xp.concat([table, xp.broadcast_to(far, (count - table.shape[0], table.shape[1]))])

    def ceiling(self, scores: Array, lengths: Array, longest: float) -> Array:
        """For each query, the score above which a point is surely further than one that has `scores`.

        `lengths` are the queries', and no point is longer than `longest`.
        """
        xp = self._space.xp
        scores = xp.astype(scores, xp.float64)
        # A point that may be as near lies within about that distance of the query, which bounds its length.
        slack = 32 * (self._rounding + self._summing)
        reach = lengths + xp.sqrt(
            xp.abs(scores + lengths**2) * (1 + slack) + slack * lengths**2 + 4 * self._underflow
        )
        reach = xp.clip(reach, max=longest) if slack < 0.25 else longest
        products = 2 * lengths * reach
        error = self._rounding * (2 * products + xp.abs(scores)) + (self._summing + self._rounding**2) * (
            products + reach**2
        )
        return scores + 2.1 * (error + self._underflow)

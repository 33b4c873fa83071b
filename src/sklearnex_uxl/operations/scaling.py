"""The range of each column, and the map that a scaler applies to it."""

from __future__ import annotations

from dataclasses import dataclass

from sklearnex_uxl.operations.contract import Array, reduction, row_wise
from sklearnex_uxl.operations.namespace import namespace_of


@dataclass(frozen=True)
class Extremes:
    """Of each column's values other than NaN. With no value, `lowest` is inf and `highest` is -inf."""

    lowest: Array
    highest: Array

    def merge(self, other: Extremes) -> Extremes:
        """The extremes of both parts' rows together."""
        xp = namespace_of(self.lowest)
        return Extremes(xp.minimum(self.lowest, other.lowest), xp.maximum(self.highest, other.highest))


@reduction()
def column_extremes(X: Array) -> Extremes:
    """The extremes, in the dtype of X. Infinity counts as a value."""


@row_wise()
def rescale(
    X: Array, shift: Array, scale: Array, bounds: tuple[float, float], *, divide: bool, in_place: bool
) -> Array:
    """``(X - shift) / scale`` if `divide`, and else ``X * scale + shift``, clipped to `bounds`.

    The factors are finite and of one dtype, and no scale is zero. Each step is rounded to the dtype of
    X, whose order in memory the result keeps. NaN passes through. Raises `NotFinite`, with X unchanged,
    if a value is infinite before it is clipped.
    """

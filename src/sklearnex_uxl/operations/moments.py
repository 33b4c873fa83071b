"""Weighted means and scatter, and the affine maps that models built on them apply."""

from __future__ import annotations

from dataclasses import dataclass

from sklearnex_uxl.operations.contract import Array, reduction, row_wise
from sklearnex_uxl.operations.namespace import namespace_of


@dataclass(frozen=True)
class Moments:
    """The total weight, the mean, and the weighted sum of outer products about it, in float64."""

    weight: float
    mean: Array
    scatter: Array

    def merge(self, other: Moments) -> Moments:
        """The moments of both parts' rows together."""
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight, step = self.weight + other.weight, other.mean - self.mean
        between = step[:, None] * step * (self.weight / weight * other.weight)
        return Moments(
            weight, self.mean + step * (other.weight / weight), self.scatter + other.scatter + between
        )


@dataclass(frozen=True)
class ColumnMoments:
    """Statistics of each column's values other than NaN, in float64. `missing` counts its NaN.

    A column without weight has a mean and scatter of zero. The extremes ignore the weights, and are
    infinite where there is no value.
    """

    weight: Array
    missing: Array
    mean: Array
    scatter: Array
    lowest: Array
    highest: Array

    def merge(self, other: ColumnMoments) -> ColumnMoments:
        """The statistics of both parts' rows together."""
        xp = namespace_of(self.mean)
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / xp.where(weight > 0, weight, xp.ones_like(weight))
        return ColumnMoments(
            weight,
            self.missing + other.missing,
            self.mean + step * share,
            self.scatter + other.scatter + step * step * self.weight * share,
            xp.minimum(self.lowest, other.lowest),
            xp.maximum(self.highest, other.highest),
        )


@reduction("Y", "weights")
def moments(X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool) -> Moments:
    """The moments of the columns of X followed by those of Y, accurate however far from zero they lie.

    Weights are not negative. Without `centre` the mean is taken to be zero. Products have the
    precision of X unless `in_double` is set. A constant column has a scatter of exactly zero.
    Raises `NotFinite`, or `Declined` where squares underflow.
    """


@reduction("weights")
def column_moments(X: Array, weights: Array | None) -> ColumnMoments:
    """Each column's statistics. Raises `NotFinite` on infinity. Traits: ``weighted``."""


@row_wise()
def project(X: Array, origin: Array | None, directions: Array, bias: Array | None) -> Array:
    """``(X - origin) @ directions.T + bias``, in the wider dtype of X and `directions`.

    Raises `NotFinite` unless the result is finite. Traits: ``outputs``, the number of directions.
    """

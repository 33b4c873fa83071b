"""Coordinate descent for the elastic net, on the columns of X themselves."""

from __future__ import annotations

from typing import NamedTuple

from sklearnex_uxl.operations.contract import Array, operation


class Descent(NamedTuple):
    """Minimises ``|y - X w|**2 / 2 + l1 |w|_1 + l2 |w|**2 / 2``, with weighted rows and centred columns."""

    l1: float  # above zero
    l2: float
    positive: bool
    tolerance: float  # of the steps, beside the largest coefficient, and then of the dual gap, beside y'y
    most_sweeps: int
    seed: int  # of the xorshift generator that draws the columns; below zero, they are taken in order
    screens: bool  # the gap is also checked at the start, and each check drops the columns that must be zero
    checks_last_column: bool  # with one column left, the gap is checked after each sweep


@operation
def sparse_descent(
    X: Array, means: Array, y: Array, weights: Array | None, coefficients: Array, descent: Descent
) -> tuple[float, float, int]:
    """Coordinate descent on a CSC matrix without duplicates, from `coefficients` and in their place.

    y is centred, and the weights add up to the number of rows. Returns the dual gap, the gap that would have
    been enough, and the number of sweeps.
    """


@operation
def dense_descent(
    X: Array, norms: Array, y: Array, coefficients: Array, descent: Descent
) -> tuple[float, float, int]:
    """The same on a dense matrix that is centred and weighted already, given its columns' sums of squares."""

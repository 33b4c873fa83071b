"""The centred data's QR factor, in one pass: each chunk gives its own, and stacks of them are factored again.

Unlike a sum of scatters, this does not square the data's condition number.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sklearnex_uxl._estimators.roots import Root, square_root
from sklearnex_uxl._operations.contract import Array
from sklearnex_uxl._operations.moments import Moments, moments


def triangle(stack: Array, rows: int) -> Array:
    """The first rows of R, where `stack` is QR."""
    return linalg.qr(stack, mode="raw", overwrite_a=True, check_finite=False)[1][:rows]


@dataclass(frozen=True)
class Factor:
    """The moments of X and Y, and their `Root` side by side, unless that is not wanted."""

    moments: Moments
    rows: Array | None

    @classmethod
    def of(cls, X: Array, Y: Array | None, weights: Array | None, centre: bool) -> Factor:
        found = moments(X, Y, weights, centre=centre, in_double=True)
        return cls(found, np.hstack(square_root(X, Y, weights, found, centre)))

    @property
    def root(self) -> Root:
        rows = np.asarray(self.rows)
        return Root(rows[:, : len(rows)], rows[:, len(rows) :])

    def merge(self, other: Factor) -> Factor:
        ours, theirs = self.moments, other.moments
        if not ours.weight or not theirs.weight:
            return self if ours.weight else other
        both = ours.merge(theirs)
        if self.rows is None or other.rows is None:
            return Factor(both, None)
        # One more row carries the scatter between the two means.
        between = (ours.weight / both.weight * theirs.weight) ** 0.5 * (theirs.mean - ours.mean)
        return Factor(both, triangle(np.vstack([self.rows, other.rows, between]), len(self.rows)))

"""The moments of X and Y, with the root of their scatter, for data in memory or in chunks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sklearnex_uxl.data.chunks import is_chunked
from sklearnex_uxl.estimators.roots import Root, square_root, triangle
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.moments import Moments, moments


class Factor(NamedTuple):
    """A chunk's moments, and the two parts of its root side by side. Stacks of roots are factored again.

    Unlike a sum of scatters, this does not square the data's condition number, and so needs no second pass.
    """

    moments: Moments
    rows: Array

    @classmethod
    def of(cls, X: Array, Y: Array | None, weights: Array | None, centre: bool) -> Factor:
        found = moments(X, Y, weights, centre=centre, in_double=True)
        return cls(found, np.hstack(square_root(X, Y, weights, found, centre)))

    def merge(self, other: Factor) -> Factor:
        ours, theirs = self.moments, other.moments
        if not ours.weight or not theirs.weight:
            return self if ours.weight else other
        both = ours.merge(theirs)
        # One more row carries the scatter between the two means.
        between = (ours.weight / both.weight * theirs.weight) ** 0.5 * (theirs.mean - ours.mean)
        return Factor(both, triangle(np.vstack([self.rows, other.rows, between]), len(self.rows)))


def factor(
    X: Array,
    Y: Array | None,
    weights: Array | None,
    *,
    centre: bool,
    in_double: bool,
    wants_root: bool = True,
) -> tuple[Moments, Callable[[], Root]]:
    """The `moments`, and what finds the root. If it `wants_root`, chunks are read once for both."""
    if not is_chunked(X):
        found = moments(X, Y, weights, centre=centre, in_double=in_double)
        precision = np.float64 if in_double else X.dtype
        return found, functools.cache(lambda: square_root(X, Y, weights, found, centre, precision))
    merged = functools.cache(lambda: X.reduce(Factor.of, Y, weights, centre))
    # Until the rows have been counted, the caller cannot know which precision it needs.
    in_double = in_double or X.lengths is None
    found = merged().moments if wants_root else moments(X, Y, weights, centre=centre, in_double=in_double)
    return found, lambda: Root(*np.hsplit(merged().rows, [X.shape[1]]))

"""The sum of the fourth powers of the rows' distances from their mean, which LedoitWolf needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sklearnex_uxl.data.chunks import is_chunked
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import squared_distance_to_centre
from sklearnex_uxl.operations.moments import Moments, moments


class _HigherMoments(NamedTuple):
    """For the rows' offsets u from the mean: the sums of ``|u|**2 * u`` and of ``|u|**4``."""

    moments: Moments
    third: Array
    fourth: float

    def _about(self, point: Array) -> tuple[Array, float]:
        rows, scatter, step = self.moments.weight, self.moments.scatter, self.moments.mean - point
        pull, spread, square = scatter @ step, scatter.trace(), step @ step
        return (
            self.third + 2 * pull + (spread + rows * square) * step,
            self.fourth + 4 * step @ (self.third + pull) + (2 * spread + rows * square) * square,
        )

    def merge(self, other: _HigherMoments) -> _HigherMoments:
        both = self.moments.merge(other.moments)
        ours, theirs = self._about(both.mean), other._about(both.mean)
        return _HigherMoments(both, ours[0] + theirs[0], ours[1] + theirs[1])


def _of_chunk(X: Array, centre: bool) -> _HigherMoments:
    found, third, fourth = moments(X, None, None, centre=centre, in_double=True), np.zeros(X.shape[1]), 0.0
    for rows in row_blocks(*X.shape):
        offsets = X[rows] - found.mean
        squares = np.einsum("ij,ij->i", offsets, offsets)
        third += np.einsum("i,ij->j", squares, offsets)
        fourth += np.square(squares).sum()
    return _HigherMoments(found, third, fourth)


def fourth_moment(X: Array, *, centre: bool, in_double: bool) -> tuple[Moments, float]:
    """The `moments`, and that sum. Each chunk's is moved to the common mean, which saves a second pass."""
    if is_chunked(X):
        merged = X.reduce(_of_chunk, centre)
        return merged.moments, merged.fourth
    found = moments(X, None, None, centre=centre, in_double=in_double)
    origin = found.mean.astype(X.dtype)
    squares = squared_distance_to_centre(X, origin, (found.mean - origin)[None], np.zeros(len(X), np.int32))
    return found, np.square(squares, out=squares).sum()

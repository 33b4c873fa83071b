"""The covariance estimators, in one pass. LedoitWolf's fourth moment is moved to the common mean as well."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.covariance import LedoitWolf

from sklearnex_uxl._estimators import covariance
from sklearnex_uxl._estimators.chunked.data import Chunk, Data
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.moments import Moments, moments


@dataclass(frozen=True)
class _HigherMoments:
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


def _sums(centre: bool, higher: bool, chunk: Chunk) -> _HigherMoments:
    X = chunk.X
    found = moments(X, None, None, centre=centre, in_double=True)
    third, fourth = np.zeros(X.shape[1]), 0.0
    for rows in row_blocks(*X.shape) if higher else ():
        offsets = X[rows] - found.mean
        squares = np.einsum("ij,ij->i", offsets, offsets)
        third += np.einsum("i,ij->j", squares, offsets)
        fourth += np.square(squares).sum()
    return _HigherMoments(found, third, fourth)


def _fit(subject: type, model: Any, X: Any, y: Any = None) -> Any:
    data = Data.for_fit(model, X)
    found = data.reduce(functools.partial(_sums, not model.assume_centered, subject is LedoitWolf))
    if len(data) < 2:
        raise Declined("there is one row")
    sums = covariance.Sums(
        data.outline(), data.dtype, lambda dtype: found.moments, lambda mean: found.fourth / len(data)
    )
    return covariance.learn(subject, model, sums)


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    return functools.partial(_fit, subject)

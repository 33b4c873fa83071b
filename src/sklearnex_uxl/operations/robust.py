"""The search for the rows whose covariance has the least determinant."""

from __future__ import annotations

from typing import NamedTuple

from sklearnex_uxl.operations.contract import Array, operation


class Estimates(NamedTuple):
    """One of each for every trial, in float64."""

    means: Array
    covariances: Array
    log_determinants: Array


@operation
def concentrate(X: Array, size: int, starts: Array | tuple[Array, Array], steps: int) -> Estimates:
    """Up to so many concentration steps for each trial, with `size` rows in its support.

    `starts` has each trial's first rows, or is the means and covariances that choose those. A trial's
    determinant is NaN if its covariance is nearly singular, or if rounding in the dtype of X could sway it.
    """

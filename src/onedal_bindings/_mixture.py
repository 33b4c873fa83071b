"""One step of expectation-maximisation for a Gaussian mixture."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from onedal_bindings._arguments import Floats, column, largest_square, matrix
from onedal_bindings._library import extension, target


class MixtureStep(NamedTuple):
    weights: Floats
    means: Floats
    covariances: Floats
    log_likelihood: float  # of all the rows, before the step


def mixture_step(
    X: Floats, weights: Floats, means: Floats, covariances: Floats, *, threads: int | None = None
) -> MixtureStep:
    """The next parameters, in float64. Weights are positive, and covariances symmetric positive definite.

    A component that is left with no weight gets a vanishing one, and a mean and covariance of no meaning.
    """
    X = np.ascontiguousarray(matrix("X", X), np.float64)
    means = np.array(matrix("means", means, like=X), order="C")
    count, columns = means.shape
    weights = column("weights", weights, count, X.dtype).T.copy()
    if np.shape(covariances) != (count, columns, columns):
        raise ValueError(f"covariances must have the shape {(count, columns, columns)}")
    covariances = np.array(covariances, np.float64, order="C")
    stacked = covariances.reshape(-1, columns)
    largest_square("X", X)
    largest_square("means", means)
    # oneDAL would add to the diagonal of a singular matrix, and say nothing.
    if not (weights.min() > 0 and np.isfinite(stacked).all() and np.linalg.eigvalsh(covariances).min() > 0):
        raise ValueError("weights must be positive, and covariances positive definite")
    # That test reads one triangle of a matrix, and oneDAL the other.
    spreads = np.sqrt(covariances.diagonal(0, 1, 2))[:, :, None]
    if (
        np.abs(covariances - covariances.transpose(0, 2, 1)) / spreads > 1e-5 * spreads.transpose(0, 2, 1)
    ).any():
        raise ValueError("covariances must be symmetric")
    log_likelihood = extension().mixture_step(target(threads), X, weights, means, stacked)
    return MixtureStep(weights[0], means, covariances, log_likelihood)

"""The log marginal likelihoods and their gradients (Rasmussen and Williams, 2006, chapters 3 and 5).

Every product is SciPy's: NumPy has a BLAS of its own, whose waiting threads would take the cores.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit

from sklearnex_uxl.estimators.gaussian_process.covariances import Covariance
from sklearnex_uxl.operations.contract import Array

_LEAST_GAIN = 1e-10  # of a Newton step, as in stock


class Likelihood(NamedTuple):
    value: Any
    gradient: Array


def _folded_inverse(factor: Array, weight: float) -> Array:
    """`weight` times the inverse, from its lower factor, with the entries above the diagonal moved below.

    Its sum against a symmetric matrix is the same.
    """
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse *= 2 * weight
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse


def regression(found: Covariance, y: Array, noise: Any) -> Likelihood | None:
    """``None`` if the covariance is not positive definite."""
    rows, y = len(y), y.reshape(len(y), -1).astype(np.float64)
    factor, failed = lapack.dpotrf(found.matrix(rows, noise).T, lower=True, overwrite_a=True)
    if failed:
        return None
    weights, outputs = lapack.dpotrs(factor, y, lower=True)[0], y.shape[1]
    spread = np.log(factor.diagonal()).sum() + rows / 2 * np.log(2 * np.pi)
    pulls = _folded_inverse(factor, -outputs / 2)
    pulls = blas.dgemm(0.5, weights, weights, 1.0, pulls, trans_b=True, overwrite_c=True)
    return Likelihood(-(y * weights).sum() / 2 - outputs * spread, np.array(found.gradient(pulls.T)))


def classification(
    found: Covariance, y: Array, mode: Array, most_steps: int
) -> tuple[Likelihood, Array] | None:
    """Laplace's approximation, and the mode that Newton's method reaches from the given one."""
    K, value = found.matrix(len(y)).T, -np.inf
    factor = np.empty_like(K)
    for _ in range(most_steps):
        shares = expit(mode)
        roots = np.sqrt(shares * (1 - shares))
        np.multiply(np.multiply(K, roots, out=factor), roots[:, None], out=factor)
        factor.flat[:: len(y) + 1] += 1
        if lapack.dpotrf(factor, lower=True, overwrite_a=True, clean=False)[1]:
            return None
        weights = roots**2 * mode + (y - shares)
        weights -= roots * lapack.dpotrs(factor, roots * blas.dsymv(1, K, weights), lower=True)[0]
        mode = blas.dsymv(1, K, weights)
        fit = -(weights * mode).sum() / 2 - np.logaddexp(0, (1 - 2 * y) * mode).sum()
        if (reached := fit - np.log(factor.diagonal()).sum()) - value < _LEAST_GAIN:
            break
        value = reached
    pulls = _folded_inverse(np.triu(factor.T).T, 1.0)
    # How the likelihood moves with the mode, and through the mode with the kernel.
    slopes = (1 - pulls.diagonal()) * (shares - 0.5)
    pulls *= roots
    pulls *= roots[:, None] * -0.5
    moved = blas.dsymv(1, K, slopes)
    slopes += blas.dgemv(1, pulls, moved) + blas.dgemv(1, pulls, moved, trans=True)
    left, right = np.column_stack([weights / 2, slopes]), np.column_stack([weights, y - shares])
    pulls = blas.dgemm(1.0, left, right, 1.0, pulls, trans_b=True, overwrite_c=True)
    return (Likelihood(value, np.array(found.gradient(pulls.T))), mode) if np.isfinite(value) else None

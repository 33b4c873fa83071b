"""A mixture's parameters: from the components' moments, from a model, and as operations take them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, BadInput, NotFinite
from sklearnex_uxl.operations.mixture import ComponentMoments, Form, Gaussians, add_outer_products
from sklearnex_uxl.operations.moments import Moments

FORMS: dict[str, Form] = {"full": "full", "tied": "tied", "diag": "diagonal", "spherical": "diagonal"}


class Parameters(NamedTuple):
    """In the shapes of stock's attributes. `factors` is ``precisions_cholesky_``."""

    weights: Array
    means: Array
    factors: Array


def fitted(model: Any, columns: int) -> Parameters:
    weights = inputs.fitted_array(model, "weights_", None)
    count = len(weights)
    shapes = {
        "full": (count, columns, columns),
        "tied": (columns, columns),
        "diag": (count, columns),
        "spherical": (count,),
    }
    return Parameters(
        weights,
        inputs.fitted_array(model, "means_", count, columns),
        inputs.fitted_array(model, "precisions_cholesky_", *shapes[model.covariance_type]),
    )


def gaussians(kind: str, parameters: Parameters, bonus: Array = 0) -> Gaussians:
    """`bonus` is added to the logarithm of each component's weight."""
    weights, means = (np.asarray(part, np.float64) for part in parameters[:2])
    # The kernels read a tied factor by column, and would otherwise copy it once more.
    factors = np.asarray(parameters.factors, np.float64, "F" if kind == "tied" else None)
    if kind == "spherical":
        factors = np.broadcast_to(factors[:, None], means.shape)
    diagonals = factors if FORMS[kind] == "diagonal" else factors.diagonal(0, -2, -1)
    if not all(np.isfinite(part).all() for part in (weights, means, factors)):
        raise NotFinite
    if weights.min() < 0 or diagonals.min() <= 0:
        raise BadInput("a weight is negative, or a precision is not positive")
    constants = np.log(weights) + np.log(diagonals).sum(axis=-1) - means.shape[1] / 2 * np.log(2 * np.pi)
    return Gaussians(FORMS[kind], constants + bonus, means, factors)


def estimate(
    model: Any, found: ComponentMoments, whole: Moments | None, dtype: Any
) -> tuple[Array, Array, Array]:
    """The components' sizes, means and covariances. A tied one needs the moments of the `whole` data.

    Full scatters are overwritten. Stock pads each size with ten epsilons of `dtype`. That draws the mean of
    a nearly empty component to zero, and its covariance is taken about that mean. Past ten rows the effect
    is within stock's own rounding, and is left out, since far from zero it would spoil the variances.
    """
    weights = found.weights[:, None]
    padding = np.where(weights > 10, 0, 10 * float(np.finfo(dtype).eps))
    sizes = weights + padding
    drifts = found.means * (padding / sizes)
    if whole is not None:
        apart = (found.means - whole.mean) * np.sqrt(weights)
        lost = found.means * np.sqrt(weights * padding / sizes)
        covariances = (whole.scatter - apart.T @ apart + lost.T @ lost) / sizes.sum()
    elif model.covariance_type == "full":
        covariances, lost = np.asarray(found.scatters), drifts * np.sqrt(weights)
        if lost.any():
            add_outer_products(covariances, lost, lost)
        covariances /= sizes[:, :, None]
    else:
        covariances = (found.scatters + weights * drifts * found.means) / sizes
    if FORMS[model.covariance_type] == "diagonal":
        covariances += model.reg_covar
    else:
        np.einsum("...ii->...i", covariances)[...] += model.reg_covar
    if model.covariance_type == "spherical":
        covariances = covariances.mean(axis=1)
    return sizes[:, 0], found.means * (weights / sizes), covariances


def precision_factors(kind: str, covariances: Array) -> Array:
    """The upper triangular, or diagonal, factors of the inverse covariances."""
    singular = BadInput("a component's covariance is singular")
    if FORMS[kind] == "diagonal":
        if not covariances.min() > 0:
            raise singular
        return covariances**-0.5
    # Each matrix is factorised and inverted where it lies. LAPACK sees its transpose.
    transposed = covariances.copy(order="C")
    for matrix in transposed.reshape(-1, *covariances.shape[-2:]):
        upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
        if failed:
            raise singular
        matrix.T[...] = lapack.dtrtri(upper, overwrite_c=True)[0]
    return transposed.swapaxes(-1, -2)

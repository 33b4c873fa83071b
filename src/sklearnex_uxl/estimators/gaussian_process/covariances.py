"""A kernel's matrix, and the gradient of any weighted sum of its entries.

The likelihoods need only such a sum, so no matrix is made for each hyperparameter.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, Product, Sum, WhiteKernel

from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.pairwise import Measure, pair_matrix
from sklearnex_uxl.stock import gaussian_process as stock

_SMOOTHNESSES = (0.5, 1.5, 2.5, math.inf)


class Covariance(NamedTuple):
    """The matrix is ``values + noise * eye``. `values` may be one number, and is not to be changed."""

    values: Array
    noise: Any  # a number, or one for each row
    gradient: Callable[[Array], list[float]]  # of the sum of the entries times these weights, by theta

    def matrix(self, rows: int, noise: Any = 0.0) -> Array:
        out = np.empty((rows, rows))
        out[...] = self.values
        out.flat[:: rows + 1] += self.noise + noise
        return out


def is_radial(kernel: Any) -> bool:
    return type(kernel) is RBF or (type(kernel) is Matern and kernel.nu in _SMOOTHNESSES)


def has_radial_part(kernel: Any) -> bool:
    if type(kernel) in (Sum, Product):
        return has_radial_part(kernel.k1) or has_radial_part(kernel.k2)
    return is_radial(kernel)


def _squares(X: Array, Y: Array, finish: Any = "none", scale: float = 1.0) -> Array:
    return pair_matrix(X, Y, Measure("squares", finish, scale), np.float64)


def scaled(kernel: Any, X: Array) -> Array:
    with inputs.validating():
        return np.ascontiguousarray(X / stock.length_scales(X, kernel.length_scale), np.float64)


def radial(kernel: Any, X: Array, Y: Array, *, slopes: bool = False) -> tuple[Array, Array]:
    """The values between scaled rows. A slope is what a squared gap is multiplied by in the gradient."""
    if (smoothness := getattr(kernel, "nu", math.inf)) == math.inf:
        values = _squares(X, Y, "exp", -0.5)
        return values, values
    gaps = _squares(X, Y, "root", 2 * smoothness)
    decay = np.exp(np.negative(gaps))
    if smoothness == 0.5:
        return decay, np.divide(decay, gaps, out=gaps, where=gaps > 0) if slopes else None
    if smoothness == 1.5:
        gaps += 1
        return np.multiply(gaps, decay, out=gaps), np.multiply(decay, 3, out=decay) if slopes else None
    first = gaps * decay
    decay += first
    first *= np.divide(gaps, 3, out=gaps)
    return np.add(first, decay, out=first), np.multiply(decay, 5 / 3, out=decay) if slopes else None


def _radial(kernel: Any, X: Array) -> Covariance:
    values, slopes = radial(kernel, X := scaled(kernel, X), X, slopes=True)

    def gradient(weights: Array) -> list[float]:
        if kernel.hyperparameter_length_scale.fixed:
            return []
        parts, pulls = np.hsplit(X, X.shape[1]) if kernel.anisotropic else [X], weights * slopes
        return [np.einsum("ij,ij->", pulls, _squares(part, part)) for part in parts]

    return Covariance(values, 0.0, gradient)


def _diagonal(values: Array) -> Array:
    return values.diagonal() if np.ndim(values) else values


def _times(weights: Array, factor: Covariance) -> Array:
    product = weights * factor.values
    product.flat[:: len(product) + 1] += weights.diagonal() * factor.noise
    return product


def _sum(a: Covariance, b: Covariance) -> Covariance:
    values = a.values if np.isscalar(b.values) and not b.values else a.values + b.values
    return Covariance(values, a.noise + b.noise, lambda weights: a.gradient(weights) + b.gradient(weights))


def _product(a: Covariance, b: Covariance) -> Covariance:
    noise = a.noise * _diagonal(b.values) + b.noise * (_diagonal(a.values) + a.noise)
    return Covariance(
        a.values * b.values,
        noise,
        lambda weights: a.gradient(_times(weights, b)) + b.gradient(_times(weights, a)),
    )


def covariance(kernel: Any, X: Array) -> Covariance:
    kind = type(kernel)
    if kind in (Sum, Product):
        return (_sum if kind is Sum else _product)(covariance(kernel.k1, X), covariance(kernel.k2, X))
    if kind is ConstantKernel:
        value, count = float(np.squeeze(kernel.constant_value)), kernel.n_dims
        return Covariance(value, 0.0, lambda weights: [value * weights.sum()] * count)
    if kind is WhiteKernel:
        value, count = float(np.squeeze(kernel.noise_level)), kernel.n_dims
        return Covariance(0.0, value, lambda weights: [value * weights.trace()] * count)
    if is_radial(kernel):
        return _radial(kernel, X)
    values, slopes = kernel(X, eval_gradient=True)
    return Covariance(values, 0.0, lambda weights: list(np.einsum("ij,ijk->k", weights, slopes)))

"""Gaussian mixtures in double precision. An EM pass reads X once, and stores nothing for a row."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.mixture import ComponentMoments, Form, Gaussians, add_outer_products

# A pass is taken again, about the new means, where a mean's move has cost its variance four digits.
_MOST_CANCELLATION = 1e4
_NONE = np.empty(0)


def _prepared(gaussians: Gaussians) -> tuple[Array, Array, Array, Array]:
    """The constants, centres, factors and origin, in the forms of ``gaussians.hpp``."""
    form, constants, means, factors = gaussians
    if form == "tied":
        origin = packed(shifting.middle(means))
        return packed(constants), packed((means - origin) @ factors), packed(factors.T[None]), origin
    if form == "full" and means.shape[1] > 1:
        return packed(constants), packed(means), packed(factors.transpose(0, 2, 1)), _NONE
    scales = factors.reshape(means.shape)
    return packed(constants), packed(means * scales), packed(scales[:, None]), _NONE


def _about(
    anchors: Array, form: Form, floor: float, kernel: Callable[..., float | None], *data: Array
) -> tuple[ComponentMoments, bool]:
    """The moments from a kernel's sums about `anchors`, and whether those were near enough to the means."""
    count, columns = anchors.shape
    weights, offsets = np.empty(count), np.empty((count, columns))
    products = np.empty((count, {"full": columns, "diagonal": 1, "tied": 0}[form], columns))
    likelihood = kernel(*data, packed(anchors), weights, offsets, products, thread_budget()) or 0.0
    squares = products.diagonal(0, 1, 2) if form == "full" else products.reshape(count, -1)
    if not (np.isfinite(likelihood) and np.isfinite(offsets).all() and np.isfinite(squares).all()):
        raise NotFinite
    moves = offsets / np.where(weights > 0, weights, 1)[:, None]
    if form == "tied":
        return ComponentMoments(weights, anchors + moves, None, likelihood), True
    pulls = moves * np.sqrt(weights)[:, None]
    if form == "full":
        scatters = products
        add_outer_products(scatters, -pulls, pulls)
    else:
        scatters = squares = np.maximum(squares - pulls**2, 0)
    near = (pulls**2 / _MOST_CANCELLATION <= squares + floor * weights[:, None]).all()
    return ComponentMoments(weights, anchors + moves, scatters, likelihood), bool(near)


def mixture_moments(X: Array, gaussians: Gaussians, floor: float) -> ComponentMoments:
    rest = gaussians.form, floor, kernels().mixture_sums, X, *_prepared(gaussians)
    found, near = _about(gaussians.means, *rest)
    if near:
        return found
    means = found.means
    del found  # its scatters may be large
    return _about(means, *rest)[0]


def shared_moments(X: Array, shares: Array, form: Form) -> ComponentMoments:
    rest = 0.0, kernels().shared_sums, X, np.require(shares, np.float64, ("A", "E"))
    start = np.tile(shifting.middle(shifting.sample_rows(X)), (shares.shape[1], 1))
    return _about(_about(start, "tied", *rest)[0].means, form, *rest)[0]


def _posterior(X: Array, gaussians: Gaussians, labels: Array, densities: Array, shares: Array) -> None:
    if not kernels().mixture_posterior(X, *_prepared(gaussians), labels, densities, shares, thread_budget()):
        raise NotFinite


def mixture_labels(X: Array, gaussians: Gaussians) -> Array:
    labels = np.empty(len(X), np.int64)
    _posterior(X, gaussians, labels, _NONE, _NONE[None])
    return labels


def mixture_densities(X: Array, gaussians: Gaussians, *, in_double: bool) -> Array:
    densities = np.empty(len(X), np.float64 if in_double else X.dtype)
    _posterior(X, gaussians, np.empty(0, np.int64), densities, densities[None, :0])
    return densities


def responsibilities(X: Array, gaussians: Gaussians, *, in_double: bool) -> Array:
    shares = np.empty((len(X), len(gaussians.means)), np.float64 if in_double else X.dtype)
    _posterior(X, gaussians, np.empty(0, np.int64), shares[0, :0], shares)
    return shares


KERNELS = {
    "mixture_moments": Kernel(mixture_moments),
    "shared_moments": Kernel(shared_moments),
    "mixture_labels": Kernel(mixture_labels),
    "mixture_densities": Kernel(mixture_densities),
    "responsibilities": Kernel(responsibilities),
}

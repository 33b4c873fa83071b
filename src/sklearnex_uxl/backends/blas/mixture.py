"""Gaussian mixtures in float64, with a column for each row of a block of X.

Diagonal and tied components share one product, except those so far from the origin that it would cancel.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.blas import blocks
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.mixture import ComponentMoments, Form, Gaussians

_MOST_CANCELLATION = 1e4


def _blocks(X: Array, components: int) -> Iterator[tuple[slice, Array]]:
    for rows in blocks.spans(len(X), X.shape[1] + components, fewest=1024):
        yield rows, np.ascontiguousarray(X[rows].T, np.float64)


def _scaled_squares(block: Array, means: Array, scales: Array) -> Array:
    """The squared norms of ``(column - mean) * scale``, with a row for each component."""
    origin = shifting.middle(means)
    offsets, centres, precisions = block - origin[:, None], means - origin, scales**2
    norms = (centres**2 * precisions).sum(axis=1)
    squares = (-2 * centres * precisions) @ offsets
    squares += precisions @ np.square(offsets, out=offsets)
    squares += norms[:, None]
    for far in np.flatnonzero(~(norms < _MOST_CANCELLATION)):
        squares[far] = blocks.column_squares((block - means[far, :, None]) * scales[far, :, None])
    return squares


def _log_densities(block: Array, gaussians: Gaussians) -> Array:
    form, constants, means, factors = gaussians
    if form == "full":
        logs = np.empty((len(means), block.shape[1]))
        for out, mean, factor in zip(logs, means, factors, strict=True):
            out[:] = blocks.column_squares(factor.T @ (block - mean[:, None]))
    elif form == "tied":
        origin = shifting.middle(means)
        whitened = factors.T @ (block - origin[:, None])
        logs = _scaled_squares(whitened, (means - origin) @ factors, np.ones_like(means))
    else:
        logs = _scaled_squares(block, means, factors)
    logs *= -0.5
    logs += constants[:, None]
    return logs


def _posteriors(X: Array, gaussians: Gaussians) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Each block's rows and values, the components' shares of them, and their log densities."""
    for rows, block in _blocks(X, len(gaussians.means)):
        shares = _log_densities(block, gaussians)
        yield rows, block, shares, blocks.finite(blocks.softmax(shares))


def _moments(block: Array, shares: Array, form: Form, likelihood: float = 0.0) -> ComponentMoments:
    origin, weights = shifting.middle(shifting.sample_rows(block.T)), shares.sum(axis=1)
    offsets = block - origin[:, None]
    sums = shares @ offsets.T
    moves = sums / np.where(weights > 0, weights, 1)[:, None]
    means, scatters = blocks.finite(origin + moves), None
    if form == "full":
        scatters = np.empty((len(means), len(block), len(block)))
        for out, mean, roots in zip(scatters, means, np.sqrt(shares), strict=True):
            np.multiply(np.subtract(block, mean[:, None], out=offsets), roots, out=offsets)
            np.matmul(offsets, offsets.T, out=out)
    elif form == "diagonal":
        squares = shares @ np.square(offsets, out=offsets).T
        scatters = squares - sums * moves
        for far in np.flatnonzero((squares > _MOST_CANCELLATION * scatters).any(axis=1)):
            scatters[far] = np.square(block - means[far, :, None]) @ shares[far]
    return ComponentMoments(weights, means, None if scatters is None else blocks.finite(scatters), likelihood)


@blocks.quietly
def mixture_moments(X: Array, gaussians: Gaussians, floor: float) -> ComponentMoments:
    parts = (
        _moments(block, shares, gaussians.form, float(densities.sum()))
        for _, block, shares, densities in _posteriors(X, gaussians)
    )
    return functools.reduce(ComponentMoments.merge, parts)


@blocks.quietly
def shared_moments(X: Array, shares: Array, form: Form) -> ComponentMoments:
    parts = (
        _moments(block, np.ascontiguousarray(shares[rows].T, np.float64), form)
        for rows, block in _blocks(X, shares.shape[1])
    )
    return functools.reduce(ComponentMoments.merge, parts)


@blocks.quietly
def mixture_labels(X: Array, gaussians: Gaussians) -> Array:
    labels = np.empty(len(X), np.int64)
    for rows, block in _blocks(X, len(gaussians.means)):
        logs = _log_densities(block, gaussians)
        blocks.finite(logs.max(axis=0))
        labels[rows] = logs.argmax(axis=0)
    return labels


@blocks.quietly
def mixture_densities(X: Array, gaussians: Gaussians, *, in_double: bool) -> Array:
    out = np.empty(len(X), np.float64 if in_double else X.dtype)
    for rows, _, _, densities in _posteriors(X, gaussians):
        out[rows] = densities
    return blocks.finite(out)


@blocks.quietly
def responsibilities(X: Array, gaussians: Gaussians, *, in_double: bool) -> Array:
    out = np.empty((len(X), len(gaussians.means)), np.float64 if in_double else X.dtype)
    for rows, _, shares, _ in _posteriors(X, gaussians):
        out[rows] = shares.T
    return out


KERNELS = {
    "mixture_moments": Kernel(mixture_moments),
    "shared_moments": Kernel(shared_moments),
    "mixture_labels": Kernel(mixture_labels),
    "mixture_densities": Kernel(mixture_densities),
    "responsibilities": Kernel(responsibilities),
}

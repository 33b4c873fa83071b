"""Gaussian mixtures in float64. Each block's moments are taken about its own means, and then merged."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.generic.logistic import log_softmax
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.mixture import ComponentMoments, Form, Gaussians


def _blocks(space: Workspace, X: Array, components: int) -> Iterator[tuple[slice, Array]]:
    for rows in space.blocks(len(X), 32 * components * (X.shape[1] + 1)):
        yield rows, space.part(X, rows, space.xp.float64)


def _posteriors(space: Workspace, X: Array, gaussians: Gaussians) -> Iterator[tuple[Array, Array, Array]]:
    """Each block, the logarithms of its rows' shares, and those of their densities."""
    constants, means, factors = map(space.doubles, gaussians[1:])
    for _, block in _blocks(space, X, len(gaussians.means)):
        offsets = block - means[:, None, :]
        whitened = offsets * factors[:, None, :] if gaussians.form == "diagonal" else offsets @ factors
        logs, densities = log_softmax(space, constants - space.squares(whitened).T / 2)
        yield block, logs, space.finite(densities)


def _moments(
    space: Workspace, block: Array, shares: Array, form: Form, likelihood: float = 0.0
) -> ComponentMoments:
    xp, origin = space.xp, space.doubles(shifting.middle(space.get(block[: min(15, block.shape[0]), :])))
    weights = xp.sum(shares, axis=0)
    means = (
        origin
        + space.over_rows(shares, block - origin)
        / xp.where(weights > 0, weights, xp.ones_like(weights))[:, None]
    )
    scatters = None
    if form != "tied":
        scatters = []
        for component in range(shares.shape[1]):
            offsets, share = block - means[component, :], shares[:, component : component + 1]
            if form == "full":
                offsets = offsets * xp.sqrt(share)
            scatters.append(
                space.over_rows(offsets, offsets)
                if form == "full"
                else space.over_rows(share, offsets**2)[0, :]
            )
        scatters = space.get(space.finite(xp.stack(scatters)))
    return ComponentMoments(space.get(weights), space.get(space.finite(means)), scatters, likelihood)


@on_device
def mixture_moments(space: Workspace, X: Array, gaussians: Gaussians, floor: float) -> ComponentMoments:
    parts = (
        _moments(space, block, space.xp.exp(logs), gaussians.form, float(space.xp.sum(densities)))
        for block, logs, densities in _posteriors(space, X, gaussians)
    )
    return functools.reduce(ComponentMoments.merge, parts)


@on_device
def shared_moments(space: Workspace, X: Array, shares: Array, form: Form) -> ComponentMoments:
    parts = (
        _moments(space, block, space.part(shares, rows, space.xp.float64), form)
        for rows, block in _blocks(space, X, shares.shape[1])
    )
    return functools.reduce(ComponentMoments.merge, parts)


@on_device
def mixture_labels(space: Workspace, X: Array, gaussians: Gaussians) -> Array:
    return space.gather(
        X, (space.xp.argmin(-logs, axis=1) for _, logs, _ in _posteriors(space, X, gaussians)), np.int64
    )


def _by_row(pick: Callable[[Workspace, Array, Array], Array]) -> Callable[..., Array]:
    @on_device
    def kernel(space: Workspace, X: Array, gaussians: Gaussians, *, in_double: bool) -> Array:
        parts = (pick(space, logs, densities) for _, logs, densities in _posteriors(space, X, gaussians))
        return space.gather(X, parts, np.float64 if in_double else X.dtype)

    return kernel


KERNELS = {
    "mixture_moments": Kernel(mixture_moments),
    "shared_moments": Kernel(shared_moments),
    "mixture_labels": Kernel(mixture_labels),
    "mixture_densities": Kernel(_by_row(lambda space, logs, densities: densities)),
    "responsibilities": Kernel(_by_row(lambda space, logs, densities: space.xp.exp(logs))),
}

"""An EM pass as one step of oneDAL's own fit, on centred blocks."""

from __future__ import annotations

import functools

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.onedal.calling import call, finite, offsets
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, Declined, Kernel
from sklearnex_uxl.operations.mixture import ComponentMoments, Gaussians

# oneDAL takes covariances and factorises them again, which loses the digits of their condition number.
_WORST_CONDITION = 1e7


def mixture_moments(X: Array, gaussians: Gaussians, floor: float) -> ComponentMoments:
    form, constants, means, factors = gaussians
    count, columns = means.shape
    if form == "diagonal":
        factors = factors[:, :, None] * np.eye(columns)
    factors = np.broadcast_to(factors, (count, columns, columns))
    unit_rows = factors / np.linalg.norm(factors, axis=2, keepdims=True)
    if not np.linalg.cond(unit_rows).max() ** 2 < _WORST_CONDITION:
        raise Declined("oneDAL's EM step is inexact for a nearly singular component")
    roots = np.linalg.inv(factors)
    covariances = roots.transpose(0, 2, 1) @ roots
    weights = np.exp(constants + np.linalg.slogdet(roots)[1] + columns / 2 * np.log(2 * np.pi))
    origin = shifting.middle(means)

    def of_block(rows: slice) -> ComponentMoments:
        step = call(
            dal.mixture_step, offsets(X[rows], origin, np.float64), weights, means - origin, covariances
        )
        sizes = finite(step.weights) * (rows.stop - rows.start)
        scatters = finite(step.covariances) * sizes[:, None, None]
        kept = {"full": scatters, "diagonal": scatters.diagonal(0, 1, 2), "tied": None}[form]
        return ComponentMoments(sizes, step.means + origin, kept, finite(step.log_likelihood))

    return functools.reduce(ComponentMoments.merge, map(of_block, row_blocks(*X.shape)))


KERNELS = {"mixture_moments": Kernel(mixture_moments)}

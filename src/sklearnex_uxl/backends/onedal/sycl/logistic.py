"""The logistic loss, with scores from oneDAL's linear kernel, and with its own gradient where it has one."""

from __future__ import annotations

import math

import numpy as np

from onedal_bindings import _sycl as dal
from sklearnex_uxl.backends.generic import logistic as generic
from sklearnex_uxl.backends.onedal.calling import call, finite
from sklearnex_uxl.backends.onedal.sycl.calling import products, summing_blocks
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, dense_only
from sklearnex_uxl.operations.logistic import LossSums


@on_device
def _binary_loss(space: Workspace, X: Array, labels: Array, model: Array) -> LossSums:
    xp, working, value, gradient = space.xp, space.exact(X.dtype), 0.0, np.zeros(len(model))
    parameters = space.driver.put(np.roll(model[:, 0], 1), working)
    for rows in summing_blocks(space, len(X), 16 * X.shape[1] + 64, working):
        block, truth = space.part(X, rows, working), space.part(labels, rows, space.wide)
        # oneDAL's own value clips each row's loss, which misleads a line search.
        scores = xp.astype(products(block, parameters[None, 1:])[:, 0], space.wide) + float(model[-1, 0])
        value += float(xp.sum(xp.logaddexp(xp.zeros_like(scores), scores * (1 - 2 * truth))))
        if not math.isfinite(value):
            raise NotFinite
        mean = call(dal.log_loss_gradient, block, truth, parameters)
        gradient += np.multiply(mean, block.shape[0], dtype=np.float64)
    return LossSums(value, finite(np.roll(gradient, -1))[:, None])


def logistic_loss(X: Array, labels: Array, weights: Array | None, model: Array) -> LossSums:
    if weights is None and model.shape[1] == 1:
        return _binary_loss(X, labels, model)
    return generic.logistic_loss(X, labels, weights, model, products=products)


KERNELS = {"logistic_loss": Kernel(logistic_loss, dense_only)}

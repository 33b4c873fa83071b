"""A regression's loss and gradient, in one read of dense or CSR data."""

from __future__ import annotations

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.backends.native.library import checking_indices, kernels
from sklearnex_uxl.backends.native.logistic import pass_operands
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget
from sklearnex_uxl.operations.regression import LOSSES, Loss, RegressionSums


def regression_loss(X: Array, y: Array, weights: Array | None, model: Array, loss: Loss) -> RegressionSums:
    kernel = kernels().regression_sparse if issparse(X) else kernels().regression_dense
    operands, out = pass_operands(X, y, weights, model[:, None]), np.empty((len(model), 1))
    with checking_indices():
        value, by_scale = kernel(*operands, LOSSES.index(loss.kind), *loss[1:], out, thread_budget())
    return RegressionSums(value, by_scale, out[:, 0])


KERNELS = {"regression_loss": Kernel(regression_loss)}

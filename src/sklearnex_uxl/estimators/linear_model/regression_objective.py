"""What the fits that minimise a regression's loss by L-BFGS share."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.threads import blas_at_most
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, BadInput, Task
from sklearnex_uxl.operations.regression import Loss, RegressionSums, regression_loss


def loss_task(X: Any, **traits: Any) -> Task:
    return inputs.on_host(task("regression_loss", X, **traits))


def _by_row(X: Array, dtype: Any) -> Array:
    """X as the kernel reads it, converted once for the fit."""
    call = current_call()
    if call.state.get("given") is not X:
        # L-BFGS wakes BLAS's threads, which then spin on the cores that the loss needs.
        call.cleanup.enter_context(blas_at_most(1))
        rows = X.tocsr().astype(dtype, copy=False) if issparse(X) else np.require(X, dtype, ("C", "A"))
        call.state.update(given=X, rows=rows)
    return call.state["rows"]


def finite_sums(
    X: Array, y: Array, weights: Array | None, coef: Array, loss: Loss, dtype: Any
) -> RegressionSums | None:
    """`coef` may end with an intercept. A point at which the loss overflows is left to stock, which warns."""
    if len(coef) != X.shape[1] + bool(current_call().estimator.fit_intercept) or coef.ndim != 1:
        raise BadInput("the warm start does not match X")
    model = np.zeros(X.shape[1] + 1)
    model[: len(coef)] = coef
    sums = regression_loss(_by_row(X, dtype), y, weights, model, loss)
    largest = np.finfo(dtype).max
    return sums if abs(sums.value) < largest and np.abs(sums.gradient).max() < largest else None

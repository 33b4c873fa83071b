"""RidgeCV's leave-one-out search. X is turned to the covariance's axes once, not once for each alpha."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite, Task
from sklearnex_uxl.stock import ridge_cv as stock


def _check(model: Any, X: Any, y: Any, sample_weight: Any = None, **others: Any) -> Task:
    if model.cv is not None:
        raise Declined("with cv it is a grid search, whose fits of Ridge may be accelerated")
    task = auxiliary_task(X)
    if model.gcv_mode == "svd" or task.rows <= task.columns or not stock.USES_THE_COVARIANCE:
        raise Declined("the work is LAPACK's SVD or eigendecomposition")
    return task


def _solve(
    search: Any,
    alpha: float,
    y: Array,
    roots: Array,
    values: Array,
    axes: Array,
    X: Array,
    mean: Any,
    with_y: Array,
    with_roots: Array,
) -> tuple[Array, Array]:
    """The leave-one-out errors, and the coefficients."""
    if type(X) is not np.ndarray:
        raise Declined("stock computes this where the array lives")
    if not np.isfinite(values).all():
        raise NotFinite
    if (state := current_call().state).get("X") is not X:
        turned = axes.T @ X.T
        state.update(
            X=X,
            squares=np.square(turned, out=turned),
            shares=roots / (roots @ roots) * bool(search.fit_intercept),
        )
    shrinkage = 1 / (values + alpha)
    inverse = axes * shrinkage @ axes.T
    coefficients = inverse @ with_y
    fits = np.vstack([coefficients.T, inverse @ with_roots]) @ X.T
    # One less the leverage. The intercept's part allows for what rounding has left of the means.
    rest = 1 - shrinkage @ state["squares"] - (roots - fits[-1]) * state["shares"]
    return (y - fits[0]) / rest if y.ndim == 1 else (y - fits[:-1].T) / rest[:, None], coefficients


OVERRIDES = (Override(RidgeCV, "fit", _check, seams=(Seam(stock.SOLVE, _solve),), auxiliary=True),)

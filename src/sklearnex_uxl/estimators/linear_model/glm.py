"""PoissonRegressor, GammaRegressor and TweedieRegressor. Stock's fit runs, on our objective."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.linear_model.regression_objective import finite_sums, loss_task
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.regression import Loss
from sklearnex_uxl.stock import regression as stock
from sklearnex_uxl.stock.frames import uncounted


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    if model.solver not in ("lbfgs", "auto"):
        raise Declined("only the lbfgs solver is supported")
    if getattr(model, "l1_ratio", 0):
        raise Declined("an L1 penalty is not supported")
    if getattr(model, "link", None) == "identity" and model.power != 0:
        raise Declined("the identity link is supported only with power=0")
    return loss_task(X, is_squared=getattr(model, "power", 1) == 0 and model.link != "log")


@uncounted
def _loss_gradient(
    step: Callable[..., Any], objective: Any, coef: Array, X: Array, y: Array, **options: Any
) -> tuple[float, Array]:
    if (loss := stock.glm_loss(objective)) is None:
        raise Declined("the objective is not a Tweedie deviance")
    weights, strength = options["sample_weight"], options["l2_reg_strength"]
    total = X.shape[0] if weights is None else weights.sum()
    if not total > 0 or (sums := finite_sums(X, y, weights, coef, Loss(*loss), y.dtype)) is None:
        return step(objective, coef, X, y, **options)
    gradient, slopes = sums.gradient[: len(coef)] / total, coef[: X.shape[1]]
    gradient[: len(slopes)] += strength * slopes
    # Rounded as stock's is: L-BFGS takes a loss that no longer changes for convergence.
    mean = float(y.dtype.type(sums.value / float(total)))
    return mean + float(0.5 * strength * np.einsum("i,i", slopes, slopes)), gradient.astype(
        coef.dtype, copy=False
    )


_SEAMS = (Seam(stock.GLM_OBJECTIVE, _loss_gradient, wraps=True),)

OVERRIDES = tuple(
    Override(subject, "fit", _check_fit, seams=_SEAMS, accepts=MATRICES)
    for subject in (PoissonRegressor, GammaRegressor, TweedieRegressor)
)

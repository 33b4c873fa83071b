"""HuberRegressor. Stock's fit runs, on our objective."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import HuberRegressor

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.linear_model.regression_objective import finite_sums, loss_task
from sklearnex_uxl.operations.contract import Array, Task
from sklearnex_uxl.operations.regression import Loss
from sklearnex_uxl.stock import regression as stock
from sklearnex_uxl.stock.frames import uncounted


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    return loss_task(X)._replace(dtype="float64")


@uncounted
def _loss_gradient(
    step: Callable[..., Any],
    point: Array,
    X: Array,
    y: Array,
    epsilon: float,
    alpha: float,
    sample_weight: Array,
) -> tuple[float, Array]:
    """The `point` holds the coefficients, any intercept, and the scale. As in stock, all is in float64."""
    loss = Loss("huber", float(epsilon), float(point[-1]))
    if (sums := finite_sums(X, y, sample_weight, point[:-1], loss, np.float64)) is None:
        return step(point, X, y, epsilon, alpha, sample_weight)
    gradient, slopes = np.append(sums.gradient[: len(point) - 1], sums.by_scale), point[: X.shape[1]]
    gradient[: len(slopes)] += 2 * alpha * slopes
    return sums.value + alpha * np.einsum("i,i", slopes, slopes), gradient


_SEAMS = (Seam(stock.HUBER_OBJECTIVE, _loss_gradient, wraps=True),)

OVERRIDES = (Override(HuberRegressor, "fit", _check_fit, seams=_SEAMS, accepts=MATRICES),)
